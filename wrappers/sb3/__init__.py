"""The adapters for Stable-Baselines3. Importing any of them loads torch."""
