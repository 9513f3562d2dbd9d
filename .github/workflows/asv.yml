# Plain asv's opinion, for information. It keeps that way in working.
name: asv continuous
on: pull_request
permissions:
  contents: read
concurrency:
  group: asv-continuous-${{ github.ref }}
  cancel-in-progress: true
jobs:
  continuous:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { fetch-depth: 2, persist-credentials: false }
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          # The last is the default. The others serve a pin that applies only to them.
          python-version: |
            3.11
            3.13
            3.12
      - uses: actions/cache@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ~/.cache/uv
          key: asv-${{ hashFiles('**/requirements*.txt') }}
      - run: python -m pip install --editable .
      - run: python -m phasebench.ci asv
