"""Prefect flows: each runs the order of work in `airwatch.steps.pipeline` with tasks."""

# Importing airwatch also switches telemetry off, before Prefect is imported.
from airwatch.startup import collect_seldom

collect_seldom()
