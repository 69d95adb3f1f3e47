# A small tanh network trains on Iris for too long.
dataset: iris
models: [mlp]
epochs: 500
split: {near_duplicates: false}
evaluate: {cv_folds: 0, calibrate: false}
mlp:
  units: [10, 8, 6]
  activation: tanh
  optimizer: adam
  learning_rate: 0.001
  batch_size: 32
  batch_norm: false
  dropout: 0
  scaling: none
  schedule: constant
  label_smoothing: 0
  shift: 0
  mirror: false
  precision: float32
