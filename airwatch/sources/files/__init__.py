"""Users' files: tables of readings, read by declarative layouts, and lists of stations."""

from airwatch.sources.files.plan import ReadOptions
from airwatch.sources.files.reader import read_file
from airwatch.sources.files.stations import read_stations

__all__ = ["ReadOptions", "read_file", "read_stations"]
