"""The environments. Make them by id with `gymnasium.make`."""
