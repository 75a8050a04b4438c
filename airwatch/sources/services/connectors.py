"""Which connector serves which type of source."""

from collections.abc import Mapping
from importlib import import_module

from airwatch.config import ServiceSource
from airwatch.sources.services.service import Service

CLASSES = {
    "openaq": "OpenAQ",
    "airnow": "AirNow",
    "eea": "EEA",
    "aurn": "AURN",
    "sensor-community": "SensorCommunity",
    "purpleair": "PurpleAir",
    "open-meteo": "OpenMeteo",
}


def connect(source: ServiceSource, timezone: str, secrets: Mapping[str, str]) -> Service:
    module = import_module(f"{__package__}.{source.type.replace('-', '_')}")
    service: Service = getattr(module, CLASSES[source.type])(source, timezone, secrets)
    return service
