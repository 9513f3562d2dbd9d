"""The adapter to asv: the methods that it discovers, its install command, and its pages."""
