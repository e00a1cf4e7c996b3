"""The size of every cell and the length of every move of a grid."""

from gridwave.core.metric.grid_metric import Metric, Window

__all__ = ["Metric", "Window"]
