"""Inverse distance weighting and kriging of concentrations, as scikit-learn estimators.

`X` has a row for each place: latitude and longitude in degrees, and optionally altitude in metres.
`y` has a value for each place, or is places by times, with NaN for gaps. Each time is interpolated
from its own values, and all times share the fitted settings.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin

from airwatch.errors import AirwatchError
from airwatch.spatial.globe import distance_km

Array = NDArray[np.float64]

REACH_KM = 10.0, 100.0  # the least and the most that a network's own spacing can justify
BLOCK = 2048  # points estimated at once
FIT_TIMES, FIT_STATIONS = 60, 150  # enough to settle a covariance
MEAN_PRIOR_VARIANCE = 1e3  # a prior variance so wide that simple kriging becomes ordinary kriging


def between(places: Array, others: Array) -> Array:
    """Return places by others, in km."""
    return distance_km(places[:, :1], places[:, 1:2], others[:, 0], others[:, 1])


class Interpolator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """What the methods share.

    Attributes
    ----------
    reach_km_
        A point farther than this from every reporting station gets NaN. Unless `reach_km` sets
        it, it is twice the gap that nine stations in ten have a neighbour within.
    left_out_
        Places by times: each value as estimated from the other stations.
    """

    reach_km: float | None
    name: str

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        places, values = np.asarray(X, float), np.asarray(y, float)
        if not len(places) or not np.isfinite(places).all():
            raise AirwatchError("Interpolation needs stations, each with all its coordinates.")
        self.places_, self.values_ = places, values.reshape(len(places), -1)
        self.present_, self.flat_ = np.isfinite(self.values_), values.ndim == 1
        km = between(places, places)
        gaps = np.where(km > 0.1, km, np.inf).min(axis=1)
        usual = np.quantile(gaps, 0.9, method="lower") if np.isfinite(gaps).all() else 0
        self.reach_km_ = self.reach_km or float(np.clip(2 * usual, *REACH_KM))
        assessed = self.present_ & (self.present_.sum(axis=0) > 1)
        self.left_out_ = np.where(assessed, self._fit(km), np.nan)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return points by times, and with `return_std` the standard errors too."""
        points = np.asarray(X, float)
        results = np.empty((1 + return_std, len(points), self.values_.shape[1]))
        present = self.present_.astype(np.float32)
        for first in range(0, len(points), BLOCK):
            block, part = points[first : first + BLOCK], results[:, first : first + BLOCK]
            km = between(block, self.places_)
            part[0] = self._estimate(block, km)
            if return_std:
                part[1] = self._error(block, km, part[0])
            far = (km <= self.reach_km_).astype(np.float32) @ present == 0
            np.copyto(part, np.nan, where=far)
        results = results[..., 0] if self.flat_ else results
        return tuple(results) if return_std else results[0]

    @property
    def rmse_(self) -> float:
        """The root mean square error of leaving one station out. NaN with only one station."""
        errors = (self.left_out_ - self.values_)[np.isfinite(self.left_out_)]
        return float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan

    def _fit(self, km: Array) -> Array:
        raise NotImplementedError

    def _estimate(self, points: Array, km: Array) -> Array:
        raise NotImplementedError

    def _error(self, points: Array, km: Array, estimates: Array) -> Array:
        raise NotImplementedError


class InverseDistance(Interpolator):
    """Shepard's weighted mean. Its standard error is each time's error of leaving one out.

    Parameters
    ----------
    power
        Weights fall with distance to this power.
    reach_km
        The greatest distance from a station at which an estimate is made.

    Examples
    --------
    >>> model = InverseDistance().fit([[52.0, 13.0], [52.1, 13.0]], [10, 30])
    >>> model.predict([[52.05, 13.0], [60.0, 13.0]]).round(1).tolist()
    [20.0, nan]
    """

    name = "inverse distance"

    def __init__(self, power: float = 2.0, reach_km: float | None = None) -> None:
        self.power, self.reach_km = power, reach_km

    def _fit(self, km: Array) -> Array:
        self.terms_ = np.where(self.present_, self.values_, 0), self.present_.astype(float)
        return self._estimate(self.places_, km + np.diag(np.full(len(km), np.inf)))

    def _estimate(self, points: Array, km: Array) -> Array:
        weights = np.maximum(km, 1e-3) ** -self.power
        with np.errstate(invalid="ignore"):
            return np.asarray((weights @ self.terms_[0]) / (weights @ self.terms_[1]))

    def _error(self, points: Array, km: Array, estimates: Array) -> Array:
        squares = (self.left_out_ - self.values_) ** 2
        with np.errstate(invalid="ignore"):
            mean = np.nansum(squares, axis=0) / np.isfinite(squares).sum(axis=0)
        return np.broadcast_to(np.sqrt(mean), estimates.shape)


class Kriging(Interpolator):
    """Ordinary kriging of square roots, which keeps one high reading from swamping a map.

    The covariance is exponential in distance, with a nugget. Given altitudes, height counts as
    distance too, and each time has its own gradient with height. The settings are fitted by
    restricted maximum likelihood, and each time has its own variance. The standard error is that
    of a monitor's reading at the point.

    Attributes
    ----------
    range_km_, nugget_
        The distance at which correlation falls to 1/e, and local variance over shared variance.
    vertical_scale_, gradient_
        The horizontal distance, in ranges, that 1 km of height counts as, and the variance of the
        vertical gradient per km.

    Examples
    --------
    >>> places = [[52 + n / 10, 13.0] for n in range(6)]
    >>> Kriging().fit(places, [10, 12, 14, 16, 18, 20]).predict([[52.25, 13.0]]).round().tolist()
    [15.0]
    """

    def __init__(self, reach_km: float | None = None) -> None:
        self.reach_km = reach_km

    @property
    def name(self) -> str:  # type: ignore[override]
        return "kriging with altitude" if self.places_.shape[1] > 2 else "kriging"

    def covariance(self, points: Array, others: Array, km: Array | None = None) -> Array:
        """Return points by others, in units of a time's shared variance, without the nugget."""
        apart = (between(points, others) if km is None else km) / self.range_km_
        if self.places_.shape[1] == 2:
            return np.asarray(MEAN_PRIOR_VARIANCE + np.exp(-apart))
        up, other_up = self._height(points)[:, None], self._height(others)
        apart = np.hypot(apart, self.vertical_scale_ * (up - other_up))
        return np.asarray(MEAN_PRIOR_VARIANCE + np.exp(-apart) + self.gradient_ * up * other_up)

    def _height(self, points: Array) -> Array:
        """In km above the stations' mean. A gradient is not followed beyond their heights."""
        known = self.places_[:, 2]
        return np.asarray((np.clip(points[:, 2], known.min(), known.max()) - known.mean()) / 1000)

    def _inverse(self, places: Array, km: Array) -> Array:
        return np.linalg.inv(self.covariance(places, places, km) + self.nugget_ * np.eye(len(km)))

    def _fit(self, km: Array) -> Array:
        roots = np.sqrt(np.maximum(self.values_, 0))
        counts = self.present_.sum(axis=0)
        self.mean_ = np.nansum(roots, axis=0) / np.maximum(counts, 1)
        centred = np.where(self.present_, roots - self.mean_, 0)
        self._fit_covariance(km, centred)

        self.inverse_ = self._inverse(self.places_, km)
        self.weights_, precision = self.inverse_ @ centred, np.empty(centred.shape)
        for times, absent in _gaps(self.present_):
            # Dropping stations from an inverse costs far less than inverting again.
            columns = self.inverse_[:, absent]
            correction = np.linalg.solve(columns[absent], columns.T).T
            self.weights_[:, times] -= correction @ self.weights_[np.ix_(absent, times)]
            precision[:, times] = (self.inverse_.diagonal() - (correction * columns).sum(axis=1))[
                :, None
            ]
        squares = np.maximum((centred * self.weights_).sum(axis=0), 0)
        self.variance_ = squares / np.where(counts > 1, counts - 1, np.nan)
        # Dubrule (1983): leaving one out needs no refitting.
        errors = self.weights_ / np.where(self.present_, precision, np.nan)
        return np.asarray(np.maximum(roots - errors, 0) ** 2)

    def _fit_covariance(self, km: Array, centred: Array) -> None:
        rows = np.argsort(-self.present_.sum(axis=1), kind="stable")[:FIT_STATIONS]
        varied = np.flatnonzero((np.abs(centred[rows]) > 1e-9).sum(axis=0) > 2)
        sample = np.ix_(rows, varied[:: len(varied) // FIT_TIMES + 1])
        values, present = centred[sample], self.present_[sample]
        places, km = self.places_[rows], km[np.ix_(rows, rows)]
        gaps, freedom = list(_gaps(present)), present.sum(axis=0) - 1
        start = np.log([max(km.mean(), 1), 0.1, 1, 1])[: 2 * places.shape[1] - 2]

        def deviance(logs: Array) -> float:
            self.range_km_, self.nugget_, self.vertical_scale_, self.gradient_ = [
                *np.exp(logs),
                0,
                0,
            ][:4]
            inverse = self._inverse(places, km)
            weights = inverse @ values
            squares = (values * weights).sum(axis=0)
            total = -len(squares) * np.linalg.slogdet(inverse)[1]
            for times, absent in gaps:
                corner, part = inverse[absent[:, None], absent], weights[absent[:, None], times]
                squares[times] -= (part * np.linalg.solve(corner, part)).sum(axis=0)
                total += len(times) * np.linalg.slogdet(corner)[1]
            # A weak prior decides what a few readings cannot.
            prior = ((logs - start) ** 2).sum() / 4
            return float(total + freedom @ np.log(np.maximum(squares, 1e-12)) + prior)

        bounds, options = np.c_[start - 4, start + 4], {"eps": 1e-4, "ftol": 1e-6, "maxiter": 25}
        deviance(minimize(deviance, start, method="L-BFGS-B", bounds=bounds, options=options).x)

    def _estimate(self, points: Array, km: Array) -> Array:
        roots = self.covariance(points, self.places_, km) @ self.weights_
        roots += self.mean_
        return np.asarray(np.square(np.maximum(roots, 0, out=roots), out=roots))

    def _error(self, points: Array, km: Array, estimates: Array) -> Array:
        shared = self.covariance(points, self.places_, km)
        weights = shared @ self.inverse_
        own = np.full(len(points), MEAN_PRIOR_VARIANCE + 1 + self.nugget_)
        if self.places_.shape[1] > 2:
            own += self.gradient_ * self._height(points) ** 2
        unknown, variance = own - (weights * shared).sum(axis=1), np.empty(estimates.shape)
        for times, absent in _gaps(self.present_):
            lost = weights[:, absent]
            more = (lost @ np.linalg.inv(self.inverse_[np.ix_(absent, absent)]) * lost).sum(axis=1)
            variance[:, times] = np.outer(unknown + more, self.variance_[times])
        # The root mean square distance of a squared normal value from the square of its mean.
        return np.asarray(np.sqrt(4 * estimates * variance + 3 * variance**2))


def _gaps(present: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Yield the times that lack the same stations, and those stations."""
    times: dict[bytes, list[int]] = {}
    for time, column in enumerate(present.T):
        times.setdefault(column.tobytes(), []).append(time)
    for same in times.values():
        yield np.array(same), np.flatnonzero(~present[:, same[0]])
