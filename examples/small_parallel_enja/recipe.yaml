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

# A rate that falls to zero makes the most of few epochs.
train: >
  --batch-size 64 --clip-norm 5 --mixed-bf16
  --optimizer fused_adam --adam-betas 0.9,0.98 --lr-scheduler polynomial_decay

sizes:
  ours: --dropout 0.15 --weight-decay 0.1

models:
  # The start that all systems share. Its translator learns every source prefix. The teacher is the
  # shipped model, which was trained on the same pairs; its path is relative to the checkout.
  paper-start:
    size: ours
    variant: the shared start
    distill_from: user_dir/simulwait/shipped
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --target-latency 4 --label-smoothing 0.1
      --batch-size 128 --lattice-cells 0.25 --lr 3e-3 --warmup-updates 100
      --total-num-update 4692 --max-epoch 6 --validate-interval 6
    decode: {full: --lag inf}
  # Each system is then tuned for BLEU under its own policy, in the same way. Tuning makes the
  # translations too long, and the average with the start mends that.
  paper-wait3:
    size: ours
    distill_from: user_dir/simulwait/shipped
    start_from: paper-start
    average_with: paper-start
    train: >
      --arch lstm_waitk --waitk 3 --no-input-feeding
      --criterion risk --batch-size 48 --lr 3e-4 --warmup-updates 20
      --total-num-update 350 --max-update 350
  paper-wait5:
    size: ours
    distill_from: user_dir/simulwait/shipped
    start_from: paper-start
    average_with: paper-start
    train: >
      --arch lstm_waitk --waitk 5 --no-input-feeding
      --criterion risk --batch-size 48 --lr 3e-4 --warmup-updates 20
      --total-num-update 350 --max-update 350
  paper-ctc:
    size: ours
    distill_from: user_dir/simulwait/shipped
    start_from: paper-start
    average_with: paper-start
    train: >
      --arch lstm_ctc_wait
      --criterion risk --batch-size 48 --lr 3e-4 --warmup-updates 20
      --total-num-update 350 --max-update 350
    decode: {lag1: --lag 1, lag3.75: --lag 3.75, lag5: --lag 5}
  # The paper's model and loss. It has the shared start too, and training controls its latency.
  paper-rollout:
    size: ours
    distill_from: user_dir/simulwait/shipped
    start_from: paper-start
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait_rollout --target-latency 4.2
      --lr 1e-3 --warmup-updates 50 --total-num-update 1000 --max-update 1000

compare:
  - [paper-ctc, paper-wait3]
  - [paper-ctc, paper-wait5]
  - [paper-ctc, paper-rollout]

published:
  - {system: full, bleu: 34.53, ribes: 84.03, latency_mean: 9.75, latency_sd: 2.69}
  - {system: waitk, setting: 3, bleu: 31.06, ribes: 82.46, latency_mean: 3}
  - {system: waitk, setting: 5, bleu: 33.29, ribes: 83.45, latency_mean: 5}
  - {system: ctc_wait, setting: 0, bleu: 28.01, ribes: 81.78, latency_mean: 4.32, latency_sd: 3.14}
  - {system: ctc_wait, setting: 0.01, bleu: 30.42, ribes: 82.60, latency_mean: 4.29, latency_sd: 3.16}
  - {system: ctc_wait, setting: 0.03, bleu: 26.47, ribes: 80.51, latency_mean: 2.88, latency_sd: 2.95}
  - {system: ctc_wait, setting: 0.05, bleu: 22.60, ribes: 77.86, latency_mean: 0.80, latency_sd: 1.96}
