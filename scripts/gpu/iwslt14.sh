#!/usr/bin/env bash
# Trains and scores the Transformers of examples/iwslt14_de_en, with a job on each GPU. Run it again
# to go on. It takes the simulwait and the python that are on the PATH.
#   usage: iwslt14.sh DATA OUT
#   DATA  the folder iwslt14.tokenized.de-en, or "toy" to rehearse with tiny models on a CPU
set -euo pipefail
data=${1:?usage: iwslt14.sh DATA OUT} out=${2:?usage: iwslt14.sh DATA OUT}
checkout=$(dirname "${BASH_SOURCE[0]}")/../..
recipe=$checkout/examples/iwslt14_de_en/recipe.yaml device=cuda

if [[ $data == toy ]]; then
  mkdir -p "$out/toy/tmp"
  python - "$recipe" "$out/toy" <<'PYTHON'
import sys
from pathlib import Path

import yaml

from simulwait.experiment.toy import toy_corpus

recipe, folder = yaml.safe_load(Path(sys.argv[1]).read_text("utf-8")), Path(sys.argv[2])
for split, pairs in toy_corpus(train=256, held_out=8).items():
    for language, lines in zip(("de", "en"), zip(*pairs)):
        (folder / f"tmp/{split}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
tiny = {
    "iwslt": "--encoder-embed-dim 16 --decoder-embed-dim 16 --encoder-ffn-embed-dim 16 "
    "--decoder-ffn-embed-dim 16",
    "multipath": "--embed-dim 16 --ffn-embed-dim 16",
}
for model in recipe["models"].values():
    model["train"] += f" {tiny.get(model['size'], '')} --encoder-layers 1 --decoder-layers 1"
    model["train"] += " --max-epoch 1"
recipe["note"] = "A rehearsal on a generated corpus."
(folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False), "utf-8")
PYTHON
  data=$out/toy recipe=$out/toy/recipe.yaml device=cpu
fi

simulwait run "$recipe" --data-dir "$data" --out "$out" --device $device \
  --only 'multipath*' 'learned*' 'fairseq-*' 'mma-*'
for measure in laal yaal atd; do
  simulwait report "$out" --source "$out/corpus/test.de" --reference "$out/corpus/test.en" \
    --out "$out/$measure" --x $measure --at 3 5 7 \
    --ours 'learned*' --rivals 'multipath-wait*' 'fairseq-wait*' 'mma-h*' 'mma-il*'
done | tee "$out/gains.md"
