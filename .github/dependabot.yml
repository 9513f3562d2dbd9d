version: 2
updates:
  - package-ecosystem: pip
    directory: /src/phasebench_suite/pins
    schedule:
      interval: weekly
    cooldown:
      default-days: 7
    # Packages that work only at matching versions move together.
    groups:
      jax:
        patterns: ["jax*", "nvidia-*"]
      max:
        patterns: ["max*", "mojo*"]
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
