#!/usr/bin/env bash
# Packs, as wheels, what a GPU host with the usual scientific Python lacks. See docs/performance.md.
#   usage: pack.sh FOLDER [MORE PACKAGES]
#   PYTHON  a Python of the host's version, on the host's kind of CPU (default: python3.12)
set -euo pipefail
folder=${1:?usage: pack.sh FOLDER [MORE PACKAGES]}
shift
builder=$(mktemp -d)
trap 'rm -rf "$builder"' EXIT

"${PYTHON:-python3.12}" -m venv "$builder"
pip() { "$builder/bin/python" -m pip --quiet --disable-pip-version-check "$@"; }
pip install 'pip<24.1'  # Later ones refuse omegaconf's metadata.
# Debugging symbols would be most of fairseq's wheel. Nothing for speech or ONNX is packed.
CFLAGS=-g0 CXXFLAGS=-g0 pip wheel --no-cache-dir --no-deps --wheel-dir "$folder" 'pip<24.1' \
  fairseq==0.12.2 hydra-core==1.0.7 omegaconf==2.0.6 antlr4-python3-runtime==4.8 bitarray \
  simuleval==1.1.4 textgrid tornado babel sentencex subword-nmt text2num \
  safetensors chardet websockets "$@"
du -sh "$folder"
