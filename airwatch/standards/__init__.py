"""Air-quality indices, as dated data."""

from airwatch.standards.countries import CountryDefaults, country_defaults
from airwatch.standards.edition import Category
from airwatch.standards.index import Index, Rating, load_index

__all__ = ["Category", "CountryDefaults", "Index", "Rating", "country_defaults", "load_index"]
