"""The instrument: it times setup, compilation and steady state, and proves each number."""
