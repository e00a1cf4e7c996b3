"""The field of view on a 2D grid."""

from gridwave.kernels.visibility.shadowcasting import cast_shadows

__all__ = ["cast_shadows"]
