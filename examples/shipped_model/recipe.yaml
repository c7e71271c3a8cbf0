title: The shipped English-Japanese model
note: >
  Yusuke Oda's extract of the Tanaka Corpus (Yasuhito Tanaka, Jim Breen and the Tatoeba project,
  CC BY 2.0 FR). These are the steps that made the shipped model, which is the last one, exported.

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

train: >
  --arch transformer_multipath --batch-size 128 --clip-norm 5 --mixed-bf16 --weight-decay 0.1
  --dropout 0.15 --optimizer fused_adam --adam-betas 0.9,0.98 --lr 2e-3 --lr-scheduler polynomial_decay

models:
  multipath:
    train: >
      --criterion label_smoothed_cross_entropy --label-smoothing 0.1
      --warmup-updates 300 --total-num-update 8602 --max-epoch 22
  consistent:
    start_from: multipath
    train: >
      --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --consistency 3
      --lr 1.5e-3 --warmup-updates 100 --total-num-update 4692 --max-epoch 12
  policy:
    start_from: consistent
    train: --criterion lattice --felt-share 0.4 --batch-size 64 --total-num-update 782 --max-epoch 1
  tuned:
    start_from: policy
    train: >
      --criterion risk --batch-size 48 --lr 1e-4 --warmup-updates 20
      --total-num-update 300 --max-update 300
