"""From a commit, a release or a setting to an installed environment that a worker can run in."""
