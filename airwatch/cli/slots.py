"""Keeping a run that was killed from holding its schedule's slot for ever.

A schedule has one slot, and Prefect cancels a run that finds it taken, so that the runs missed in
an outage do not all start at once. The server stores that the slot is taken, but keeps the lease
that would free it in memory, where a power cut loses it.
"""

import prefect
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowFilter, FlowFilterName

from airwatch.config import Schedule

SLOT_SECONDS = 300  # as long as one of Prefect's leases


def free_slots() -> None:
    """Free each schedule's slot, and have the server free it from now on by the clock alone.

    That can let a run start beside a long one, but the workspace's own locks make it wait.
    `prefect.yaml` names this function as a step.
    """
    names = list(Schedule.model_fields)
    ours = {f"flows.{name}{mark}{name}" for name in names for mark in ":."}
    freed = GlobalConcurrencyLimitUpdate(active_slots=0, slot_decay_per_second=1 / SLOT_SECONDS)
    with prefect.get_client(sync_client=True) as client:
        for each in client.read_deployments(
            flow_filter=FlowFilter(name=FlowFilterName(any_=names))
        ):
            if each.entrypoint in ours and each.global_concurrency_limit:
                client.update_global_concurrency_limit(each.global_concurrency_limit.name, freed)
