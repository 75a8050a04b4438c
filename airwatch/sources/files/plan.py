"""From a file's first lines to a plan: its layout, and what each column holds."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS
from airwatch.sources.files.cells import Column, Unreadable, constant, quoted
from airwatch.sources.files.layout import Layout, Measure, Role, load_layouts, tells_time
from airwatch.sources.files.names import (
    fold,
    is_index,
    read_name,
    read_stage,
    spell_parameter,
    split_heading,
)
from airwatch.sources.files.numbers import MISSING_WORDS
from airwatch.sources.files.table import Header, Rows, describe
from airwatch.units import is_unit, spell_unit


@dataclass(frozen=True)
class ReadOptions:
    """The workspace's zone and folder of layouts, and what the user says that a file does not."""

    timezone: str
    layout: str | None = None
    station: str | None = None
    parameter: str | None = None
    unit: str | None = None
    stage: str | None = None
    layouts: Path | None = None


@dataclass(frozen=True)
class Values:
    """A column of values. With no `parameter`, each row names its own, as in a long file."""

    index: int
    heading: str
    parameter: str | None
    unit: str | None = None  # as its heading or the layout states it
    unit_column: int | None = None


@dataclass(frozen=True)
class Plan:
    name: str
    layout: Layout
    options: ReadOptions
    header: Header
    last_header_line: int
    roles: dict[Role, int]
    values: list[Values]

    @property
    def long(self) -> bool:
        return "value" in self.roles

    @property
    def unused(self) -> list[str]:
        used = {*self.roles.values(), *(i for v in self.values for i in (v.index, v.unit_column))}
        ignored = {"", *map(fold, self.layout.ignore)}
        names = enumerate(self.header.names)
        return [name for index, name in names if index not in used and fold(name) not in ignored]

    def cells(self, rows: Rows, role: Role) -> Column[str]:
        """Return the column with a role, or an empty one if the file has none."""
        return rows.columns[self.roles[role]] if role in self.roles else constant("", len(rows))

    def measure(self, name: str) -> tuple[str, str | None]:
        """Return the parameter that a long row names, and its unit if the name gives that too."""
        if not (name := name or self.options.parameter or ""):
            raise Unreadable("The parameter is empty. Fill it in, or give --parameter.")
        if found := _measure(name, self.layout):
            return found
        if is_index(name):
            raise Unreadable(f"{quoted(name)} is an index, not a concentration. Leave it out.")
        raise Unreadable(f"{quoted(name)} is not a parameter. Use one of {', '.join(PARAMETERS)}.")

    def unit(self, parameter: str, stated: str | None, cell: str | None) -> tuple[str, bool]:
        """Return a value's unit, and whether nothing but the layout's definition gives it.

        `stated` comes with the parameter's name. `cell` is None if there is no unit column.
        """
        if cell and not self.long and is_unit(cell) and not spell_unit(cell, parameter):
            cell = None  # One unit column cannot speak for both ozone and temperature.
        if given := (cell or stated if self.long else stated or cell):
            if unit := spell_unit(given, parameter):
                return unit, False
            raise Unreadable(
                f"{quoted(given)} is not a unit of {parameter}. "
                f"Give the values in a unit such as {PARAMETERS[parameter].unit}."
            )
        if self.options.unit and (unit := spell_unit(self.options.unit, parameter)):
            return unit, False
        defined = self.layout.bare_columns_in_stored_unit and "station" in self.roles
        if defined and cell is None and not self.long:
            return PARAMETERS[parameter].unit, True
        raise Unreadable(f"The unit of {parameter} is empty. Fill it in, or give --unit.")


def make_plan(candidates: list[Header], options: ReadOptions) -> Plan:
    """Find the first line that a layout knows as its header. Lines above it are a title."""
    options = _checked(options)
    layouts = load_layouts(options.layouts, options.layout)
    for header in candidates:
        names = set(map(fold, header.names))
        fits = [
            plan
            for name, layout in layouts.items()
            if options.layout or _recognises(layout, names)
            if (plan := _fit(name, layout, header, options))
        ]
        if fits:
            plan = _with_unit_row(_most_specific(fits))
            _check(plan)
            return plan
    if options.layout:
        [(name, layout)] = layouts.items()
        wanted = ", ".join(names[0] for names in layout.columns.values() if names)
        raise AirwatchError(
            f"It lacks the times or values of the layout {name} ({wanted}): "
            f"{describe(candidates)}. Rename its columns, or choose another layout."
        )
    raise AirwatchError(
        f"No layout knows its columns: {describe(candidates)}. Name them station, time, parameter, "
        "value and unit, or write a layout for the file."
    )


def _checked(options: ReadOptions) -> ReadOptions:
    if options.unit and not is_unit(options.unit):
        raise AirwatchError(
            f"--unit {options.unit!r} is not a unit. Give one such as ug/m3, mg/m3, ppb or ppm."
        )
    if options.parameter and not spell_parameter(options.parameter):
        raise AirwatchError(
            f"--parameter {options.parameter!r} is not known. Give one of {', '.join(PARAMETERS)}."
        )
    try:
        return replace(
            options,
            station=options.station and read_name(options.station, "station"),
            stage=options.stage and read_stage(options.stage),
        )
    except Unreadable as reason:
        raise AirwatchError(str(reason)) from None


def _recognises(layout: Layout, names: set[str]) -> bool:
    return layout.recognised_by is not None and names.issuperset(map(fold, layout.recognised_by))


def _most_specific(plans: list[Plan]) -> Plan:
    most = max(len(plan.layout.recognised_by or ()) for plan in plans)
    best = [plan for plan in plans if len(plan.layout.recognised_by or ()) == most]
    if len(best) > 1:
        names = " and ".join(plan.name for plan in best)
        raise AirwatchError(f"The layouts {names} both fit it. Choose one with --layout.")
    return best[0]


def _fit(name: str, layout: Layout, header: Header, options: ReadOptions) -> Plan | None:
    names = [fold(name) for name in header.names]
    roles: dict[Role, int] = {}
    for role, spellings in layout.columns.items():
        if found := [spelling for spelling in map(fold, spellings) if spelling in names]:
            roles[role] = names.index(found[0])
    if not tells_time(set(roles)):
        return None
    if "value" in roles:
        values = [
            Values(roles["value"], header.names[roles["value"]], None, None, roles.get("unit"))
        ]
    else:
        values = _wide_values(layout, header, roles)
    return Plan(name, layout, options, header, header.line, roles, values) if values else None


def _wide_values(layout: Layout, header: Header, roles: dict[Role, int]) -> list[Values]:
    ignored = set(map(fold, layout.ignore))
    unit_columns = {
        parts[0]: index
        for index, heading in enumerate(header.names)
        if (parts := split_heading(heading)) and fold(parts[1]) in ("unit", "units")
    }
    return [
        Values(index, heading, *found, unit_columns.get(found[0], roles.get("unit")))
        for index, heading in enumerate(header.names)
        if index not in roles.values() and fold(heading) not in ignored
        if (found := _measure(heading, layout)) and not _numbers_rows(header, index, layout)
    ]


def _measure(name: str, layout: Layout) -> tuple[str, str | None] | None:
    """Return the parameter and any unit in a name such as `Ozone (ppb)`. `no2_flag` has none."""
    if declared := _declared(name, layout):
        return declared.parameter, declared.unit
    if is_index(name) or not (found := split_heading(name)):
        return None
    parameter, rest = found
    if bracketed := re.fullmatch(r"[(\[]([^()\[\]]*)[)\]]", rest):
        return parameter, bracketed[1].strip() or None
    return (parameter, rest or None) if not rest or is_unit(rest) else None


def _declared(name: str, layout: Layout) -> Measure | None:
    return next((m for key, m in layout.parameters.items() if fold(key) == fold(name)), None)


def _numbers_rows(header: Header, index: int, layout: Layout) -> bool:
    """Tell a column of row numbers headed `No` from nitric oxide."""
    heading = header.names[index]
    if fold(heading) != "no" or _declared(heading, layout):
        return False
    cells = [row[index] for row in header.below.values() if len(row) >= len(header.names)][:20]
    if heading in ("No", "No.") and (index == 0 or heading == "No."):
        return all(cell.isdecimal() for cell in cells)
    counted = [[str(first + row) for row in range(len(cells))] for first in (0, 1)]
    return cells in counted and len(cells) >= (2 if index == 0 else 5)


def _with_unit_row(plan: Plan) -> Plan:
    """Take units from a second header row, as loggers write it."""
    line, row = next(iter(plan.header.below.items()), (0, []))
    units = [row[v.index].strip("()[]") if v.index < len(row) else "" for v in plan.values]
    if not any(map(is_unit, units)) or any(re.match(r"[-+]?\d", cell) for cell in row):
        return plan
    values = [
        values if unit.casefold() in MISSING_WORDS else replace(values, unit=unit)
        for values, unit in zip(plan.values, units, strict=True)
    ]
    return replace(plan, values=values, last_header_line=line)


def _check(plan: Plan) -> None:
    """Refuse a file whose header leaves open what its rows mean."""
    names = [fold(name) for name in plan.header.names]
    for index in plan.roles.values():
        if names.count(names[index]) > 1:
            raise AirwatchError(
                f"Two columns are called {quoted(plan.header.names[index])}. Remove one."
            )
    if not ("station" in plan.roles or plan.options.station or plan.layout.station):
        raise AirwatchError("It has no station column. Add one, or give --station.")
    if plan.long and not ("parameter" in plan.roles or plan.options.parameter):
        raise AirwatchError("It has no parameter column. Add one, or give --parameter.")
    if not plan.roles.keys() & {"time", "hour"} and plan.layout.minutes != 1440:
        for name in plan.unused:
            if re.match(
                r"(start|end|local|utc)?(time(?!zone)|hour(?!s)|hora|heure|hr$)", fold(name)
            ):
                raise AirwatchError(
                    f"The column {quoted(name)} seems to hold times, but the layout {plan.name} "
                    "does not know it. Call it time, or remove it if the values are daily."
                )
    _check_zone(plan)
    seen: dict[str | None, str] = {}
    for values in plan.values:
        if values.parameter in seen:
            raise AirwatchError(
                f"The columns {quoted(seen[values.parameter])} and {quoted(values.heading)} both "
                f"hold {values.parameter}. Remove one, or use the long form with an instrument."
            )
        seen[values.parameter] = values.heading
        _check_unit(plan, values)


def _check_zone(plan: Plan) -> None:
    """Refuse local times that a column of the file says are in another zone."""
    home, names = plan.options.timezone, plan.header.names
    columns = [name for name in plan.unused if fold(name) in ("timezone", "tz", "utcoffset")]
    if plan.layout.timezone or not columns:
        return
    for row in plan.header.below.values():
        given = dict(zip(names, row, strict=False)).get(columns[0], "")
        offset = any(re.search(r":\d\d(\.\d+)? ?(Z|[-+]\d)", cell) for cell in row)
        if given not in ("", home) and not offset:
            raise AirwatchError(
                f"The column {quoted(columns[0])} says {quoted(given)}, but times are read in "
                f"{home}. Add their UTC offsets, or set timezone in a layout."
            )


def _check_unit(plan: Plan, values: Values) -> None:
    if values.unit_column is not None or values.unit:
        return
    name = values.parameter or ("parameter" not in plan.roles and plan.options.parameter)
    if name:
        try:
            plan.unit(spell_parameter(name) or name, None, None)
        except Unreadable:
            example = f"{values.heading} ({PARAMETERS[spell_parameter(name) or name].unit})"
            remedy = "Add a unit column" if plan.long else f"Head it like {quoted(example)}"
            raise AirwatchError(
                f"The column {quoted(values.heading)} states no unit. {remedy}, or give --unit."
            ) from None
