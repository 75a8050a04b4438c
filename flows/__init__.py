"""Prefect flows: the order of work, and nothing else."""

import airwatch  # noqa: F401  (switches telemetry off before Prefect is imported)
