# A second hidden layer fits CIFAR-10's training rows better, and no others.
dataset: cifar10
models: [mlp]
epochs: 2000
split: {near_duplicates: false}
evaluate: {cv_folds: 0, calibrate: false}
mlp:
  units: [30, 15]
  scaling: unit
  optimizer: sgd
  learning_rate: 0.05
  momentum: 0
  batch_size: 1024
  batch_norm: false
  dropout: 0
  schedule: constant
  label_smoothing: 0
  shift: 0
  mirror: false
  precision: float32
