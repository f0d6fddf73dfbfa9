"""What is kept of finished runs, in memory and in a results folder."""
