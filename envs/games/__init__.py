"""Repeated games: their rules, their opponents, and a match between any number of players."""
