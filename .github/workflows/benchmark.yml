# Runs the pull request's code, so it has no write token. comment.yml posts the report.
name: Benchmark

on:
  pull_request:
    # "edited", because the description can accept a change.
    types: [opened, synchronize, reopened, edited]

permissions:
  contents: read

concurrency:
  group: benchmark-${{ github.event.pull_request.number }}
  # After an edit to the text, the run that is measuring ends first.
  cancel-in-progress: ${{ github.event.action != 'edited' }}

jobs:
  measure:
    name: ${{ matrix.step }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # Only "paired" can fail the check.
        step: [paired, continuous]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          # The last is the default. The others serve a pin that applies only to them.
          python-version: |
            3.11
            3.13
            3.12
      - run: python -m pip install --editable .
      - run: python -m phasebench.ci "$STEP"
        # Before the job's own limit, so that it fails, and is not taken for cancelled.
        timeout-minutes: 80
        env:
          STEP: ${{ matrix.step }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.step }}
          path: .asv/reports
          include-hidden-files: true
          if-no-files-found: ignore
