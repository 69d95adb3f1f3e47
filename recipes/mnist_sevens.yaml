# Sevens against the rest of MNIST: folds, precision, recall and a threshold.
dataset: mnist
models: [sgd, random_forest]
seed: 42
split: {validation: 0, near_duplicates: false}
encode: {positive_class: 7}
evaluate: {cv_folds: 3, cv_shuffle: false, calibrate: false, target_precision: 0.9}
random_forest: {n_estimators: 100}
sgd:
  loss: hinge
  alpha: 0.0001
  max_iter: 1000
  tol: 0.001
  learning_rate: optimal
  average: false
  scaling: none
  dtype: float64
