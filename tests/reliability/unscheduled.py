"""The flows' work at a chosen time, and without Prefect."""

from airwatch.steps import pipeline
from tests.support import wall_clock


def run_flow(name, workspace, now):
    with wall_clock(now):
        return pipeline.run_flow(name, workspace.root)
