"""Distances and areas on the globe. Coordinates are in degrees."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088
WEATHER_CELL = 0.25  # degrees; stations in one cell share their weather


def distance_km(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> NDArray[np.float64]:
    """Return great-circle distances, by the haversine formula."""
    a, b = np.radians(latitude), np.radians(to_latitude)
    across = np.radians(longitude) - np.radians(to_longitude)
    half_chord = np.sin((a - b) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(across / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(half_chord, 1))))


def unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> NDArray[np.float64]:
    """Return places as points on a sphere of radius 1, among which a k-d tree can search."""
    north, east = np.radians(np.asarray(latitude, float)), np.radians(np.asarray(longitude, float))
    ring = np.cos(north)
    return np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])


def bounding_box(latitude: float, longitude: float, km: float) -> tuple[float, float, float, float]:
    """Return the west, south, east and north of a box that holds a circle."""
    up = float(np.degrees(km / EARTH_RADIUS_KM))
    south, north = max(latitude - up, -90), min(latitude + up, 90)
    side = up / max(float(np.cos(np.radians(max(-south, north)))), 1e-9)
    west, east = (
        (longitude - side, longitude + side) if abs(longitude) + side <= 180 else (-180, 180)
    )
    return round(west, 4), round(south, 4), round(east, 4), round(north, 4)


def weather_cell(degrees: ArrayLike) -> NDArray[np.float64]:
    """Return the latitude or longitude of the centre of a place's weather cell."""
    return np.asarray(np.round(np.asarray(degrees, float) / WEATHER_CELL) * WEATHER_CELL + 0.0)
