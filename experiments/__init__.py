"""Running agents on environments, and what comes of it."""
