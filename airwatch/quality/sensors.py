"""Published corrections and checks for low-cost sensors. Concentrations are in µg/m³."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

USUAL_HUMIDITY = 50  # %, for a sensor whose own has failed


def purpleair_pm25(atm: ArrayLike, humidity: ArrayLike) -> NDArray[np.float64]:
    """Apply the US EPA's extended correction to the mean of both channels' `pm2.5_atm`.

    It has three regimes, for ordinary air, haze and dense smoke, blended from 30 to 50 and from
    210 to 260. `humidity` is the sensor's own, in %.

    Examples
    --------
    >>> purpleair_pm25([20], [50]).round(1).tolist()
    [11.9]
    """
    x = np.asarray(atm, float)
    offset = 5.75 - 0.0862 * np.nan_to_num(np.asarray(humidity, float), nan=USUAL_HUMIDITY)
    haze, smoke = np.clip(x / 20 - 1.5, 0, 1), np.clip(x / 50 - 4.2, 0, 1)
    linear = (0.524 * (1 - haze) + 0.786 * haze) * x + offset
    corrected = (1 - smoke) * linear + smoke * (2.966 + 0.69 * x + 0.000884 * x**2)
    return np.asarray(np.maximum(corrected, 0))


def channels_disagree(a: ArrayLike, b: ArrayLike) -> NDArray[np.bool_]:
    """Return where a sensor's two channels differ by both 5 µg/m³ and 70 % of their mean."""
    difference = np.abs(np.subtract(a, b))
    return np.asarray((difference > 5) & (difference > 0.7 * np.add(a, b) / 2))
