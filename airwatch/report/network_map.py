"""The start page's map, as plain SVG, so that its stations are links and it prints.

Positions are Web Mercator, in which street tiles can be laid underneath when the browser is online.
"""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor

from airwatch.report.figures import RAMP
from airwatch.spatial.globe import EARTH_RADIUS_KM
from airwatch.spatial.interpolation import Surface

WIDTH, HEIGHT, MARGIN = 640, 520, 50
SMALLEST_SPAN = 2e-4  # of the world's width; about 8 km
NAMED_UP_TO = 30  # stations


@dataclass(frozen=True)
class Frame:
    """The part of the world that the map shows. `scale` is the whole world's width in pixels."""

    west: float
    north: float
    scale: float
    meridian: float

    @classmethod
    def round(cls, latitudes: ArrayLike, longitudes: ArrayLike) -> "Frame":
        meridian = float(np.asarray(longitudes)[0])
        x, y = cls(0, 0, 1, meridian).place(latitudes, longitudes)
        spans = np.maximum([np.ptp(x), np.ptp(y)], SMALLEST_SPAN)
        scale = float(min((np.array([WIDTH, HEIGHT]) - 2 * MARGIN) / spans))
        west, north = (
            (z.min() + z.max() - size / scale) / 2 for z, size in ((x, WIDTH), (y, HEIGHT))
        )
        return cls(west, north, scale, meridian)

    def place(
        self, latitudes: ArrayLike, longitudes: ArrayLike
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        # A network may straddle the 180th meridian.
        east = (np.asarray(longitudes) - self.meridian + 180) % 360 - 180 + self.meridian
        y = np.arcsinh(np.tan(np.radians(np.clip(latitudes, -85, 85)))) / np.pi
        return (east / 360 + 0.5 - self.west) * self.scale, ((1 - y) / 2 - self.north) * self.scale

    def tiles(self, address: str) -> list[dict[str, Any]]:
        zoom = int(np.clip(np.round(np.log2(self.scale / 256)), 0, 17))
        count = 2**zoom
        size = self.scale / count
        columns = range(
            int(self.west * count // 1), int((self.west + WIDTH / self.scale) * count) + 1
        )
        rows = range(
            int(self.north * count // 1), int((self.north + HEIGHT / self.scale) * count) + 1
        )
        return [
            {
                "url": address.replace("{z}", str(zoom))
                .replace("{x}", str(x % count))
                .replace("{y}", str(y)),
                "x": round(x * size - self.west * self.scale, 1),
                "y": round(y * size - self.north * self.scale, 1),
                "size": round(size + 0.5, 1),
            }
            for x in columns
            for y in rows
            if address and 0 <= y < count
        ]

    def scale_bar(self, latitude: float) -> dict[str, float]:
        km_a_pixel = 2 * np.pi * EARTH_RADIUS_KM * np.cos(np.radians(latitude)) / self.scale
        decade = 10 ** np.floor(np.log10(130 * km_a_pixel))
        km = max(step * decade for step in (1, 2, 5) if step * decade <= 130 * km_a_pixel)
        return {"km": km, "length": round(km / km_a_pixel, 1)}

    def picture(self, surface: Surface) -> dict[str, Any] | None:
        """Return a surface as a small PNG, with its place and the range of its colours."""
        if not np.isfinite(surface.values).any():
            return None
        low, high = float(np.nanmin(surface.values)), float(np.nanmax(surface.values))
        middle = (low + high) / 2  # an even field should look even
        low, high = max(0.0, min(low, 0.5 * middle)), max(high, 1.5 * middle)
        x, y = self.place(surface.latitudes, surface.longitudes)
        # Rows are evenly spaced in latitude, and pixels in Mercator.
        rows = np.abs(y - np.linspace(y[-1], y[0], len(y))[:, None]).argmin(axis=1)
        share = (surface.values[rows] - low) / max(high - low, 1e-9)
        colours = np.array([ImageColor.getrgb(colour) for colour in RAMP]).T
        bands = [np.interp(np.nan_to_num(share), np.linspace(0, 1, len(RAMP)), c) for c in colours]
        pixels = np.dstack([*bands, 255 * np.isfinite(share)]).astype(np.uint8)
        Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
        across, down = abs(x[1] - x[0]), abs(y[1] - y[0])
        return {
            "url": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode(),
            "box": np.round(
                [x[0] - across / 2, y[-1] - down / 2, np.ptp(x) + across, np.ptp(y) + down], 1
            ),
            "low": low,
            "high": high,
            "ramp": ", ".join(RAMP),
        }


def draw_map(stations: Sequence[Any], surface: Surface | None, tiles: str) -> dict[str, Any] | None:
    """Return what the template needs to draw stations, each with a `latitude` and a `longitude`."""
    located = [each for each in stations if np.isfinite([each.latitude, each.longitude]).all()]
    if not located:
        return None
    north, east = np.array([(each.latitude, each.longitude) for each in located]).T
    frame = Frame.round(north, east)
    x, y = (z.round(1) for z in frame.place(north, east))
    # A name is left out where it would cover a neighbour's. The worst stations come first.
    named: list[int] = []
    for n in range(len(located) if len(located) <= NAMED_UP_TO else 0):
        if all(abs(x[n] - x[other]) > 75 or abs(y[n] - y[other]) > 14 for other in named):
            named.append(n)
    points = [(each, x[n], y[n], n in named) for n, each in enumerate(located)]
    return {
        "size": (WIDTH, HEIGHT),
        "radius": 11 if len(located) <= 60 else 7 if len(located) <= 300 else 4,
        "points": points[::-1],
        "tiles": frame.tiles(tiles),
        "bar": frame.scale_bar(float(north.mean())),
        "surface": frame.picture(surface) if surface else None,
        "unplaced": len(stations) - len(located),
    }
