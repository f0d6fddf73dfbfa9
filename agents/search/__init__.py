"""Agents that choose points."""
