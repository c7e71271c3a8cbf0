#!/usr/bin/env bash
# Installs the last commit as users do, outside the checkout. Its wheel and its git URL go in with
# the newest pip and no compiler, and translate, score and serve. Then [train] goes in, once with
# the newest pip and once with the newest uv, and trains. Too slow for the test suite.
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

plain() {
  local simulwait=env/bin/simulwait
  [[ $($simulwait user-dir) == "$work/env"/* ]]
  echo 'I like dogs.' | $simulwait translate | tee said | grep 犬
  $simulwait score --hypothesis said --reference said | grep 'BLEU *100'
  { timeout 15 $simulwait serve --port 0 || true; } | grep Serving
  env/bin/python -c 'import importlib.resources as r; (r.files("simulwait.live.web") / "page/page.js").read_bytes()'
  { $simulwait run recipe.yaml --out run 2>&1 || true; } | grep -F install_train
  echo "The plain install from $1 works."
}

"$python" -m venv env
pip() { CC=false CXX=false env/bin/python -m pip --quiet "$@"; }
pip install --upgrade pip
env/bin/pip --version
pip wheel --no-deps --wheel-dir dist "git+file://$checkout"
pip install --no-compile "$torch" dist/simulwait-*.whl
plain "a wheel"
pip uninstall --yes simulwait
pip install --no-compile "git+file://$checkout"
plain "a git URL"

trains() {
  "$1"/bin/simulwait run recipe.yaml --out "run-$1"
  echo 'she buys red shoes .' | "$1"/bin/simulwait translate --model "run-$1/models/wait2/checkpoint_best.pt" | grep .
  echo "The install of [train] by $2 works."
}

git clone --quiet "$checkout" clone
# This second environment starts with the same torch, and with no pip.
"$python" -m venv --without-pip env-uv
pip --python env-uv install --no-compile "$torch"

newest=$(env/bin/pip --version)
env/bin/python clone/scripts/install_train.py --quiet --no-compile
[[ $(env/bin/pip --version) == "$newest" ]]
pip check
trains env "$newest"

pip install --target uv uv
PATH="$work/uv/bin:$PATH" env-uv/bin/python clone/scripts/install_train.py --uv --quiet
uv/bin/uv pip check --python env-uv
trains env-uv "$(uv/bin/uv --version)"
