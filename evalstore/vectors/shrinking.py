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


@dataclass(frozen=True)
class Shrinker:
    """Gives the values that the smaller vectors stand for, as floats. A zero vector stays zero."""

    settings: Settings
    keeps_length: bool
    """For a model that compares its vectors by more than their angle."""
    fitted: dict[str, Floats]
    """A projection's `mean` and `components`, and for int8 each dimension's `low` and `step`."""

    @classmethod
    def fit(cls, settings: Settings, training: Floats, keeps_length: bool = False) -> "Shrinker":
        dim = settings.dim or training.shape[1]
        if dim > training.shape[1]:
            raise TooLittleDataError(f"{settings.parent} has only {training.shape[1]} dimensions")
        unit = unit_length(training[~is_zero(training)].astype(np.float64))
        fewest = dim + 1 if settings.reduce == "pca" else 2 * settings.trained
        if len(unit) < fewest:
            raise TooLittleDataError(
                f"it needs the vectors of {fewest:,} training articles, and has {len(unit):,}"
            )
        shrinker = cls(settings, keeps_length, {})
        if settings.reduce == "pca":
            from sklearn.decomposition import PCA

            pca = PCA(dim, svd_solver="covariance_eigh").fit(unit)
            shrinker.fitted.update(mean=pca.mean_, components=pca.components_)
        if settings.precision == "int8":
            reduced = shrinker._reduced(unit)
            shrinker.fitted.update(low=reduced.min(axis=0), step=np.ptp(reduced, axis=0) / 255)
        return shrinker

    def __call__(self, vectors: Floats) -> Floats:
        small = self._reduced(unit_length(vectors.astype(np.float64)))
        match self.settings.precision:
            case "float16":
                small = small.astype(np.float16)
            case "int8":
                small = self.fitted["low"] + self.fitted["step"] * self.steps(small)
            case "binary":
                small = np.where(small > 0, 1.0, -1.0)
        if self.keeps_length and self.settings.precision != "binary":
            small = small * np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.where(is_zero(vectors)[:, None], 0, small).astype(np.float32)

    def steps(self, small: Floats) -> Floats:
        """For int8: how many of its dimension's steps each value is above `low`, from 0 to 255."""
        low, step = self.fitted["low"], self.fitted["step"]
        return np.asarray(np.rint((small - low) / np.where(step > 0, step, 1)).clip(0, 255))

    def _reduced(self, unit: Floats) -> Floats:
        if self.settings.reduce != "pca":
            return unit_length(unit[:, : self.settings.dim])
        axes = self.fitted["components"].T
        return unit_length(unit @ axes - self.fitted["mean"] @ axes)
