# A fork's run gets no write token, so the comment needs a workflow of its own. None of the pull
# request's code runs here, and its report is read as data.
name: phasebench comment
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [phasebench check]
    types: [completed]
permissions: {}
concurrency:
  group: phasebench-comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions: { actions: read, contents: read, pull-requests: write }
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with: { python-version: "3.12" }
      - run: python -m pip install --editable .
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        continue-on-error: true # without a report, the comment says so
        with:
          name: phasebench
          path: .asv/reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: python -P -m phasebench.ci post
        env:
          GITHUB_TOKEN: ${{ github.token }}
