"""Finding flows by name, since the core cannot import them."""

from importlib import import_module
from typing import Any


def load_flow(name: str) -> Any:
    """Find a flow by its entrypoint, as prefect.yaml does."""
    return getattr(import_module(f"flows.{name}"), name)
