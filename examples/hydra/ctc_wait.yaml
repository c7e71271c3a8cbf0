# @package _group_
# A tiny CTC-wait model for fairseq-hydra-train. See docs/fairseq.md.

common:
  user_dir: ???
task:
  _name: simul_translation
  data: ???
model:
  _name: lstm_ctc_wait
  encoder_embed_dim: 64
  decoder_embed_dim: 64
  encoder_layers: 1
  decoder_layers: 1
criterion:
  _name: ctc_wait
  pace: free
  target_lag: 3
optimizer:
  _name: fused_adam
lr_scheduler:
  _name: decay_on_rise
optimization:
  lr: [0.01]
  clip_norm: 5
  max_epoch: 1
dataset:
  batch_size: 32
