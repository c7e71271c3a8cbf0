title: ASPEC, English to Japanese
note: >
  The Asian Scientific Paper Excerpt Corpus, which needs a signed licence. This recipe has not been
  run on the real corpus. The published figures are Table 3 of Chousa, Sudoh and Nakamura (2019),
  who segmented with KyTea, and not with MeCab as here.

# --data-dir is the folder that holds ASPEC-JE.
corpus:
  source: en
  target: ja
  layout: aspec
  train: ASPEC-JE/train/train-1.txt
  valid: ASPEC-JE/dev/dev.txt
  test: ASPEC-JE/test/test.txt

prepare: --vocab-size 8000
tokenize: ja-mecab

train: >
  --optimizer fused_adam --lr 1e-3 --lr-scheduler decay_on_rise --batch-size 64 --clip-norm 5
  --mixed-bf16

sizes:
  paper: --max-epoch 15  # the architectures' defaults are the paper's; this needs a GPU

models:
  full:
    size: paper
    train: --arch lstm_uni
    decode: {beam5: --beam 5}
  wait5: {size: paper, train: --arch lstm_waitk --waitk 5}
  wait7: {size: paper, train: --arch lstm_waitk --waitk 7}
  ctc-10: {size: paper, train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 10}
  ctc-17: {size: paper, train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 17.13}
  ctc-23: {size: paper, train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 23.03}

compare:
  - [ctc-10, wait7]

published:
  - {system: full, bleu: 32.22, ribes: 80.17, latency_mean: 29.81, latency_sd: 14.30}
  - {system: waitk, setting: 5, bleu: 21.53, ribes: 71.40, latency_mean: 5}
  - {system: waitk, setting: 7, bleu: 23.20, ribes: 73.21, latency_mean: 7}
  - {system: ctc_wait, setting: 0.03, bleu: 24.86, ribes: 72.59, latency_mean: 23.03, latency_sd: 14.08}
  - {system: ctc_wait, setting: 0.05, bleu: 22.45, ribes: 70.60, latency_mean: 21.96, latency_sd: 13.88}
  - {system: ctc_wait, setting: 0.1, bleu: 23.66, ribes: 72.27, latency_mean: 17.13, latency_sd: 12.69}
