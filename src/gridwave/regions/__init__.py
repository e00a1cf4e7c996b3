"""Array-level algorithms on connected components. `gridwave.api.regions` has their public signatures."""

lazy from gridwave.regions.clearance import compute_clearance
lazy from gridwave.regions.components import count_components, filter_components, label_components
lazy from gridwave.regions.filters import RegionFilter
lazy from gridwave.regions.labeling.options import LabelingMode, make_labeling_options
lazy from gridwave.regions.labeling.statistics import StatisticsRequest
lazy from gridwave.regions.properties.table import measure_components

__all__ = [
    "LabelingMode",
    "RegionFilter",
    "StatisticsRequest",
    "compute_clearance",
    "count_components",
    "filter_components",
    "label_components",
    "make_labeling_options",
    "measure_components",
]
