#!/usr/bin/env bash
# Installs, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/install.sh
export PATH="$PWD/.venv/bin:$PATH"
ruff check .
ruff format --check .
mypy
pytest --numprocesses 2 --dist loadfile "$@"
