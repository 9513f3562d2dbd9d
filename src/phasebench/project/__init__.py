"""The repository that is measured: its git, config, benchmarks, pins and history."""
