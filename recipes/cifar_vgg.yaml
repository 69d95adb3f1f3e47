# The textbook VGG-style network on CIFAR-10. Hours on a laptop: try -S epochs=5.
dataset: cifar10
models: [cnn]
epochs: 100
split: {near_duplicates: false}
evaluate: {cv_folds: 0, calibrate: false}
cnn:
  architecture: vgg
  filters: [32, 64, 128]
  scaling: unit
  optimizer: sgd
  learning_rate: 0.001
  momentum: 0.9
  batch_size: 64
  dropout: 0
  schedule: constant
  label_smoothing: 0
  shift: 0
  mirror: false
  precision: float32
