version: 2
updates:
  - package-ecosystem: pip
    directory: /src/phasebench_suite/pins
    schedule:
      interval: weekly
    cooldown:
      default-days: 7
    # The older nabla is there to stay old.
    exclude-paths: [requirements-nabla25.txt]
    # These crash in the compiled MLP step.
    ignore:
      - dependency-name: "max*"
        versions: [">=26.2, <26.4"]
      - dependency-name: "mojo*"
        versions: [">=0.26.2, <0.26.4"]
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
