"""Pulling what is new from a source."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from airwatch.clock import floor_hour, parse_time
from airwatch.config import FolderSource, Source
from airwatch.simulation import SimulatedNetwork
from airwatch.sources import folder, simulated
from airwatch.sources.delivery import Delivery, Request
from airwatch.sources.files import ReadOptions
from airwatch.steps.run import Run, log
from airwatch.store import watermarks
from airwatch.store.readings import Counts


def pull(
    run: Run, source: Source, start: datetime | None = None, end: datetime | None = None
) -> None:
    """Store a source's new deliveries, or with `start`, those of a past period."""
    rehearsal = run.moment.rehearsal
    with run.database.read() as con:
        marks = watermarks.load(con, source.name, rehearsal)
    now = floor_hour(datetime.now(UTC), run.config.timezone)
    request = Request(marks, min(end or now, run.moment.as_of, now), start)

    total = Counts()
    with run.guard(f"Source {source.name}"):
        deliveries = list(_deliveries(run, source, request))
        if deliveries:
            from airwatch.steps.ingest import Ingest  # Great Expectations takes seconds to import

            ingest = Ingest(run.workspace)
        for number, delivery in enumerate(deliveries, 1):
            log.info("Reading %s (%d of %d)", delivery.name, number, len(deliveries))
            mark = partial(
                watermarks.save,
                source=source.name,
                key=delivery.key,
                mark=delivery.mark,
                rehearsal=rehearsal,
            )
            with run.guard(delivery.name):
                total += ingest(delivery.read(), source.name, delivery.name, mark).counts
                continue
            # A later period must not move the watermark past this one.
            if any(later.key == delivery.key for later in deliveries[number:]):
                break
        run.say("Pulled", f"{source.name}: {total if deliveries else 'nothing new'}")


def _deliveries(run: Run, source: Source, request: Request) -> Iterator[Delivery]:
    zone, root = run.config.timezone, run.workspace.root
    if isinstance(source, FolderSource):
        given = source.model_dump(include={"layout", "station", "parameter", "unit", "stage"})
        options = ReadOptions(timezone=zone, layouts=root / "layouts", **given)
        return folder.deliveries(root / source.path.expanduser(), source.pattern, options, request)
    planted_at = parse_time(source.planted_at, zone) if source.planted_at else None
    network = SimulatedNetwork(source.seed, source.stations, zone, planted_at)
    return simulated.deliveries(network, source.days, request)
