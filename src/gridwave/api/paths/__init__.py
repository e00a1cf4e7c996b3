"""The public shortest-path interface: Maze, shortest_path and distance."""
