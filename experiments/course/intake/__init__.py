"""Submissions as they arrive: files, notebooks, folders, zips and whole classes of them."""
