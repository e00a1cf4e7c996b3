"""Mazes in images: coloured endpoint markers, the outline with its openings, and the margin around it."""
