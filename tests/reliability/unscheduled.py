"""The flows' work at a chosen time, and without Prefect."""

from airwatch.steps import pipeline
from tests.support import wall_clock


def run_flow(name, workspace, now):
    with wall_clock(now):
        if name == "backfill":
            return pipeline.backfill(None, None, workspace.root)
        return pipeline.run_flow(name, workspace.root)
