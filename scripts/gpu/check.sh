#!/usr/bin/env bash
# Trains the paper's three systems briefly, and then runs the GPU tests and the benchmark. It needs
# no network, and ends within ten minutes. Each step leaves its output as soon as it has finished.
#   usage: check.sh PACK CORPUS [FLAGS OF benchmark.py]
#   PACK    the folder that pack.sh made
#   CORPUS  a folder with small_parallel_enja
#   PYTHON  the host's Python, with its torch (default: python3); its packages are left as they are
#   RESULTS the folder for those outputs (default: runs/gpu-check)
#   SIZE    size flags of fairseq-train (default: the paper's size)
#   LIMIT   the seconds that all may take (default: 590)
#   DEVICE  cpu rehearses the script without a GPU (default: cuda)
set -euo pipefail
pack=$(realpath "${1:?usage: check.sh PACK CORPUS}")
corpus=$(realpath "${2:?usage: check.sh PACK CORPUS}")
shift 2
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
host=${PYTHON:-python3} device=${DEVICE:-cuda} venv=runs/gpu-venv work=runs/gpu-work
results=${RESULTS:-runs/gpu-check} size=${SIZE:-} limit=${LIMIT:-590}
export PYTHONUNBUFFERED=1

# Without this, the tests would skip and the check would pass.
"$host" -c 'import sys, torch; torch.zeros(1, device=sys.argv[1])' "$device"

if [[ ! -x $venv/bin/simulwait ]]; then
  "$host" -m venv --clear --without-pip $venv
  # The host's Python may itself be in a venv, whose packages --system-site-packages would miss.
  "$host" -c 'import site; print(*site.getsitepackages(), sep="\n")' \
    >"$($venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/host.pth"
  pip=("$pack"/pip-*.whl)  # pip runs from inside its wheel
  install() { $venv/bin/python "${pip[0]}/pip" install --quiet --no-index --no-deps "$@"; }
  install --no-compile --ignore-installed "$pack"/*.whl
  install --no-build-isolation --editable .
fi
export PATH="$PWD/$venv/bin:$PATH"

if [[ $device == cuda ]]; then
  chosen=(-m gpu -n 8) rounds=200 place=(--distributed-world-size 1)
else
  chosen=(-k cpu) rounds=20 place=(--cpu)
fi
rm -rf $work
mkdir -p "$results" $work
status=0

# step NAME SECONDS COMMAND...: appends the command's output to RESULTS/NAME.txt, and its outcome to
# RESULTS/summary.txt. A failure does not stop the later steps.
step() {
  local name=$1 seconds=$(($2 < limit - SECONDS ? $2 : limit - SECONDS)) outcome=passed
  if ((seconds < 5)); then
    outcome='not run, for lack of time' status=1
  elif ! timeout "$seconds" "${@:3}" 2>&1 | tee -a "$results/$name.txt"; then
    outcome=FAILED status=1
  fi
  echo "$name, ${3##*/} ${4:-}: $outcome" | tee -a "$results/summary.txt"
}

step systems 90 simulwait prepare -s en -t ja --train "$corpus/train" --valid "$corpus/dev" \
  --out $work/data
for system in 'lstm_ctc_wait --criterion ctc_wait' 'lstm_waitk --waitk 3' lstm_uni; do
  folder=$work/${system%% *}
  # shellcheck disable=SC2086
  step systems 120 fairseq-train --arch=$system $work/data --user-dir user_dir \
    --task simul_translation --optimizer fused_adam --lr 2e-3 --batch-size 64 --clip-norm 5 \
    --max-update $((2 * rounds)) --no-epoch-checkpoints --log-format simple --num-workers 0 \
    --save-dir "$folder" "${place[@]}" $size
  step systems 60 simulwait translate --model "$folder/checkpoint_best.pt" --device "$device" \
    --input "$corpus/test.en" --no-split --format jsonl --output "$folder/log"
  step systems 30 simulwait score --log "$folder/log" --reference "$corpus/test.ja" --tokenize none
done

step tests 150 python -m pytest -q "${chosen[@]}" tests/models/test_{devices,kernels}.py \
  tests/training/test_risk.py
for part in training decoding; do
  step benchmark 200 python scripts/benchmark.py --data-dir "$corpus" --device "$device" \
    --rounds $rounds --only $part --size="$size" --model $work/lstm_waitk/checkpoint_best.pt "$@"
done
if python -c 'import ctranslate2, transformers, wordfreq' 2>/dev/null; then
  step pretrained 150 python -m pytest -q "${chosen[@]}" tests/models/test_pretrained.py \
    tests/training/test_waiting.py
else
  echo "Pretrained models are not checked: the host lacks ctranslate2, transformers or wordfreq." >&2
fi
if python -c 'import faster_whisper, transformers, jiwer' 2>/dev/null; then
  step speech 100 python -m pytest -q "${chosen[@]}" tests/speech/test_whisper_engines.py
fi
exit $status
