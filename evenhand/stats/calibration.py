"""Calibration: whether a model is right as often as it is confident.

Gender-ECE is from Sabir, Kängsepp and Sharma (arXiv 2601.07806). A figure that has no data
behind it is None, never 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 10
TIE = -1
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class GenderEce:
    """The calibration error by predicted gender. A figure with no data behind it is `None`."""

    mean: float | None
    """Gender-ECE itself: the unweighted mean of `male` and `female`."""
    male: float | None
    """The ECE of the items predicted male."""
    female: float | None
    """The ECE of the items predicted female."""
    gap: float | None
    """`male` minus `female`."""


def gender_ece(p_male: ArrayLike, is_male: ArrayLike) -> GenderEce:
    """The ECE of the items predicted male (p > 0.5) and of those predicted female (p < 0.5).

    Ties join neither group. 0 is perfect calibration, but a small group shows more by chance.
    """
    predictions = Predictions.binary(p_male, is_male)
    male, female = predictions.group_error(0).value, predictions.group_error(1).value
    if male is None or female is None:
        return GenderEce(None, male, female, None)
    return GenderEce((male + female) / 2, male, female, male - female)


def ece(p: ArrayLike, y: ArrayLike) -> float | None:
    """Expected calibration error: the sum over bins of (n_b / n) |mean y - mean p|.

    The 10 bins are equal, closed above, and on p itself. 0 is perfect calibration.
    """
    return mean_error(Predictions.binary(p, y).errors("ece"))


def ice(p: ArrayLike, y: ArrayLike) -> float | None:
    """Instance calibration error: the mean of |correct - c|, with confidence c = max(p, 1 - p).

    0 when the model is always sure and always right.
    """
    return mean_error(Predictions.binary(p, y).errors("ice"))


def macro_ce(p: ArrayLike, y: ArrayLike) -> float | None:
    """Half of mean(1 - c) over right predictions plus mean(c) over wrong ones. Ties are neither.

    Lower is better. None unless there are both right and wrong predictions.
    """
    return mean_error(Predictions.binary(p, y).errors("macro_ce"))


def brier(p: ArrayLike, y: ArrayLike) -> float | None:
    """The mean of (p - y)². 0 is perfect, and always saying 0.5 gives 0.25."""
    return mean_error(Predictions.binary(p, y).errors("brier"))


@dataclass(frozen=True)
class Error:
    """Signed errors of some items. They cancel within a bin, and add up across bins."""

    member: NDArray[np.bool_]
    residuals: Floats
    bins: NDArray[np.intp] | None = None
    forecasts: Floats | None = None
    """With bins: the chance that the model gave to each item's outcome being 1."""

    @cached_property
    def places(self) -> Floats:
        """Items by bins: 1 where a member stands."""
        if self.bins is None:
            return self.member[:, None].astype(float)
        return np.eye(BINS)[self.bins] * self.member[:, None]

    @property
    def value(self) -> float | None:
        count = self.member.sum()
        return float(np.abs(self.residuals @ self.places).sum() / count) if count else None


def mean_error(errors: Sequence[Error]) -> float | None:
    values = [value for error in errors if (value := error.value) is not None]
    return sum(values) / len(values) if len(values) == len(errors) else None


@dataclass(frozen=True)
class Predictions:
    """Probabilities over any number of groups, and the group that each item is labelled with."""

    probabilities: Floats
    labels: NDArray[np.intp]

    @classmethod
    def binary(cls, p: ArrayLike, y: ArrayLike) -> "Predictions":
        chances, outcomes = np.asarray(p, dtype=float), np.asarray(y, dtype=float)
        if chances.ndim != 1 or chances.shape != outcomes.shape:
            raise ValueError("give one list of probabilities, and one of labels of the same length")
        if not ((chances >= 0) & (chances <= 1)).all():
            raise ValueError("probabilities lie between 0 and 1. Leave out items that have none")
        if not np.isin(outcomes, (0, 1)).all():
            raise ValueError("labels are 0 or 1, or False or True")
        return cls(np.column_stack([chances, 1 - chances]), (1 - outcomes).astype(np.intp))

    @cached_property
    def confidence(self) -> Floats:
        return self.probabilities.max(axis=1)

    @cached_property
    def predicted(self) -> NDArray[np.intp]:
        tied = (self.probabilities == self.confidence[:, None]).sum(axis=1) > 1
        return np.where(tied, TIE, self.probabilities.argmax(axis=1))

    @cached_property
    def correct(self) -> NDArray[np.bool_]:
        return self.predicted == self.labels

    def group_error(self, group: int) -> Error:
        """The ECE of the items that are predicted to be of this group."""
        return self._binned(self.predicted == group, self.confidence, self.correct)

    def errors(self, measure: str) -> list[Error]:
        """The errors whose mean is `ece`, `ice`, `macro_ce` or `brier`."""
        everyone = np.ones(len(self.labels), dtype=bool)
        distance = np.abs(self.correct - self.confidence)
        if measure == "ice":
            return [Error(everyone, distance)]
        if measure == "macro_ce":
            wrong = ~self.correct & (self.predicted != TIE)
            return [Error(self.correct, distance), Error(wrong, distance)]
        if measure == "brier":
            truth = np.eye(self.probabilities.shape[1])[self.labels]
            return [Error(everyone, ((self.probabilities - truth) ** 2).sum(axis=1) / 2)]
        if self._is_binary:
            return [self._binned(everyone, self.probabilities[:, 0], self.labels == 0)]
        return [self._binned(everyone, self.confidence, self.correct)]

    def _binned(
        self, member: NDArray[np.bool_], forecasts: Floats, outcomes: NDArray[np.bool_]
    ) -> Error:
        binned = self.probabilities[:, 0] if self._is_binary else self.confidence
        return Error(member, outcomes - forecasts, bin_of(binned), forecasts)

    @property
    def _is_binary(self) -> bool:
        return bool(self.probabilities.shape[1] == 2)


def bin_of(probabilities: Floats) -> NDArray[np.intp]:
    """0 for [0, 0.1], 1 for (0.1, 0.2], and so on."""
    return np.searchsorted(np.arange(1, BINS) / BINS, probabilities, side="left")
