"""The engine: survey a whole file for its conventions, then read it a chunk at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from airwatch.sources.batch import QUARANTINE_COLUMNS, Batch
from airwatch.sources.files.cells import Array, quoted
from airwatch.sources.files.chunk import Chunk
from airwatch.sources.files.dates import DAY, DateOrder
from airwatch.sources.files.lengths import HOUR
from airwatch.sources.files.numbers import DecimalMarks
from airwatch.sources.files.plan import ReadOptions, make_plan
from airwatch.sources.files.survey import Survey
from airwatch.sources.files.table import headers, read_rows
from airwatch.sources.files.text import open_text
from airwatch.sources.files.times import RepeatedHours, day_starts, find_stamps

T = TypeVar("T")


def read_file(path: Path, options: ReadOptions) -> Iterator[Batch]:
    """Yield a file's readings in one or more batches. A file is refused before the first."""
    with open_text(path) as text:
        plan = make_plan(headers(text), options)
        pieces = _Passes(
            lambda: (
                (rows, find_stamps(rows, plan))
                for rows in read_rows(text, plan.header, plan.last_header_line)
            )
        )
        marks, order = DecimalMarks(plan.header.separator), DateOrder()
        for rows, stamps in pieces:
            order.see(stamps.dates.values)
            for values in plan.values:
                marks.see(rows.columns[values.index].values)
        numbers = marks.settle(plan.layout.decimal, plan.layout.missing)
        date_order = plan.layout.date_order or order.settle()

        chunks = _Passes(lambda: (Chunk(*piece, plan, numbers, date_order) for piece in pieces))
        survey = Survey(plan)
        for chunk in chunks:
            survey.see(chunk)
        survey.check()
        notes = survey.notes()
        for chunk in chunks:
            yield _batch(path.name, chunk, survey, notes)
            notes = ()


class _Passes(Generic[T]):
    """Goes through a file's chunks again and again. Only a file of one chunk stays in memory."""

    def __init__(self, start: Callable[[], Iterator[T]]) -> None:
        self.start = start
        self.kept: list[T] = []

    def __iter__(self) -> Iterator[T]:
        if self.kept:
            yield from self.kept
            return
        kept = []
        for count, item in enumerate(self.start()):
            kept = [] if count else [item]
            yield item
        self.kept = kept


def _batch(name: str, chunk: Chunk, survey: Survey, notes: tuple[str, ...]) -> Batch:
    plan, row = chunk.plan, chunk.row
    minutes = chunk.minutes[row]
    if not chunk.minutes.all():
        inferred = survey.lengths.minutes(chunk.series, chunk.times.dated[row])
        minutes = np.where(minutes, minutes, inferred)
    start, placed = _place(chunk, minutes, survey.repeats)
    readings = {
        "station": chunk.station.take(row),
        "parameter": chunk.kind.map(lambda kind: kind.parameter),
        "raw_unit": chunk.kind.map(lambda kind: kind.unit),
    }
    if "instrument" in plan.roles:
        readings["instrument"] = chunk.instrument.take(row)
    if "stage" in plan.roles or plan.options.stage or plan.layout.stage:
        readings["stage"] = chunk.stage.take(row)
    keep = slice(None) if placed.all() else placed
    texts = {key: column.take(keep).categorical() for key, column in readings.items()}
    frame = pd.DataFrame(
        {
            "station": texts.pop("station"),
            "parameter": texts.pop("parameter"),
            "start": pd.DatetimeIndex(start[keep] * 10**6, dtype="datetime64[us, UTC]"),
            "minutes": minutes[keep],
            "raw_value": chunk.value[keep],
            **texts,
            **({"low_cost": True} if plan.layout.low_cost else {}),
        },
        copy=False,
    )
    rows = chunk.rows
    rejected = rows.broken + [
        (int(rows.lines[row]), rows.texts[row], " ".join(dict.fromkeys(reasons)))
        for row, reasons in chunk.reasons.items()
    ]
    return Batch(
        name, frame, pd.DataFrame(sorted(rejected), columns=QUARANTINE_COLUMNS), notes=notes
    )


def _place(chunk: Chunk, minutes: Array, repeats: RepeatedHours) -> tuple[Array, Array]:
    """Return each reading's start in seconds, and which readings have one. Reject the others."""
    plan, times, row = chunk.plan, chunk.times, chunk.row
    home = plan.options.timezone
    source = plan.layout.timezone or home
    ends = plan.layout.time_marks == "end"
    instants, doubtful = times.early, times.early != times.late
    if doubtful.any():
        instants, doubtful = repeats.settle(times, chunk.row_series, chunk.rows.lines)

    # A logger may stamp its hour a few seconds late.
    past_hour = (times.wall % HOUR).astype(np.int16)[row]
    hourly, daily = minutes == 60, np.flatnonzero(minutes == 1440)
    start = instants[row] - past_hour * hourly
    if ends:
        start -= minutes.astype(np.int64) * 60
    days, past_midnight = np.divmod(times.wall[row[daily]], DAY)
    start[daily] = day_starts(days - (ends & ~times.dated[row[daily]]), home)

    faults = {
        f"comes twice in {source}, as the clocks go back, and the row order does not tell "
        "which this is. Add its UTC offset.": doubtful[row] & (minutes != 1440),
        f"does not exist in {source}, as the clocks go forward. Add its UTC offset, or if the "
        "logger keeps standard time, set timezone in a layout.": times.skipped[row]
        & (minutes != 1440),
        f"is not on the hour in {home}, but the reading is hourly. Correct the time or the "
        "workspace's zone, or give a sample's length in a minutes column.": hourly
        & (past_hour >= 60),
    }
    late_day = np.zeros(len(row), bool)
    late_day[daily] = past_midnight > 0
    faults[f"is not midnight in {home}, but the reading is daily. Give the date alone."] = late_day
    placed = np.ones(len(row), bool)
    for reason, faulty in faults.items():
        if faulty.any():
            for index in np.unique(row[faulty & placed]).tolist():
                chunk.reasons[index].append(f"{quoted(chunk.stamps.show(index))} {reason}")
            placed &= ~faulty
    return start, placed
