title: small_parallel_enja, against fairseq's baselines at equal budgets
note: >
  Yusuke Oda's extract of the Tanaka Corpus (Yasuhito Tanaka, Jim Breen and the Tatoeba project,
  CC BY 2.0 FR). The test set is 3,000 training pairs whose sources occur nowhere else. Every
  translator has the other 47,000, about the same size and 2,208 updates, and is decoded greedily.

corpus:
  source: en
  target: ja
  valid: dev
  hold_out: 3000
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

seeds: [1, 2, 3]

# An epoch is 368 updates, and every translator has six.
train: >
  --batch-size 128 --clip-norm 5 --mixed-bf16 --weight-decay 0.1 --dropout 0.1
  --optimizer fused_adam --adam-betas 0.9,0.98 --lr-scheduler polynomial_decay

sizes:
  ours: >
    --encoder-layers 2 --decoder-layers 1 --label-smoothing 0.1
    --lr 2e-3 --warmup-updates 300 --total-num-update 2208 --max-epoch 6 --validate-interval 6
  lstm: >
    --encoder-embed-dim 328 --decoder-embed-dim 328 --encoder-layers 1 --decoder-layers 1
    --share-decoder-input-output-embed --label-smoothing 0.1
    --lr 5e-3 --warmup-updates 100 --total-num-update 2208 --max-epoch 6 --validate-interval 6
  policy: >
    --arch transformer_multipath --encoder-layers 2 --decoder-layers 1
    --lr 2e-3 --total-num-update 368 --max-epoch 1
  # A baseline has five epochs at one setting, and then this sixth for each of its latencies.
  fairseq: >
    --arch transformer_monotonic --share-decoder-input-output-embed
    --encoder-embed-dim 256 --encoder-ffn-embed-dim 512 --encoder-layers 2 --decoder-layers 2
    --encoder-attention-heads 4 --decoder-attention-heads 4
    --encoder-normalize-before --decoder-normalize-before
    --criterion latency_augmented_label_smoothed_cross_entropy --label-smoothing 0.1
    --lr 8e-4 --warmup-updates 30 --total-num-update 368 --max-epoch 1

models:
  # CTC-wait learns to translate and to wait together, and one model serves all its lags.
  ctc-free:
    size: ours
    train: --arch transformer_ctc_wait --criterion ctc_wait --pace free --target-lag 3
    decode: {lag1: --lag 1, lag2: --lag 2, lag4: --lag 4, lag5: --lag 5, full: --lag inf}
  mistakes:
    size: ours
    seeds: [1]
    variant: gate by mistakes
    train: >
      --arch transformer_ctc_wait --criterion ctc_wait --pace free --target-lag 3
      --gate-loss mistakes --lattice-cells 1.6
    decode: {lag1: --lag 1, lag2: --lag 2, lag4: --lag 4, lag5: --lag 5, full: --lag inf}
  ctc-transformer:
    size: ours
    seeds: [1]
    train: --arch transformer_ctc_wait --criterion ctc_wait --target-lag 3
    decode: {lag2: --lag 2, lag4: --lag 4, lag5: --lag 5, full: --lag inf}
  ctc-lstm:
    size: lstm
    seeds: [1]
    train: --arch lstm_ctc_wait --criterion ctc_wait --target-lag 3
    decode: {lag2: --lag 2, lag4: --lag 4, lag5: --lag 5, full: --lag inf}

  multipath:
    size: ours
    seeds: [1]
    train: --arch transformer_multipath --criterion label_smoothed_cross_entropy
    decode:
      wait1: --waitk 1
      wait2: --waitk 2
      wait3: --waitk 3
      wait5: --waitk 5
      confidence0.2: --confidence 0.2
      confidence0.35: --confidence 0.35
      confidence0.5: --confidence 0.5
  # This epoch trains only the policy, and the translator is frozen.
  learned:
    size: policy
    seeds: [1]
    start_from: multipath
    train: --criterion lattice
    decode: {lag2: --lag 2, lag4: --lag 4, lag5: --lag 5}

  start-wait:
    size: fairseq
    variant: 5 epochs
    train: >
      --simul-type waitk --waitk-lagging 3
      --lr 2e-3 --warmup-updates 300 --total-num-update 2208 --max-epoch 5
  fairseq-wait1:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 1
  fairseq-wait2:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 2
  fairseq-wait3:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 3
  fairseq-wait4:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 4
  fairseq-wait5:
    size: fairseq
    start_from: start-wait
    train: --simul-type waitk --waitk-lagging 5
  # With a k above every source's length, fairseq's network translates full sentences.
  fairseq-full:
    size: fairseq
    seeds: [1]
    train: >
      --simul-type waitk --waitk-lagging 1000
      --lr 2e-3 --warmup-updates 300 --total-num-update 2208 --max-epoch 6

  # docs/fairseq.md says why the last epochs have more noise.
  start-mma-il:
    size: fairseq
    variant: 5 epochs
    train: >
      --simul-type infinite_lookback --latency-avg-weight 0.3
      --lr 2e-3 --warmup-updates 300 --total-num-update 2208 --max-epoch 5
  fairseq-mma-il-0.9:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 0.9 --noise-var 4
  fairseq-mma-il-1.2:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 1.2 --noise-var 4
  fairseq-mma-il-1.4:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 1.4 --noise-var 4
  fairseq-mma-il-1.8:
    size: fairseq
    start_from: start-mma-il
    train: --simul-type infinite_lookback --latency-avg-weight 1.8 --noise-var 4

  start-mma-h:
    size: fairseq
    seeds: [1]
    variant: 5 epochs
    train: >
      --simul-type hard_aligned --latency-avg-weight 0.3
      --lr 2e-3 --warmup-updates 300 --total-num-update 2208 --max-epoch 5
  fairseq-mma-h-0.6:
    size: fairseq
    seeds: [1]
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 0.6 --noise-var 4
  fairseq-mma-h-1.2:
    size: fairseq
    seeds: [1]
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 1.2 --noise-var 4
  fairseq-mma-h-1.7:
    size: fairseq
    seeds: [1]
    start_from: start-mma-h
    train: --simul-type hard_aligned --latency-avg-weight 1.7 --noise-var 4

# The first curve is tested against each of the others.
curves:
  CTC-wait, free pace: ctc-free*
  fairseq wait-k: fairseq-wait* fairseq-full
  fairseq MMA-IL: fairseq-mma-il* fairseq-full
  fairseq MMA-H: fairseq-mma-h* fairseq-full
  CTC-wait, free pace, gate by mistakes: mistakes*
  CTC-wait, the paper's pace: ctc-transformer*
  CTC-wait, the paper's pace and LSTM: ctc-lstm*
  Multipath, learned policy: learned* multipath
  Multipath, wait-k: multipath-wait* multipath
  Multipath, confidence: multipath-confidence* multipath
equal_latency:
  laal: [2, 3, 4]
  atd: [3, 4, 5.5, 6]
