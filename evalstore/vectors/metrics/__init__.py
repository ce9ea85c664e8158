"""How well a vector set keeps related articles together, by categories or by people's ratings."""

from evalstore.vectors.metrics.custom import measure_custom
from evalstore.vectors.metrics.measurement import CATEGORY_METRICS, Measurement, measure

__all__ = ["CATEGORY_METRICS", "Measurement", "measure", "measure_custom"]
