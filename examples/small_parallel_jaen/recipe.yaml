title: small_parallel_enja reversed, Japanese to English
note: >
  Yusuke Oda's extract of the Tanaka Corpus (Yasuhito Tanaka, Jim Breen and the Tatoeba project,
  CC BY 2.0 FR). Here the source is the longer side. The models are tiny and briefly trained: they
  show that CTC-wait meets its target lag, and not how well it can translate.

corpus:
  source: ja
  target: en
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
tokenize: none

train: >
  --arch lstm_ctc_wait --criterion ctc_wait --encoder-embed-dim 128 --decoder-embed-dim 128
  --encoder-layers 1 --decoder-layers 1 --dropout 0.05 --batch-size 128 --clip-norm 5 --mixed-bf16
  --optimizer fused_adam --adam-betas 0.9,0.98 --lr 1e-2 --lr-scheduler polynomial_decay
  --total-num-update 782 --max-epoch 2 --validate-interval 2

models:
  ctc-2.5: {train: --target-lag 2.5}
  ctc-4: {train: --target-lag 4}
