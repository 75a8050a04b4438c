"""The one shape in which every source hands over its readings."""

from dataclasses import dataclass, field

import pandas as pd

READING_COLUMNS = ("station", "parameter", "start", "minutes", "raw_value", "raw_unit")
QUARANTINE_COLUMNS = ("line", "row", "reason")
STATION_COLUMNS = ("station", "name", "latitude", "longitude", "altitude", "site_type", "area")


@dataclass(frozen=True)
class Batch:
    """Readings that arrived together and are stored together, or not at all.

    Attributes
    ----------
    name
        What a user would call it, such as a file's name.
    readings
        One row a value, with `READING_COLUMNS`. `start` is in UTC. `minutes` is 60 for an hour,
        1440 for a local day, and below 60 for a sample. `raw_value` is finite, and `raw_unit` is
        spelt as `units.spell_unit` returns it. Text columns may be categorical. Optional columns:
        `instrument` ("main"), `low_cost` (False) and `stage` ("provisional", or "ratified").
    quarantine
        Rows that could not be read: the `line` they stood on, the `row` as text, and the `reason`.
    stations
        What the source says of its stations: `station`, and any others of `STATION_COLUMNS`.
    notes
        How the input was understood, for the user: its layout, units, unused columns.
    """

    name: str
    readings: pd.DataFrame
    quarantine: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=QUARANTINE_COLUMNS)
    )
    stations: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["station"]))
    notes: tuple[str, ...] = ()
