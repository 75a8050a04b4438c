"""A first pass over a whole file: its conventions, checks on them, and notes for the user."""

import math
import re
from collections import Counter

import numpy as np

from airwatch.errors import AirwatchError
from airwatch.sources.files.cells import quoted
from airwatch.sources.files.chunk import Chunk, Kind
from airwatch.sources.files.dates import DAY, HOUR
from airwatch.sources.files.layout import Role
from airwatch.sources.files.lengths import Lengths
from airwatch.sources.files.names import fold, is_index
from airwatch.sources.files.plan import Plan
from airwatch.sources.files.table import SEPARATORS
from airwatch.sources.files.times import RepeatedHours

# Outdoor air has no median this low in µg/m³, and hardly a higher one in ppm (or mg/m³, for CO).
LOWEST_MEDIAN = {"co": 20, "no2": 0.3, "nox": 0.3, "o3": 0.5, "so2": 0.05, "no": 0.05}


class Survey:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.lengths = Lengths()
        self.repeats = RepeatedHours()
        self.units: dict[tuple[str, bool], dict[str, None]] = {}  # (unit, bare) -> parameters
        self.too_low: Counter[Kind] = Counter()  # values below LOWEST_MEDIAN, less those above
        self.left_out: Counter[str] = Counter()
        self.skipped: set[str] = set()
        self.span = (math.inf, -math.inf)
        self.footer: list[str] = []
        self.clocks: set[int] = set()  # times of day as written, in seconds
        self.first = (math.inf, 0)  # the earliest instant, and its time of day

    def see(self, chunk: Chunk) -> None:
        times = chunk.times
        self.footer += chunk.records.rows.footer
        self.left_out += chunk.records.left_out
        self.skipped |= chunk.records.skipped
        if len(timed := np.flatnonzero(chunk.readable & ~times.dated)):
            self.clocks.update(np.flatnonzero(np.bincount(times.clock[timed])).tolist())
            first = timed[times.early[timed].argmin()]
            self.first = min(self.first, (times.early[first], times.clock[first]))
        if len(instants := times.early[chunk.readable]):
            self.span = min(self.span[0], instants.min()), max(self.span[1], instants.max())
        if (times.early != times.late).any():
            self.repeats.see(times, chunk.row_series, chunk.records.lines, chunk.readable)
        filled = ~np.isnan(chunk.value)
        if not chunk.minutes.all():
            timed = np.flatnonzero(((chunk.minutes == 0) & ~times.dated)[chunk.row] & filled)
            rows = chunk.row[timed]
            self.lengths.see(chunk.series.take(timed), times.early[rows], times.local[rows])
        for code in np.flatnonzero(
            np.bincount(chunk.kind.codes if filled.all() else chunk.kind.codes[filled])
        ):
            kind = chunk.kind.values[code]
            bare = kind.origin == "bare"
            self.units.setdefault((kind.unit, bare), {})[kind.parameter] = None
            if kind.origin != "stated" and (bare or kind.parameter == "co"):
                lowest = LOWEST_MEDIAN.get(kind.parameter)
                if lowest and kind.unit in ("µg/m³", "ppb"):
                    values = chunk.value[(chunk.kind.codes == code) & (chunk.value > 0)]
                    self.too_low[kind] += 2 * int((values < lowest).sum()) - len(values)

    def overlaps(self, other: "Survey") -> bool:
        """Say whether two tables with no station column claim the same readings."""
        plans = self.plan, other.plan
        if any("station" in plan.roles for plan in plans):
            return False
        ours, theirs = ({p for names in s.units.values() for p in names} for s in (self, other))
        return (
            plans[0].defaults["station"] == plans[1].defaults["station"]
            and bool(ours & theirs)
            and max(self.span[0], other.span[0]) < min(self.span[1], other.span[1])
        )

    def check(self) -> None:
        """Refuse a file that contradicts what its layout assumes."""
        self._check_hours()
        self._check_bare_gases()

    def _check_hours(self) -> None:
        if self.plan.layout.time_marks == "start" and DAY in self.clocks and 0 not in self.clocks:
            numbered = "hour" in self.plan.roles
            if numbered or self.first[1] <= HOUR:
                raise AirwatchError(
                    "Its days run to hour 24, as if each time marked the end of an hour. If so, "
                    "give `layout=plain-hour-ending`. If not, write midnight as hour 0."
                )

    def _check_bare_gases(self) -> None:
        """Refuse a gas with no stated unit where the file suggests another than µg/m³."""
        remarks = " ".join(self.plan.header.above + self.footer)
        other = re.search(r"(?i)\b(pp[bm]v?|mg\s*/?\s*m)", remarks)
        for kind, excess in self.too_low.items():
            gas = kind.parameter
            if kind.origin == "option":
                if excess > 0:
                    raise AirwatchError(
                        f"The {gas} values are too low for {kind.unit}. Give {gas} its own unit, "
                        f"as in `unit=ppb,{gas}=ppm` or `unit=ug/m3,{gas}=mg/m3`."
                    )
                continue
            if excess > 0:
                cause = f"its values are too low for µg/m³ (median under {LOWEST_MEDIAN[gas]})"
            elif other:
                cause = f"the file's title or footer mentions {quoted(other[0])}"
            else:
                continue
            example = f"{gas} ({'mg/m3' if gas == 'co' else 'ppm' if excess > 0 else 'ppb'})"
            raise AirwatchError(
                f"The {gas} column states no unit, and {cause}. "
                f"Put the unit in its heading, as in {example!r}, or give `unit=`."
            )

    def notes(self) -> tuple[str, ...]:
        plan = self.plan
        shape = "long" if plan.long else "wide"
        if plan.layout.across:
            shape = f"a column for each {plan.layout.across.role}"
        notes = [
            f"Layout {plan.name}, {shape}. Times mark the "
            f"{plan.layout.time_marks} of each reading, in {plan.clock} unless they have an offset."
        ]
        if plan.layout.note:
            notes.append(plan.layout.note)
        if DAY in self.clocks and plan.layout.time_marks == "start":
            notes.append(
                "24:00 is read as the start of the next day. "
                "If times mark the end of the hour, give `layout=plain-hour-ending`."
            )
        for bare, lead in ((False, "Units"), (True, "No unit is stated, so by the layout")):
            units = [f"{', '.join(p)} in {u}" for (u, b), p in self.units.items() if b == bare]
            if units:
                notes.append(f"{lead}: {'; '.join(units)}.")
        notes += self.lengths.notes()
        options: tuple[Role, ...] = ("station", "parameter", "stage")
        for option in options:
            given, used = getattr(plan.options, option), plan.defaults.get(option, "")
            if given and option in plan.roles:
                notes.append(f"`{option}=` fills only the empty cells of the {option} column.")
            elif given and fold(given) != fold(used):
                notes.append(f"`{option}=` is not used: the file says {quoted(used)}.")
            elif used and not given and option not in plan.roles:
                measure = plan.layout.measure(used) if option == "parameter" else None
                used = measure.parameter if measure else used
                notes.append(f"The {option} is {quoted(used)}.")
        notes += [f"{why}: {count:,}." for why, count in self.left_out.most_common(10)]
        if plan.options.parameter and not plan.long:
            notes.append("`parameter=` is not used: the headings name the parameters.")
        titles = [line.strip(SEPARATORS) for line in plan.header.above]
        for lead, texts in (
            ("Indices, which are not concentrations, not used", filter(is_index, plan.unused)),
            ("Columns not used", (name for name in plan.unused if not is_index(name))),
            ("Parameters not used", sorted(self.skipped)),
            ("Title" if plan.layout.title or plan.stack else "Title not used", titles),
            ("Footer not used", self.footer),
        ):
            if shown := [quoted(text) for text in texts]:
                more = f" and {len(shown) - 10} more" if len(shown) > 10 else ""
                notes.append(f"{lead}: {', '.join(shown[:10])}{more}.")
        if not self.units:
            notes.append("The file gives no readings.")
        return tuple(notes)
