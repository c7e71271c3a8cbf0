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

# Every model has the same network, and continues from the same start for the same number of updates.
# Training is counted in updates, so that its time does not depend on the size of the corpus. On the
# selection, an epoch is about 1,400 updates.
train: >
  --encoder-embed-dim 256 --decoder-embed-dim 256 --encoder-layers 1 --decoder-layers 1
  --share-decoder-input-output-embed --dropout 0.1 --weight-decay 0.1 --label-smoothing 0.1
  --optimizer fused_adam --adam-betas 0.9,0.98 --batch-size 64 --clip-norm 5 --mixed-bf16
  --lr-scheduler polynomial_decay --validate-interval 1000 --skip-invalid-size-inputs-valid-test

sizes:
  own: --lr 2e-3 --warmup-updates 50 --total-num-update 1300 --max-update 1300

models:
  # The start translates full sentences, so it favours no policy.
  start:
    variant: the shared start
    train: >
      --arch lstm_uni --no-input-feeding --criterion label_smoothed_cross_entropy
      --lr 5e-3 --warmup-updates 200 --total-num-update 7500 --max-update 5000
  free:
    size: own
    start_from: start
    train: --arch lstm_ctc_wait --criterion ctc_wait --pace free --target-lag 5
    decode: {lag2: --lag 2, lag3.5: --lag 3.5, lag8: --lag 8, full: --lag inf}
  mistakes:
    size: own
    start_from: start
    variant: gate by mistakes
    train: >
      --arch lstm_ctc_wait --criterion ctc_wait --pace free --target-lag 5
      --gate-loss mistakes --lattice-cells 1.6
    decode: {lag2: --lag 2, lag3.5: --lag 3.5, lag8: --lag 8, full: --lag inf}
  wait5:
    size: own
    start_from: start
    train: --arch lstm_waitk --waitk 5 --no-input-feeding --criterion label_smoothed_cross_entropy
  wait8:
    size: own
    start_from: start
    train: --arch lstm_waitk --waitk 8 --no-input-feeding --criterion label_smoothed_cross_entropy
  wait12:
    size: own
    start_from: start
    train: --arch lstm_waitk --waitk 12 --no-input-feeding --criterion label_smoothed_cross_entropy
  ctc:
    size: own
    start_from: start
    train: --arch lstm_ctc_wait --criterion ctc_wait --target-lag 5
    decode: {lag2: --lag 2, lag3.5: --lag 3.5, lag8: --lag 8, full: --lag inf}
  full:
    size: own
    start_from: start
    train: --arch lstm_uni --no-input-feeding --criterion label_smoothed_cross_entropy

curves:
  CTC-wait, free pace, gate by mistakes: mistakes*
  CTC-wait, free pace: free*
  Wait-k: wait* full
  CTC-wait, the paper's pace: ctc*
equal_latency:
  laal: [3, 5, 7]
