"""Exposure, risk and hypotheses. Nothing here stores or logs a health record, or quotes one."""
