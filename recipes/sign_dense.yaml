# A wide MLP on Sign MNIST, with a validation set that leaks.
dataset: sign_mnist
models: [mlp]
epochs: 15
split: {validation: 0.2, near_duplicates: false}
evaluate: {cv_folds: 0, calibrate: false}
mlp:
  units: [900, 700]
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
