#!/usr/bin/env bash
# Installs simulwait into .venv, unless it is there and up to date.
#   PYTHON  the interpreter that makes .venv (default: python3)
#   TORCH   the torch to install if .venv has none (default: torch==2.13.0)
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

stamp=$(pwd; cat setup.cfg setup.py scripts/install.sh | cksum)
if [[ -f .venv/installed && $(<.venv/installed) == "$stamp" ]]; then exit; fi

if ! command -v "${CXX:-c++}" >/dev/null; then
  echo "fairseq is built from source and needs a C++ compiler, such as Debian's g++." >&2
  exit 1
fi
[[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
install() { .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"; }

echo "Installing into .venv; this takes a few minutes." >&2
# pip 24.1 and later reject the metadata of the omegaconf that fairseq needs.
install 'pip<24.1'
# Naming the torch keeps fairseq's torchaudio from replacing it.
torch=$(.venv/bin/python -m pip freeze | grep '^torch==' || echo "${TORCH:-torch==2.13.0}")
# The build must stay isolated: if fairseq's setup.py finds a torch, it tries to compile
# extensions whose sources are missing from its release.
install "$torch" --editable '.[train,speech,dev]'
echo "$stamp" >.venv/installed
