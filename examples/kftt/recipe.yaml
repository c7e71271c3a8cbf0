title: KFTT, English to Japanese
note: >
  The Kyoto Free Translation Task (Graham Neubig, 2011), from NICT's Japanese-English Bilingual
  Corpus of Wikipedia's Kyoto Articles (CC BY-SA 3.0). The models are small and briefly trained,
  and the recipe is sized for a selection of 100,000 pairs of 10 to 50 English words, so its scores
  are not comparable with published ones.

# --data-dir may hold a selection (train.en, dev.en, …) or the unpacked release.
corpus:
  source: en
  target: ja
  train: [train, kftt-data-1.0/data/orig/kyoto-train]
  valid: [dev, kftt-data-1.0/data/orig/kyoto-dev]
  test: [test, kftt-data-1.0/data/orig/kyoto-test]
  download:
    # This checksum is second-hand, and has not been checked against the file.
    https://www.phontron.com/kftt/download/kftt-data-1.0.tar.gz:
      fcfcaa670d6d59aa691b0e909c0d7c393852dd2fb1d6310fda9b3282dc6d1638

prepare: --vocab-size 8000
tokenize: ja-mecab

train: --optimizer fused_adam --batch-size 64 --clip-norm 5 --mixed-bf16

sizes:
  # A number of updates, so that the time does not depend on the size of the corpus.
  small: >
    --encoder-embed-dim 256 --decoder-embed-dim 256 --encoder-layers 1 --decoder-layers 1
    --dropout 0.1 --lr 3e-3 --adam-betas 0.9,0.98 --skip-invalid-size-inputs-valid-test
    --lr-scheduler polynomial_decay --total-num-update 5000 --max-update 5000 --max-epoch 4
  multipath: >
    --arch transformer_multipath --embed-dim 192 --ffn-embed-dim 384 --dropout 0.05
    --weight-decay 0.1 --lr 2e-3 --adam-betas 0.9,0.98 --skip-invalid-size-inputs-valid-test
    --lr-scheduler polynomial_decay

models:
  full: {size: small, train: --arch lstm_uni}
  wait7: {size: small, train: --arch lstm_waitk --waitk 7}
  ctc:
    size: small
    train: --arch lstm_ctc_wait --criterion ctc_wait --target-latency 13.15 --validate-interval 4
    decode: {lag5: --lag 5}
  multipath:
    size: multipath
    prepare: &word-ends --subwords bpe --mark-word-ends
    train: >
      --criterion label_smoothed_cross_entropy --label-smoothing 0.1
      --warmup-updates 300 --total-num-update 5400 --max-update 5400 --max-epoch 4
    decode:
      wait5: --waitk 5
      wait9: --waitk 9
      wait14: --waitk 14
      wait22: --waitk 22
      catch-up5: --waitk 5 --catch-up
      catch-up9: --waitk 9 --catch-up
      catch-up14: --waitk 14 --catch-up
      catch-up20: --waitk 20 --catch-up
  learned:
    size: multipath
    prepare: *word-ends
    start_from: multipath
    train: >
      --criterion lattice --felt-share 0 --write-cost surprise
      --batch-size 16 --total-num-update 400 --max-update 400 --max-epoch 1
    decode: {lag5: --lag 5, lag7.5: --lag 7.5, lag10: --lag 10}

compare:
  - [ctc-lag5, wait7]
  - [ctc, full]
  - [learned-lag5, multipath-wait9]
  - [learned-lag7.5, multipath-catch-up14]
