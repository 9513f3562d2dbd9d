#!/usr/bin/env bash
# Gets the programs that the tests run and that have no Python package, unless they are there.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.venv/tools"
PATH="$PATH:$tools/bin"

missing=()
for package in actionlint=1.7.12 gh git-lfs; do
  command -v "${package%=*}" >/dev/null || missing+=("$package")
done
if [ ${#missing[@]} -eq 0 ]; then
  exit 0
elif command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$tools" --channel conda-forge actionlint=1.7.12 gh git-lfs
elif [ "${missing[*]}" = actionlint=1.7.12 ] && command -v go >/dev/null; then
  GOBIN="$tools/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
else
  echo "The tests need ${missing[*]}. Install that, or micromamba so that this script can." >&2
  exit 1
fi
