"""airwatch watches an air-monitoring network for the person who answers for it.

Start with `create` or `open`, which return a `Workspace`. The API is loaded when first used.

>>> import airwatch
>>> airwatch.open("city").stations()["station"].tolist()
['sim-01', 'sim-02', 'sim-03']
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from airwatch.errors import AirwatchError

__all__ = [
    "AirwatchError",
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

if TYPE_CHECKING:
    from airwatch.api.analyze import Analyze
    from airwatch.api.copies import restore
    from airwatch.api.health import Health
    from airwatch.api.indices import aqi
    from airwatch.api.sensors import calibrate_table
    from airwatch.api.workspace import Workspace, create, demo, open
else:
    _MODULES = {
        "Analyze": "analyze",
        "Health": "health",
        "aqi": "indices",
        "calibrate_table": "sensors",
        "restore": "copies",
        **dict.fromkeys(["Workspace", "create", "demo", "open"], "workspace"),
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'airwatch' has no attribute {name!r}")
        return getattr(import_module(f"airwatch.api.{_MODULES[name]}"), name)

    def __dir__():
        return __all__


# The libraries read these when they are imported, and a Prefect server we start inherits them.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
