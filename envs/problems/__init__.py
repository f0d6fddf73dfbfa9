"""Objectives, games and data readers."""
