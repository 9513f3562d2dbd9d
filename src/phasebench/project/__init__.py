"""The repository that is measured, and the git, asv and Python that work on it."""
