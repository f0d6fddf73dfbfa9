"""Agents for repeated games."""
