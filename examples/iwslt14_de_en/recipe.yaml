title: IWSLT 2014, German to English
note: >
  TED talks, tokenised and lower-cased by fairseq's prepare-iwslt14.sh. Every Transformer has about
  40M parameters and the same 40 epochs. This recipe needs a GPU, and has not been run in full.

# --data-dir is the script's iwslt14.tokenized.de-en. Its tmp/ has the text before BPE, which is
# what a live system reads and what latency is counted in.
corpus: {source: de, target: en, train: tmp/train, valid: tmp/valid, test: tmp/test}

prepare: --vocab-size 8000 --max-length 175 --subwords bpe --mark-word-ends
tokenize: none

train: --optimizer fused_adam --adam-betas 0.9,0.98 --max-tokens 4096 --mixed-bf16 --max-epoch 40

sizes:
  paper: --lr 1e-3 --lr-scheduler decay_on_rise --clip-norm 5
  iwslt: >
    --arch transformer_monotonic_iwslt_de_en --share-decoder-input-output-embed
    --criterion latency_augmented_label_smoothed_cross_entropy --label-smoothing 0.1 --noise-var 4
    --dropout 0.3 --weight-decay 1e-4 --lr 5e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000
  multipath: >
    --arch transformer_multipath --embed-dim 512 --ffn-embed-dim 1024
    --encoder-layers 6 --decoder-layers 5 --joint-layers 4
    --dropout 0.3 --weight-decay 1e-4 --lr 5e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000

models:
  multipath:
    size: multipath
    train: --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --max-epoch 39
    decode: {wait1: --waitk 1, wait3: --waitk 3, wait7: --waitk 7}
  learned:
    size: multipath
    start_from: multipath
    train: --criterion lattice --max-tokens 1024 --lr 2e-3 --warmup-updates 100 --max-epoch 1
    decode: {lag2: --lag 2, lag5: --lag 5, lag7: --lag 7}
  fairseq-wait1: {size: iwslt, train: --simul-type waitk --waitk-lagging 1}
  fairseq-wait3: {size: iwslt, train: --simul-type waitk --waitk-lagging 3}
  fairseq-wait7: {size: iwslt, train: --simul-type waitk --waitk-lagging 7}
  mma-h-0.1: {size: iwslt, train: --simul-type hard_aligned --latency-var-weight 0.1}
  mma-h-0.4: {size: iwslt, train: --simul-type hard_aligned --latency-var-weight 0.4}
  mma-h-both:
    size: iwslt
    train: --simul-type hard_aligned --latency-var-weight 0.1 --latency-avg-weight 0.3
  mma-il-0.1: {size: iwslt, train: --simul-type infinite_lookback --latency-avg-weight 0.1}
  mma-il-0.3: {size: iwslt, train: --simul-type infinite_lookback --latency-avg-weight 0.3}
  mma-il-1: {size: iwslt, train: --simul-type infinite_lookback --latency-avg-weight 1}
  full:
    size: paper
    train: --arch lstm_uni
    decode: {beam5: --beam 5}
  wait3: {size: paper, train: --arch lstm_waitk --waitk 3}
  wait7: {size: paper, train: --arch lstm_waitk --waitk 7}
  ctc-7: {size: paper, train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 7}
  ctc-3: {size: paper, train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 3}

compare:
  - [learned, fairseq-wait3]
  - [learned, mma-il-0.3]
  - [ctc-3, wait3]
