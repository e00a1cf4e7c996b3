"""Path queries on a maze as its file describes it: walls, endpoints, terrain and scenarios."""
