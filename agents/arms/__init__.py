"""Agents that pull one of finitely many arms."""
