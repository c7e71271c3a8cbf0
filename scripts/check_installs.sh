#!/usr/bin/env bash
# Installs the last commit as users do, outside the checkout: its wheel by pip, and its git URL by
# uv. Each install then trains, evaluates and translates. Too slow for the test suite.
#   PYTHON, TORCH  as in install.sh
set -euo pipefail
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
python=${PYTHON:-python3} torch=${TORCH:-torch==2.13.0}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >recipe.yaml <<'RECIPE'
corpus: {source: en, target: ja, layout: toy}
prepare: --vocab-size 400 --subwords bpe
tokenize: none
sizes:
  tiny: --encoder-embed-dim 32 --decoder-embed-dim 32 --encoder-layers 1 --decoder-layers 1
models:
  wait2:
    size: tiny
    train: --arch lstm_waitk --waitk 2 --optimizer adam --lr 1e-2 --batch-size 64 --max-epoch 1
RECIPE

check() {
  [[ $("$1/bin/simulwait" user-dir) == "$work/$1"/* ]]
  "$1/bin/simulwait" run recipe.yaml --out "$1/run"
  echo 'she buys red shoes .' |
    "$1/bin/simulwait" translate --model "$1/run/models/wait2/checkpoint_best.pt" | grep .
  echo 'I like dogs.' | "$1/bin/simulwait" translate | grep 犬
  "$1/bin/python" -c 'import importlib.resources as r; (r.files("simulwait.web") / "page.js").read_bytes()'
  echo "The install by $1 works."
}

"$python" -m venv pip
pip/bin/pip install --quiet 'pip<24.1' uv
pip/bin/pip wheel --quiet --no-deps --wheel-dir dist "git+file://$checkout"
pip/bin/pip install --quiet "$torch" dist/simulwait-*.whl
check pip

pip/bin/uv venv --quiet --python "$python" uv
pip/bin/uv pip install --quiet --python uv "$torch" "git+file://$checkout"
check uv
