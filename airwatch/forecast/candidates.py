"""The candidate forecasts: an ensemble, its three members, and two baselines."""

from functools import cache, lru_cache
from zipfile import ZIP_DEFLATED

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import ThreadpoolController

from airwatch.forecast.estimators import MEMBER_WEIGHTS, ResidualEnsemble, RobustRidge, Winsorizer
from airwatch.forecast.feature_matrix import LEADS, TRACE, Feature, FeatureMatrix, Group
from airwatch.forecast.windows import Array, root

FITTED = ("ensemble", *MEMBER_WEIGHTS)
PERSISTENCE, CLIMATOLOGY = BASELINES = ("baseline-persistence", "baseline-climatology")
CANDIDATES = (*FITTED, *BASELINES)
MAX_ROWS = {1: 6000, 2: 4000, 3: 4000}  # by lead
TREES = {1: 50, 2: 25, 3: 25}  # by lead; they take most of the time to load a model
RIDGE_PENALTY = 200.0  # for one row a day
PENALTY_FACTOR = {1: 1, 2: 12, 3: 36}  # by lead
SIGNAL_DECAY = 3  # each further lead divides the effective sample size by this
# Beside scikit-learn's estimators, all that a stored model may hold.
TRUSTED_TYPES = [
    "airwatch.forecast.estimators.PooledSVR",
    "airwatch.forecast.estimators.ResidualEnsemble",
    "airwatch.forecast.estimators.RobustRidge",
    "airwatch.forecast.estimators.Winsorizer",
    "numpy.dtype",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
]


class LeadModel:
    """The fitted scikit-learn pipeline of one lead, shared by all stations.

    Its target is the anomaly of the concentration's square root from that of the station's 28-day
    mean. So it serves stations that it never saw, and with no signal it gives that mean.
    """

    # Not a dataclass, or Prefect would search every feature for futures at each task.
    def __init__(self, features: list[Feature], pipeline: Pipeline, source: bytes = b"") -> None:
        self.features, self.pipeline = features, pipeline
        self.source = source  # the file that it was loaded from

    @classmethod
    def fit(
        cls, matrix: FeatureMatrix, usable: list[Feature], lead: int, previous: "LeadModel | None"
    ) -> "LeadModel":
        known = np.flatnonzero(np.isfinite(matrix.observed[:, lead - 1]))
        matrix = matrix[np.random.default_rng(0).permutation(known)[: MAX_ROWS[lead]]]
        features = [feature for feature in usable if feature.lead in (None, lead)]
        values, observed = matrix.columns(features), matrix.observed[:, lead - 1]
        # Only the pollutant's own readings may extrapolate: a freak shower may not.
        exempt = np.array([feature.group in (Group.HOURS, Group.DAYS) for feature in features])

        # A day's stations are strongly correlated, so the sample size is counted in days.
        days = len(np.unique(matrix.issue_day))
        # A later lead has less signal, so it is shrunk towards the previous lead's coefficients.
        # The features of its own day, the calendar and the forecast weather, are not.
        prior = previous.coefficients(features) if previous else None
        factors = np.array([1 if feature.lead else PENALTY_FACTOR[lead] for feature in features])
        alpha = RIDGE_PENALTY * len(matrix) / days * factors

        anomaly = (root(observed) - root(matrix.mean_28d)) / matrix.scale
        pilot = make_pipeline(Winsorizer(exempt=exempt), RobustRidge(alpha, prior))
        target = _working_response(observed, pilot.fit(values, anomaly).predict(values), matrix)
        ensemble = ResidualEnsemble(days / SIGNAL_DECAY ** (lead - 1), alpha, prior, TREES[lead])
        return cls(features, make_pipeline(Winsorizer(exempt=exempt), ensemble).fit(values, target))

    def coefficients(self, features: list[Feature]) -> Array:
        """Return the ridge coefficient of each feature, or 0 for one that it does not use."""
        own = dict(zip(self.features, self.pipeline[-1].svr_.ridge_.coef_, strict=True))
        return np.array([own.get(feature, 0) for feature in features])

    def predict(self, values: Array, mean_28d: Array, scale: Array) -> Array:
        """Return concentrations in µg/m³, as `FITTED` by rows."""
        if not len(values):
            return np.empty((len(FITTED), 0))
        with _thread_pools().limit(limits=1):  # on so few rows, threads only wait for each other
            members = self.pipeline.transform(values).T
        anomalies = np.vstack([list(MEMBER_WEIGHTS.values()) @ members, members])
        return np.asarray(np.maximum(root(mean_28d) + scale * anomalies, 0) ** 2)

    def dumps(self) -> bytes:
        """Return it as a skops file. One that was loaded is not serialised again."""
        if self.source:
            return self.source
        import skops.io  # slow to import, and a backtest has no use for it

        # As one array, since skops is slow on many small objects.
        features = np.array([(f.group.name, f.name, str(f.lead or 0)) for f in self.features])
        return bytes(skops.io.dumps((features, self.pipeline), compression=ZIP_DEFLATED))

    @staticmethod
    @lru_cache(maxsize=64)  # each day of a replay reads the same files
    def loads(source: bytes) -> "LeadModel":
        """Load a skops file. Raises ValueError if it is damaged or holds an untrusted type."""
        import skops.io

        try:
            rows, pipeline = skops.io.loads(source, trusted=TRUSTED_TYPES)
            features = [Feature(Group[g], name, int(n) or None) for g, name, n in rows.tolist()]
        except Exception as error:  # skops passes on whatever its readers raise
            raise ValueError(f"The stored pipeline cannot be loaded: {error}") from error
        return LeadModel(features, pipeline, source)


_thread_pools = cache(ThreadpoolController)


def _working_response(observed: Array, pilot: Array, matrix: FeatureMatrix) -> Array:
    """Return the working response of a GLM with a square-root link, at a `pilot` fit's anomalies.

    Fitting the roots themselves would underestimate the mean concentration, and most so in the
    seasons that vary most.
    """
    usual = root(matrix.mean_28d)
    expected = np.maximum(usual + matrix.scale * pilot, usual / 2 + TRACE)
    return np.asarray(((expected + np.maximum(observed, 0) / expected) / 2 - usual) / matrix.scale)


def fit(matrix: FeatureMatrix, usable: list[Feature]) -> list[LeadModel]:
    """Fit a model for each lead on the `usable` features."""
    models: list[LeadModel] = []
    for lead in LEADS:
        models.append(LeadModel.fit(matrix, usable, lead, models[-1] if models else None))
    return models


def predict(models: list[LeadModel], matrix: FeatureMatrix) -> Array:
    """Return µg/m³ as `CANDIDATES` by rows by leads. With no `models`, `FITTED` are NaN."""
    table = np.full((len(CANDIDATES), len(matrix), len(LEADS)), np.nan)
    for column, model in enumerate(models):
        values = matrix.columns(model.features)
        table[: len(FITTED), :, column] = model.predict(values, matrix.mean_28d, matrix.scale)
    table[len(FITTED) :] = np.maximum([matrix.persistence, matrix.mean_28d], 0)[:, :, None]
    return table
