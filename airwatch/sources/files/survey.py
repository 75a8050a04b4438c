"""What only a whole file can tell about its rows, and the account of it that the user gets."""

import math
import re
from collections import Counter

import numpy as np

from airwatch.errors import AirwatchError
from airwatch.sources.files.cells import quoted
from airwatch.sources.files.chunk import Chunk
from airwatch.sources.files.dates import DAY
from airwatch.sources.files.lengths import HOUR, Lengths
from airwatch.sources.files.names import is_index
from airwatch.sources.files.plan import Plan
from airwatch.sources.files.times import RepeatedHours

# Outdoor air has no median this low in µg/m³, and hardly a higher one in ppm (or mg/m³, for CO).
LOWEST_MEDIAN = {"co": 20, "no2": 0.3, "nox": 0.3, "o3": 0.5, "so2": 0.05, "no": 0.05}


class Survey:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.lengths = Lengths()
        self.repeats = RepeatedHours()
        self.units: dict[tuple[str, bool], dict[str, None]] = {}  # (unit, bare) -> parameters
        self.too_low: Counter[str] = Counter()  # values below LOWEST_MEDIAN, less those above
        self.footer: list[str] = []
        self.clocks: set[int] = set()  # times of day as written, in seconds
        self.first = (math.inf, 0)  # the earliest instant, and its time of day

    def see(self, chunk: Chunk) -> None:
        times = chunk.times
        self.footer += chunk.rows.footer
        if len(timed := np.flatnonzero(chunk.readable & ~times.dated)):
            self.clocks.update(np.flatnonzero(np.bincount(times.clock[timed])).tolist())
            first = timed[times.early[timed].argmin()]
            self.first = min(self.first, (times.early[first], times.clock[first]))
        if (times.early != times.late).any():
            self.repeats.see(times, chunk.row_series, chunk.rows.lines, chunk.readable)
        if not chunk.minutes.all():
            timed = np.flatnonzero(((chunk.minutes == 0) & ~times.dated)[chunk.row])
            rows = chunk.row[timed]
            self.lengths.see(chunk.series.take(timed), times.early[rows], times.wall[rows])
        for code in np.flatnonzero(np.bincount(chunk.kind.codes)):
            kind = chunk.kind.values[code]
            self.units.setdefault((kind.unit, kind.bare), {})[kind.parameter] = None
            if kind.bare and kind.parameter in LOWEST_MEDIAN:
                values = chunk.value[(chunk.kind.codes == code) & (chunk.value > 0)]
                low = int((values < LOWEST_MEDIAN[kind.parameter]).sum())
                self.too_low[kind.parameter] += 2 * low - len(values)

    def check(self) -> None:
        """Refuse a file that speaks against what its layout takes for granted."""
        self._check_hours()
        self._check_bare_gases()

    def _check_hours(self) -> None:
        if self.plan.layout.time_marks == "start" and DAY in self.clocks and 0 not in self.clocks:
            numbered = "hour" in self.plan.roles
            if numbered or self.first[1] <= HOUR:
                raise AirwatchError(
                    "Its days run to hour 24, as if each time marked the end of an hour. If so, "
                    "give --layout plain-hour-ending. If not, write midnight as hour 0."
                )

    def _check_bare_gases(self) -> None:
        """Refuse a gas with no stated unit where the file itself speaks against µg/m³."""
        remarks = " ".join(self.plan.header.above + self.footer)
        other = re.search(r"(?i)\b(pp[bm]v?|mg\s*/?\s*m)", remarks)
        for gas, excess in self.too_low.items():
            if excess > 0:
                cause = f"its values are too low for µg/m³ (median under {LOWEST_MEDIAN[gas]})"
            elif other:
                cause = f"the file's title or footer mentions {quoted(other[0])}"
            else:
                continue
            example = f"{gas} ({'mg/m3' if gas == 'co' else 'ppm' if excess > 0 else 'ppb'})"
            raise AirwatchError(
                f"The {gas} column states no unit, and {cause}. "
                f"Put the unit in its heading, as in {example!r}, or give --unit."
            )

    def notes(self) -> tuple[str, ...]:
        plan = self.plan
        notes = [
            f"Layout {plan.name}, {'long' if plan.long else 'wide'}. Times mark the "
            f"{plan.layout.time_marks} of each reading, in "
            f"{plan.layout.timezone or plan.options.timezone} unless they have an offset."
        ]
        if DAY in self.clocks and plan.layout.time_marks == "start":
            notes.append(
                "24:00 is read as the start of the next day. "
                "If times mark the end of the hour, give --layout plain-hour-ending."
            )
        for bare, lead in ((False, "Units"), (True, "No unit is stated, so by the layout")):
            units = [f"{', '.join(p)} in {u}" for (u, b), p in self.units.items() if b == bare]
            if units:
                notes.append(f"{lead}: {'; '.join(units)}.")
        notes += self.lengths.notes()
        for option in ("station", "parameter", "stage"):
            if getattr(plan.options, option) and option in plan.roles:
                notes.append(f"--{option} fills only the empty cells of the {option} column.")
        if plan.options.parameter and not plan.long:
            notes.append("--parameter is not used: the headings name the parameters.")
        for lead, texts in (
            ("Indices, which are not concentrations, not used", filter(is_index, plan.unused)),
            ("Columns not used", (name for name in plan.unused if not is_index(name))),
            ("Title not used", plan.header.above),
            ("Footer not used", self.footer),
        ):
            if shown := [quoted(text) for text in texts]:
                more = f" and {len(shown) - 10} more" if len(shown) > 10 else ""
                notes.append(f"{lead}: {', '.join(shown[:10])}{more}.")
        if not self.units:
            notes.append("The file gives no readings.")
        return tuple(notes)
