"""Dijkstra's algorithm and bidirectional A* for any number of axes, moves and costs."""
