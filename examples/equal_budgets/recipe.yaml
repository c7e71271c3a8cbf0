title: small_parallel_enja, against fairseq's baselines at equal budgets
note: >
  Yusuke Oda's extract of the Tanaka Corpus (Yasuhito Tanaka, Jim Breen and the Tatoeba project,
  CC BY 2.0 FR). Every system has the same data, width and six epochs, and is decoded greedily.

corpus:
  source: en
  target: ja
  valid: dev
  download:
    https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/dev.en:
      04a2673449770657fd5e3b963cb856be3130923212b6db8ac7eaeef18f06c041
    https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/test.en:
      45edb380749ec2b49cca7618fc5a7595fc9f791180672ba466b90c873a4aa8bf
    https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/train.en:
      148b05dcd28638fe20ee84f2b1127001c80982be352007dda241fb759adadc76
    https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/dev.ja:
      cd534f56b8639dc130f86a365e5ec0aa70042000bdd740a622fbbf8b6be4acca
    https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/test.ja:
      d37dc460a81b064e4106c8913eb11fa300da05cf3f58a7a5bbfec7e20947ddef
    https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/train.ja:
      fc81a1434349ec98a449d7ae9cd2530057f689637684ecfed3501ea6a8a07ecc

prepare: --vocab-size 4000 --subwords bpe --mark-word-ends
tokenize: none

# A system is trained for five epochs, and each of its latencies for one more. An epoch is 391 updates.
train: >
  --batch-size 128 --clip-norm 5 --mixed-bf16 --weight-decay 0.1 --dropout 0.1
  --optimizer fused_adam --adam-betas 0.9,0.98 --lr-scheduler polynomial_decay

sizes:
  ours: --arch transformer_multipath --encoder-layers 2 --decoder-layers 1 --lr 2e-3
  lstm: >
    --arch lstm_ctc_wait --encoder-embed-dim 328 --decoder-embed-dim 328 --encoder-layers 1
    --decoder-layers 1 --share-decoder-input-output-embed --lr 5e-3
  # By itself, this is a baseline's last epoch.
  fairseq: >
    --arch transformer_monotonic --share-decoder-input-output-embed
    --encoder-embed-dim 256 --encoder-ffn-embed-dim 512 --encoder-layers 2 --decoder-layers 2
    --encoder-attention-heads 4 --decoder-attention-heads 4
    --encoder-normalize-before --decoder-normalize-before
    --criterion latency_augmented_label_smoothed_cross_entropy --label-smoothing 0.1
    --lr 8e-4 --warmup-updates 30 --total-num-update 391 --max-epoch 1

models:
  multipath:
    size: ours
    train: >
      --criterion label_smoothed_cross_entropy --label-smoothing 0.1
      --warmup-updates 300 --total-num-update 1955 --max-epoch 5
    decode:
      wait1: --waitk 1
      wait2: --waitk 2
      wait3: --waitk 3
      wait5: --waitk 5
      confidence0.2: --confidence 0.2
      confidence0.35: --confidence 0.35
      confidence0.5: --confidence 0.5
  # In this epoch the translator is frozen.
  learned:
    size: ours
    start_from: multipath
    train: >
      --criterion lattice --felt-share 0.8 --surplus-share 0 --write-cost surprise
      --batch-size 64 --total-num-update 782 --max-epoch 1
    decode: {lag1.5: --lag 1.5, lag2: --lag 2, lag4: --lag 4, lag5: --lag 5}
  steady:
    size: ours
    variant: for ATD
    start_from: multipath
    train: >
      --criterion lattice --felt-share 0.6 --surplus-share 1 --write-cost surprise
      --batch-size 64 --total-num-update 782 --max-epoch 1
    decode: {lag2: --lag 2, lag2.5: --lag 2.5, lag4: --lag 4, lag5: --lag 5}

  # CTC-wait learns to translate and to wait together, in all six epochs.
  ctc-transformer:
    size: ours
    train: >
      --arch transformer_ctc_wait --criterion ctc_wait --target-lag 3 --label-smoothing 0.1
      --warmup-updates 300 --total-num-update 2346 --max-epoch 6 --validate-interval 6
    decode: {lag2: --lag 2, lag4: --lag 4}
  ctc-lstm:
    size: lstm
    train: >
      --criterion ctc_wait --target-lag 3 --label-smoothing 0.1
      --warmup-updates 100 --total-num-update 2346 --max-epoch 6 --validate-interval 6
    decode: {lag2: --lag 2, lag4: --lag 4}

  start-wait:
    size: fairseq
    variant: 5 epochs
    train: >
      --simul-type waitk --waitk-lagging 3
      --lr 2e-3 --warmup-updates 300 --total-num-update 2346 --max-epoch 5
  fairseq-wait1:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 1
  fairseq-wait3:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 3
  fairseq-wait5:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 5

  # docs/baselines.md says why the last epochs have more noise.
  start-mma-il:
    size: fairseq
    variant: 5 epochs
    train: >
      --simul-type infinite_lookback --latency-avg-weight 0.3
      --lr 2e-3 --warmup-updates 300 --total-num-update 2346 --max-epoch 5
  fairseq-mma-il-0.6:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 0.6 --noise-var 4
  fairseq-mma-il-1.2:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 1.2 --noise-var 4
  fairseq-mma-il-1.7:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 1.7 --noise-var 4
  fairseq-mma-il-2.4:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 2.4 --noise-var 4

  start-mma-h:
    size: fairseq
    variant: 5 epochs
    train: >
      --simul-type hard_aligned --latency-avg-weight 0.3
      --lr 2e-3 --warmup-updates 300 --total-num-update 2346 --max-epoch 5
  fairseq-mma-h-0.6:
    size: fairseq
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 0.6 --noise-var 4
  fairseq-mma-h-1.2:
    size: fairseq
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 1.2 --noise-var 4
  fairseq-mma-h-1.7:
    size: fairseq
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 1.7 --noise-var 4
  fairseq-mma-h-2.4:
    size: fairseq
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 2.4 --noise-var 4
