"""The only reader and writer of the files under `.asv/results`."""
