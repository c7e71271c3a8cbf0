#!/usr/bin/env bash
# Installs, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/install.sh
packages=(chromium chromium-driver openssl pocketsphinx-testdata)  # a browser, HTTPS and recorded speech
if [[ -n ${CI:-} ]] && ! dpkg -s "${packages[@]}" &>/dev/null; then
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}"
fi
server=$PWD/.venv/llama  # a real model server; its tests skip without one
if [[ -n ${CI:-} && ! -x $server/bin/llama-server ]] && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$server" --channel conda-forge 'llama.cpp=*=cpu*'
fi
export PATH="$PWD/.venv/bin:$PATH:$server/bin"
ruff check .
ruff format --check .
lint-imports --no-cache
mypy
pytest --numprocesses 2 --dist loadfile "$@"
