#!/usr/bin/env bash
# Installs, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/install.sh
if [[ -n ${CI:-} ]] && ! command -v chromedriver >/dev/null; then  # for the page's tests
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium chromium-driver
fi
export PATH="$PWD/.venv/bin:$PATH"
ruff check .
ruff format --check .
lint-imports --no-cache
mypy
pytest --numprocesses 2 --dist loadfile "$@"
