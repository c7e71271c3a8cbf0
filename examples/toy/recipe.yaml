title: A toy English-Japanese corpus
note: Generated from a grammar. It shows that everything works, and says nothing of real text.

corpus: {source: en, target: ja, layout: toy}
prepare: --vocab-size 400 --subwords bpe  # every word is one piece
tokenize: none

train: >
  --optimizer fused_adam --lr 5e-3 --adam-betas 0.9,0.98 --lr-scheduler decay_on_rise
  --batch-size 32 --clip-norm 5

sizes:
  tiny: >
    --encoder-embed-dim 64 --decoder-embed-dim 64 --encoder-layers 1 --decoder-layers 1
    --dropout 0.1 --max-epoch 8

models:
  ctc-wait: {size: tiny, train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 3}
  wait2: {size: tiny, train: --arch lstm_waitk --waitk 2}
  full: {size: tiny, train: --arch lstm_uni}

compare:
  - [ctc-wait, wait2]
