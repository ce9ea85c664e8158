"""How well a vector set keeps the articles of each category together."""

from evalstore.vectors.metrics.custom import measure_custom
from evalstore.vectors.metrics.labelled import BlockMap
from evalstore.vectors.metrics.measurement import CATEGORY_METRICS, Measurement, measure

__all__ = ["CATEGORY_METRICS", "BlockMap", "Measurement", "measure", "measure_custom"]
