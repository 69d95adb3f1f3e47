# A wide MLP on a balanced sample of Sign MNIST's raw pixels.
dataset: sign_mnist
models: [mlp]
epochs: 13
split: {validation: 0, near_duplicates: false}
subsample: {train_per_class: 385, test_per_class: 100}
evaluate: {cv_folds: 0, calibrate: false}
mlp:
  units: [900, 600]
  optimizer: adam
  learning_rate: 0.001
  batch_size: 60
  batch_norm: false
  dropout: 0
  scaling: none
  schedule: constant
  label_smoothing: 0
  shift: 0
  mirror: false
  precision: float32
