"""A contraction hierarchy over the subgoal graph of a 2D grid with uniform cost."""
