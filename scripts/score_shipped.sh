#!/usr/bin/env bash
# Scores the shipped model on small_parallel_enja's test set, and on its sources that train lacks.
#   usage: score_shipped.sh CORPUS [LAG...]
set -euo pipefail
corpus=${1:?usage: score_shipped.sh CORPUS [LAG...]}
shift
(($#)) || set -- 1.5 2 3 4 5 inf
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for side in en ja; do
  cp "$corpus/test.$side" "$work/all.$side"
  paste "$corpus/test.en" "$corpus/test.$side" |
    awk -F '\t' 'NR == FNR { seen[$0]; next } !($1 in seen) { print $2 }' "$corpus/train.en" - \
      >"$work/unseen.$side"
done
for lag; do
  for part in all unseen; do
    printf '\n--lag %s, %s sources\n' "$lag" $part
    simulwait translate --input "$work/$part.en" --lag "$lag" --no-split --format jsonl --output "$work/log"
    simulwait score --log "$work/log" --reference "$work/$part.ja" --tokenize none
  done
done
