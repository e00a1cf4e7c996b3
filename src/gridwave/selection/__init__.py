"""Foreground masks, passable masks, thresholds and endpoints."""
