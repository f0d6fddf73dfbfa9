"""The course kit: assignments to hand out, and a grader for what comes back."""
