"""The public Python API: every action that a user can take, one subject a file.

The quick commands load this package too, so each method imports its own heavy libraries.
"""

from airwatch.api.analyze import Analyze
from airwatch.api.copies import restore
from airwatch.api.health import Health
from airwatch.api.sensors import calibrate_table
from airwatch.api.standards import aqi
from airwatch.api.workspace import Workspace, create, demo, open

__all__ = [
    "Analyze",
    "Health",
    "Workspace",
    "aqi",
    "calibrate_table",
    "create",
    "demo",
    "open",
    "restore",
]
