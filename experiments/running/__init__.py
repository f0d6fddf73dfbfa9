"""Playing runs: one, a whole comparison, or several learners together."""
