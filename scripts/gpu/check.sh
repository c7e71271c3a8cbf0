#!/usr/bin/env bash
# Runs the GPU tests and the benchmark on a host without a network, within ten minutes.
#   usage: check.sh PACK CORPUS [FLAGS OF benchmark.py]
#   PACK    the folder that pack.sh made
#   CORPUS  a folder with small_parallel_enja
#   PYTHON  the host's Python, with its torch (default: python3); its packages are left as they are
#   DEVICE  cpu rehearses the script without a GPU (default: cuda)
set -euo pipefail
pack=$(realpath "${1:?usage: check.sh PACK CORPUS}")
corpus=$(realpath "${2:?usage: check.sh PACK CORPUS}")
shift 2
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
host=${PYTHON:-python3} device=${DEVICE:-cuda} venv=runs/gpu-venv
export PYTHONUNBUFFERED=1

# Without this, the tests would skip and the check would pass.
"$host" -c 'import sys, torch; torch.zeros(1, device=sys.argv[1])' "$device"

if [[ ! -x $venv/bin/simulwait ]]; then
  "$host" -m venv --clear --without-pip $venv
  pip=("$pack"/pip-*.whl)  # pip runs from inside its wheel
  install() { $venv/bin/python "${pip[0]}/pip" install --quiet --no-index --no-deps "$@"; }
  install --no-compile "$pack"/*.whl
  install --no-build-isolation --editable .
  # The host's Python may itself be in a venv, whose packages --system-site-packages would miss.
  "$host" -c 'import site; print(*site.getsitepackages(), sep="\n")' \
    >"$($venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/host.pth"
fi
export PATH="$PWD/$venv/bin:$PATH"

if [[ $device == cuda ]]; then chosen=(-m gpu -n 8) rounds=200; else chosen=(-k cpu) rounds=20; fi
status=0
tests=(tests/models/test_{devices,kernels}.py tests/training/test_risk.py)
if python -c 'import ctranslate2, transformers, wordfreq' 2>/dev/null; then
  tests+=(tests/models/test_pretrained.py tests/training/test_waiting.py)
else
  echo "Pretrained models are not checked: the host lacks ctranslate2, transformers or wordfreq." >&2
fi
if python -c 'import faster_whisper, transformers, jiwer' 2>/dev/null; then
  tests+=(tests/speech/test_whisper_engines.py)
fi
timeout 260 python -m pytest -q "${chosen[@]}" "${tests[@]}" || status=1
timeout $((590 - SECONDS)) python scripts/benchmark.py --data-dir "$corpus" --device "$device" \
  --rounds $rounds --only training epoch decoding "$@" || status=1
exit $status
