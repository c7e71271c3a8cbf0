#!/usr/bin/env bash
# Installs simulwait into .venv, unless it is there and up to date.
#   PYTHON  the interpreter that makes .venv (default: python3)
#   TORCH   the torch to install if .venv has none (default: torch==2.13.0)
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

stamp=$(pwd; cat setup.cfg setup.py scripts/install.sh scripts/install_train.py | cksum)
if [[ -f .venv/installed && $(<.venv/installed) == "$stamp" ]]; then exit; fi

if ! command -v "${CXX:-c++}" >/dev/null; then
  echo "fairseq is built from source and needs a C++ compiler, such as Debian's g++." >&2
  exit 1
fi
[[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv

echo "Installing into .venv; this takes a few minutes." >&2
torch=$(.venv/bin/python -m pip freeze | grep '^torch==' || echo "${TORCH:-torch==2.13.0}")
# The build must stay isolated: if fairseq's setup.py finds a torch, it tries to compile
# extensions whose sources are missing from its release.
.venv/bin/python scripts/install_train.py --extras speech,dev --editable --quiet "$torch"
echo "$stamp" >.venv/installed
