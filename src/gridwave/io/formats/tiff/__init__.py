"""TIFF images and stacks, including ImageJ and OME-TIFF, through tifffile."""
