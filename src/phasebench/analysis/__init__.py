"""Pure functions of results: statistics, verdicts and steps."""
