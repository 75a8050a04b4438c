"""Prefect flows: the order of work, and nothing else."""

# Importing airwatch also switches telemetry off, before Prefect is imported.
from airwatch.startup import collect_seldom

collect_seldom()
