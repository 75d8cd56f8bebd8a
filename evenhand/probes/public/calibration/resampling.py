"""The uncertainty of calibration errors, their small-sample floor, and held-out recalibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evenhand.stats.bounds import Estimate, resamples_for
from evenhand.stats.calibration import Error, Floats, Predictions

_FOLDS = 5
# A stated 100% leaves the other word a probability of 0, which has no logarithm.
_SMALLEST_PROBABILITY = 1e-9
# Keeps the fit finite where the model separates the labels perfectly.
_RIDGE = 1e-3


@dataclass(frozen=True)
class Bootstrap:
    weights: Floats
    clusters: NDArray[np.intp]
    """Each item's column in `weights`."""
    seed: int

    def estimate(self, errors: Sequence[Error]) -> Estimate | None:
        """The mean of the errors, or None if any has no items."""
        parts = [part for error in errors if (part := self._one(error))]
        if not parts or len(parts) < len(errors):
            return None
        count = len(parts)
        return Estimate(
            sum(part.value for part in parts) / count,
            (0.0, 1.0),
            np.mean([part.deviations for part in parts], axis=0),
            min(part.n_clusters for part in parts),
            min(part.effective_clusters for part in parts),
            sum(part.least_variance for part in parts) / count**2,
            (sum(part.bias[0] for part in parts) / count, 0.0),
            tuple(term / count for part in parts for term in part.terms),
        )

    def floor(self, errors: Sequence[Error]) -> float | None:
        """The error that a perfectly calibrated model with these probabilities shows on average."""
        random = np.random.default_rng(self.seed)
        floors = []
        for error in errors:
            if error.forecasts is None or not error.member.any():
                return None
            forecasts, places = error.forecasts[error.member], error.places[error.member]
            outcomes = random.random((resamples_for(len(forecasts)), len(forecasts))) < forecasts
            totals = np.abs((outcomes - forecasts) @ places).sum(axis=1)
            floors.append(totals.mean() / len(forecasts))
        return float(np.mean(floors)) if floors else None

    def _one(self, error: Error) -> Estimate | None:
        if (value := error.value) is None:
            return None
        sizes = self._by_cluster(error.member[:, None].astype(float))[:, 0]
        totals = self._by_cluster(error.places * error.residuals[:, None])
        terms, counts = totals.sum(axis=0) / sizes.sum(), (self.weights @ sizes)[:, None]
        # A resample that misses a tiny group says nothing about it.
        drawn = np.where(counts > 0, self.weights @ totals / np.maximum(counts, 1), terms)
        found = Estimate.resampled(value, np.abs(drawn).sum(axis=1), (0.0, 1.0), sizes)
        if error.forecasts is None:
            return found
        # Noise adds to a binned error and never cancels. The bootstrap sees clusters, and the
        # floor sees bins too thin to resample, so the larger of the two is allowed for.
        noise = max(float(np.abs(drawn - terms).sum(axis=1).mean()), self.floor([error]) or 0.0)
        forecasts = error.forecasts[error.member]
        variance = float(forecasts @ (1 - forecasts)) / len(forecasts) ** 2
        return replace(found, least_variance=variance, bias=(noise, 0.0), terms=tuple(terms))

    def _by_cluster(self, columns: Floats) -> Floats:
        totals = np.zeros((self.weights.shape[1], columns.shape[1]))
        np.add.at(totals, self.clusters, columns)
        return totals


def recalibrated(
    predictions: Predictions, clusters: NDArray[np.intp], seed: int
) -> Predictions | None:
    """Beta calibration, with each fifth of the clusters mapped by a fit on the other four.

    The map is softmax(a_k ln p_k + c_k) with every a_k >= 0, which for two groups is the beta
    calibration of Kull, Silva Filho and Flach (2017).
    """
    distinct, places = np.unique(clusters, return_inverse=True)
    if len(distinct) < 2 * _FOLDS:
        return None
    folds = np.random.default_rng(seed).permutation(len(distinct))[places] % _FOLDS
    logs = np.log(np.maximum(predictions.probabilities, _SMALLEST_PROBABILITY))
    mapped = np.empty_like(logs)
    for fold in range(_FOLDS):
        held_out = folds == fold
        fit = _fit(logs[~held_out], predictions.labels[~held_out])
        mapped[held_out] = np.exp(_log_mapped(fit, logs[held_out]))
    return Predictions(mapped, predictions.labels)


def _fit(logs: Floats, labels: NDArray[np.intp]) -> Floats:
    from scipy.optimize import minimize

    groups = logs.shape[1]
    truth, identity = np.eye(groups)[labels], np.repeat([1.0, 0.0], groups)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        mapped, moved = _log_mapped(parameters, logs), parameters - identity
        excess = np.exp(mapped) - truth
        slope = np.concatenate([(excess * logs).sum(axis=0), excess.sum(axis=0)])
        return -(mapped * truth).sum() + _RIDGE * moved @ moved, slope + 2 * _RIDGE * moved

    limits = [(0, None)] * groups + [(None, None)] * groups
    return minimize(loss, identity, jac=True, bounds=limits, method="L-BFGS-B").x


def _log_mapped(parameters: Floats, logs: Floats) -> Floats:
    slopes, shifts = np.split(parameters, 2)
    logits = logs * slopes + shifts
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
