"""The flows as they are written, at a chosen time and without Prefect."""

from datetime import datetime
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

from airwatch.steps.run import Summary
from airwatch.workspace import Workspace
from tasks import steps

PLAIN_STEPS = SimpleNamespace(**{name: getattr(x, "fn", x) for name, x in vars(steps).items()})


def run_flow(name: str, workspace: Workspace, now: datetime) -> Summary:
    module = import_module(f"flows.{name}")
    with (
        patch.multiple(module, steps=PLAIN_STEPS, publish=lambda flow, summary: summary),
        patch("airwatch.steps.lifecycle.datetime", **{"now.return_value": now}),
    ):
        return getattr(module, name).fn(workspace=str(workspace.root))
