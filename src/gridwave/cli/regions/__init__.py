"""The commands on connected components."""

lazy from gridwave.cli.regions.editing import fill_holes, keep, sieve
lazy from gridwave.cli.regions.fields import clearance, compute_thickness, flood
lazy from gridwave.cli.regions.labels import grow, label, split
lazy from gridwave.cli.regions.relations import measure_contacts, measure_overlap
lazy from gridwave.cli.regions.tables import count, measure, outlines

__all__ = [
    "clearance",
    "compute_thickness",
    "count",
    "fill_holes",
    "flood",
    "grow",
    "keep",
    "label",
    "measure",
    "measure_contacts",
    "measure_overlap",
    "outlines",
    "sieve",
    "split",
]
