# This runs the pull request's code, so it has no write token. Make `phasebench` a required check.
name: phasebench check
on: [pull_request, merge_group]
permissions:
  contents: read
concurrency:
  group: phasebench-check-${{ github.ref }}
  cancel-in-progress: true
jobs:
  phasebench:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          # The last is the default. The others serve a pin that applies only to them.
          python-version: |
            3.11
            3.13
            3.12
      - uses: actions/cache@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: |
            ~/.cache/pip
            ~/.cache/uv
          key: phasebench-${{ hashFiles('**/*.lock', '**/*.toml', '**/requirements*.txt') }}
          restore-keys: phasebench-
      - run: python -m pip install --editable .
      - run: python -P -m phasebench.ci check
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with: { name: phasebench, path: .asv/reports, include-hidden-files: true, overwrite: true }
