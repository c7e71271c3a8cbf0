#!/usr/bin/env bash
# Installs, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/install.sh
packages=(chromium chromium-driver pocketsphinx-testdata)  # a browser, and recorded speech
if [[ -n ${CI:-} ]] && ! dpkg -s "${packages[@]}" &>/dev/null; then
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}"
fi
export PATH="$PWD/.venv/bin:$PATH"
ruff check .
ruff format --check .
lint-imports --no-cache
mypy
pytest --numprocesses 2 --dist loadfile "$@"
