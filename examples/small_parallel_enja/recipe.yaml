title: small_parallel_enja, English to Japanese
note: >
  Yusuke Oda's extract of the Tanaka Corpus (Yasuhito Tanaka, Jim Breen and the Tatoeba project,
  CC BY 2.0 FR). The published figures are Table 2 of Chousa, Sudoh and Nakamura (2019).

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

prepare: --vocab-size 4000
tokenize: none  # the Japanese is segmented already, as the paper scored it

# A rate that falls to zero makes the most of few epochs. An epoch is 782 updates.
train: >
  --batch-size 64 --clip-norm 5 --mixed-bf16
  --optimizer fused_adam --adam-betas 0.9,0.98 --lr-scheduler polynomial_decay

sizes:
  small: >
    --encoder-embed-dim 256 --decoder-embed-dim 256 --encoder-layers 1 --decoder-layers 1
    --dropout 0.15 --weight-decay 0.1 --lr 3e-3 --total-num-update 9384 --max-epoch 12
  paper: --dropout 0.25 --weight-decay 0.1
  multipath: >
    --arch transformer_multipath --batch-size 128 --weight-decay 0.1 --dropout 0.15 --lr 2e-3

models:
  small-full:
    size: small
    train: --arch lstm_uni
    decode: {beam5: --beam 5}
  small-wait3: {size: small, train: --arch lstm_waitk --waitk 3}
  small-wait5: {size: small, train: --arch lstm_waitk --waitk 5}
  small-ctc:
    size: small
    variant: 5 epochs
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 4.3
      --total-num-update 3910 --max-epoch 5 --validate-interval 5
    decode: {lag3: --lag 3, lag4: --lag 4, lag5: --lag 5, confidence0.3: --confidence 0.3}
  small-ctc-seed2:
    size: small
    variant: 5 epochs, seed 2
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 4.3 --seed 2
      --total-num-update 3910 --max-epoch 5 --validate-interval 5
  small-ctc-seed3:
    size: small
    variant: 5 epochs, seed 3
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 4.3 --seed 3
      --total-num-update 3910 --max-epoch 5 --validate-interval 5
  # Wait-k at CTC-wait's budget.
  small-wait1-brief:
    size: small
    variant: 5 epochs
    train: >
      --arch lstm_waitk --waitk 1
      --total-num-update 3910 --max-epoch 5 --validate-interval 5
  small-wait3-brief:
    size: small
    variant: 5 epochs
    train: >
      --arch lstm_waitk --waitk 3
      --total-num-update 3910 --max-epoch 5 --validate-interval 5
  # The latency is to be met at any rate.
  small-ctc-1.5:
    size: small
    variant: 2 epochs, rate 1e-3
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 1.5 --lr 1e-3
      --total-num-update 1564 --max-epoch 2 --validate-interval 2
  small-ctc-3:
    size: small
    variant: 1 epoch, rate 1e-2
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 3 --lr 1e-2
      --total-num-update 782 --max-epoch 1
  small-ctc-6:
    size: small
    variant: 1 epoch, rate 3e-3
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 6 --lr 3e-3
      --total-num-update 782 --max-epoch 1
  multipath:
    size: multipath
    prepare: &word-ends --subwords bpe --mark-word-ends
    train: >
      --criterion label_smoothed_cross_entropy --label-smoothing 0.1
      --warmup-updates 300 --total-num-update 8602 --max-epoch 22
    decode:
      wait1: --waitk 1
      wait2: --waitk 2
      wait3: --waitk 3
      wait4: --waitk 4
      wait5: --waitk 5
      catch-up2: --waitk 2 --catch-up
      catch-up3: --waitk 3 --catch-up
      catch-up4: --waitk 4 --catch-up
      catch-up5: --waitk 5 --catch-up
      confidence0.2: --confidence 0.2
      confidence0.3: --confidence 0.3
      confidence0.4: --confidence 0.4
      confidence0.6: --confidence 0.6
  learned:
    size: multipath
    prepare: *word-ends
    start_from: multipath
    train: >
      --criterion lattice --felt-share 0 --write-cost surprise
      --batch-size 64 --total-num-update 782 --max-epoch 1
    decode: {lag1.5: --lag 1.5, lag2: --lag 2, lag4: --lag 4, lag5: --lag 5}
  # The shipped model's three further steps.
  consistent:
    size: multipath
    variant: 34 epochs
    prepare: *word-ends
    start_from: multipath
    train: >
      --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --consistency 3
      --lr 1.5e-3 --warmup-updates 100 --total-num-update 4692 --max-epoch 12
  policy:
    size: multipath
    variant: 34 epochs
    prepare: *word-ends
    start_from: consistent
    train: --criterion lattice --felt-share 0.4 --batch-size 64 --total-num-update 782 --max-epoch 1
  tuned:
    size: multipath
    variant: 34 epochs, tuned for BLEU
    prepare: *word-ends
    start_from: policy
    train: >
      --criterion risk --batch-size 48 --lr 1e-4 --warmup-updates 20
      --total-num-update 300 --max-update 300
  paper-full:
    size: paper
    train: >
      --arch lstm_uni --criterion label_smoothed_cross_entropy --label-smoothing 0.1
      --lr 2e-3 --warmup-updates 100 --total-num-update 9384 --max-epoch 12
    decode: {beam5: --beam 5}
  paper-wait3-cold:
    size: paper
    variant: input feeding, not tuned
    train: >
      --arch lstm_waitk --waitk 3 --criterion label_smoothed_cross_entropy --label-smoothing 0.1
      --dropout 0.2 --lr 2e-3 --warmup-updates 100 --total-num-update 12512 --max-epoch 16
      --best-checkpoint-metric bleu --maximize-best-checkpoint-metric
  # The start that CTC-wait and wait-k share. Its translator learns every source prefix.
  paper-start:
    size: paper
    variant: the shared start
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 4 --label-smoothing 0.1
      --batch-size 128 --lattice-cells 0.25 --dropout 0.2 --lr 3e-3 --warmup-updates 100
      --total-num-update 5474 --max-epoch 14 --validate-interval 7
  # Each system is then tuned for BLEU under its own policy, in the same way. Tuning makes the
  # translations too long, and the average with the start mends that.
  paper-wait3:
    size: paper
    start_from: paper-start
    average_with: paper-start
    train: >
      --arch lstm_waitk --waitk 3 --no-input-feeding
      --criterion risk --batch-size 48 --lr 3e-4 --warmup-updates 20
      --total-num-update 700 --max-update 700
  paper-wait5:
    size: paper
    start_from: paper-start
    average_with: paper-start
    train: >
      --arch lstm_waitk --waitk 5 --no-input-feeding
      --criterion risk --batch-size 48 --lr 3e-4 --warmup-updates 20
      --total-num-update 700 --max-update 700
  paper-ctc:
    size: paper
    start_from: paper-start
    average_with: paper-start
    train: >
      --arch lstm_ctc_wait
      --criterion risk --batch-size 48 --lr 3e-4 --warmup-updates 20
      --total-num-update 700 --max-update 700
    # On the dev set, the default and --lag 3.75 are just within the paper's latencies.
    decode: {lag1: --lag 1, lag3.75: --lag 3.75, lag5: --lag 5}
  paper-rollout:
    size: paper
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait_rollout --delay-penalty 0.01
      --dropout 0.15 --lr 1e-3 --total-num-update 4692 --max-epoch 6

compare:
  - [small-ctc-lag3, small-wait1-brief]
  - [small-ctc-confidence0.3, small-wait1-brief]
  - [small-ctc-lag4, small-wait3-brief]
  - [paper-ctc, paper-wait3]
  - [paper-ctc-lag5, paper-wait5]
  - [small-full, small-wait5]
  - [learned-lag4, small-ctc-lag4]
  - [learned-lag2, multipath-wait1]
  - [learned-lag4, multipath-wait4]
  - [learned-lag2, multipath-confidence0.3]
  - [learned, multipath-confidence0.4]

published:
  - {system: full, bleu: 34.53, ribes: 84.03, latency_mean: 9.75, latency_sd: 2.69}
  - {system: waitk, setting: 3, bleu: 31.06, ribes: 82.46, latency_mean: 3}
  - {system: waitk, setting: 5, bleu: 33.29, ribes: 83.45, latency_mean: 5}
  - {system: ctc_wait, setting: 0, bleu: 28.01, ribes: 81.78, latency_mean: 4.32, latency_sd: 3.14}
  - {system: ctc_wait, setting: 0.01, bleu: 30.42, ribes: 82.60, latency_mean: 4.29, latency_sd: 3.16}
  - {system: ctc_wait, setting: 0.03, bleu: 26.47, ribes: 80.51, latency_mean: 2.88, latency_sd: 2.95}
  - {system: ctc_wait, setting: 0.05, bleu: 22.60, ribes: 77.86, latency_mean: 0.80, latency_sd: 1.96}
