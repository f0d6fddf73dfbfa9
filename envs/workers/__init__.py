"""Who does the jobs of a multi-worker bandit: a simulation, or real processes."""
