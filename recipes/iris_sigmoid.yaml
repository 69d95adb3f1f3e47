# Five sigmoid units learn all of Iris by squared error.
dataset: iris
models: [mlp]
epochs: 100
split: {test: 0, validation: 0, near_duplicates: false}
evaluate: {cv_folds: 0, calibrate: false}
mlp:
  units: [5]
  activation: sigmoid
  loss: squared_error
  optimizer: sgd
  learning_rate: 0.2  # the original gives none
  momentum: 0
  batch_size: 15
  batch_norm: false
  dropout: 0
  scaling: none
  schedule: constant
  label_smoothing: 0
  shift: 0
  mirror: false
  precision: float32
