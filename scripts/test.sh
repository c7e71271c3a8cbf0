#!/usr/bin/env bash
# Installs, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
server=$PWD/.venv/llama  # a real model server; its tests skip without one

install_programs() {
  local packages=(chromium chromium-driver openssl pocketsphinx-testdata)  # a browser, HTTPS and recorded speech
  if ! dpkg -s "${packages[@]}" &>/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}"
  fi
  if [[ ! -x $server/bin/llama-server ]] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$server" --channel conda-forge 'llama.cpp=*=cpu*'
  fi
}

lint() {
  ruff check .
  ruff format --check .
  lint-imports --no-cache
  mypy
}

# Runs a function in the background and a command beside it. Both must succeed.
side_by_side() {
  local status=0
  "$1" &
  "${@:2}" || status=$?
  wait $! && return $status
}

export PATH="$PATH:$server/bin"
if [[ -n ${CI:-} ]]; then
  # Python compiles only the modules that are used, and each of them only once.
  export PIP_COMPILE=false
  unset PYTHONDONTWRITEBYTECODE
  side_by_side install_programs scripts/install.sh
else
  scripts/install.sh
fi
export PATH="$PWD/.venv/bin:$PATH"
side_by_side lint pytest --numprocesses 2 --dist loadfile "$@"
