"""Smaller vectors from larger ones: fewer dimensions, then fewer bits for each."""

from dataclasses import dataclass

import numpy as np

from evalstore.errors import TooLittleDataError, UsageError
from evalstore.vectors.embedders.checks import check_choice, check_dim
from evalstore.vectors.matrix import Floats, is_zero, unit_length

BITS = {"float32": 32, "float16": 16, "int8": 8, "binary": 1}


@dataclass(frozen=True)
class Settings:
    parent: str
    dim: int | None = None
    reduce: str = "truncate"
    precision: str = "float32"

    def __post_init__(self) -> None:
        if self.dim is not None:
            check_dim(self.dim)
        check_choice("reduce", self.reduce, ("truncate", "pca"))
        check_choice("precision", self.precision, tuple(BITS))
        if self.dim is None and (self.precision == "float32" or self.reduce == "pca"):
            raise UsageError("Say how to shrink it: --dim, --precision or both.")

    @property
    def trained(self) -> bool:
        return self.reduce == "pca" or self.precision == "int8"


class Shrinker:
    """Gives the values that the smaller vectors stand for, as floats. A zero vector stays zero."""

    def __init__(self, settings: Settings, training: Floats, keeps_length: bool = False) -> None:
        """`keeps_length` is for a model that compares its vectors by more than their angle."""
        self._keeps_length = keeps_length
        self._settings, self._dim = settings, settings.dim or training.shape[1]
        if self._dim > training.shape[1]:
            raise TooLittleDataError(f"{settings.parent} has only {training.shape[1]} dimensions")
        unit = unit_length(training[~is_zero(training)].astype(np.float64))
        fewest = self._dim + 1 if settings.reduce == "pca" else 2 * settings.trained
        if len(unit) < fewest:
            raise TooLittleDataError(
                f"it needs the vectors of {fewest:,} training articles, and has {len(unit):,}"
            )
        if settings.reduce == "pca":
            from sklearn.decomposition import PCA

            self._pca = PCA(self._dim, svd_solver="covariance_eigh").fit(unit)
        if settings.precision == "int8":
            reduced = self._reduced(unit)
            self._low, self._step = reduced.min(axis=0), np.ptp(reduced, axis=0) / 255

    def __call__(self, vectors: Floats) -> Floats:
        small = self._reduced(unit_length(vectors.astype(np.float64)))
        match self._settings.precision:
            case "float16":
                small = small.astype(np.float16)
            case "int8":
                steps = np.rint((small - self._low) / np.where(self._step > 0, self._step, 1))
                small = self._low + self._step * steps.clip(0, 255)
            case "binary":
                small = np.where(small > 0, 1.0, -1.0)
        if self._keeps_length and self._settings.precision != "binary":
            small = small * np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.where(is_zero(vectors)[:, None], 0, small).astype(np.float32)

    def _reduced(self, unit: Floats) -> Floats:
        by_pca = self._settings.reduce == "pca"
        return unit_length(self._pca.transform(unit) if by_pca else unit[:, : self._dim])
