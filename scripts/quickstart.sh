#!/usr/bin/env bash
# Installs, then trains and evaluates the paper's three systems on a generated corpus.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/install.sh
export PATH="$PWD/.venv/bin:$PATH"
out=runs/toy
simulwait run examples/toy --out "$out"
printf '\nWhere CTC-wait has learned to wait (w):\n\n'
simulwait translate --model "$out/models/ctc-wait/checkpoint_best.pt" --format trace <<'TEXT'
today ken swims .
she buys red shoes .
mary thinks that tom washes old cars .
he wants the books that yuki sells .
TEXT
