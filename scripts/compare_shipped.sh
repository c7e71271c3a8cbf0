#!/usr/bin/env bash
# Compares the shipped model's learned policy with fixed rules on the same weights, all greedy
# and without the checks.
#   usage: compare_shipped.sh CORPUS OUT [SPLIT [MODEL]]
#   CORPUS  the folder of small_parallel_enja; SPLIT is test by default
set -euo pipefail
usage='usage: compare_shipped.sh CORPUS OUT [SPLIT [MODEL]]'
corpus=${1:?$usage} out=${2:?$usage} split=${3:-test} model=${4:-}

mkdir -p "$out/corpus"
for side in en ja; do cp "$corpus/$split.$side" "$out/corpus/test.$side"; done
rows=()
row() {
  mkdir -p "$out/rows/$1"
  rows+=(--each "$(printf %q "$out/rows/$1/instances.log") ${*:2} --beam 1 --no-checks")
}
for lag in 1.5 2 2.5 3 4 5; do row learned$lag --lag $lag; done
for k in 1 2 3 4 5; do row wait$k --waitk $k; done
for k in 2 3 4 5; do row catch-up$k --waitk $k --catch-up; done
for p in 0.1 0.2 0.3 0.4 0.6; do row confidence$p --confidence $p; done
simulwait sweep ${model:+--model "$model"} --input "$out/corpus/test.en" --work "$out/work" "${rows[@]}"
for place in 'laal --at 2 3 4' 'yaal --at 2 3 4' 'atd --at 3 4 5'; do
  # shellcheck disable=SC2086
  simulwait report "$out"/rows/* --source "$out/corpus/test.en" --reference "$out/corpus/test.ja" \
    --tokenize none --against learned3 --out "$out/${place%% *}" --x $place \
    --ours 'learned*' --rivals 'wait*' 'catch-up*' 'confidence*'
done
