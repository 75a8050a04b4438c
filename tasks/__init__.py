"""Prefect tasks. Each wraps one step of airwatch, and adds retries, logs or an artifact."""

import airwatch  # noqa: F401  (switches telemetry off before Prefect is imported)
