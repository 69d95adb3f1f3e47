version: 1
credit: Sign Language MNIST, Kaggle datamunge/sign-language-mnist, CC0
source:
  format: pixel_csv
  train: [sign_mnist_train.csv]
  test: [sign_mnist_test.csv]
  label: label
  urls:
    - https://raw.githubusercontent.com/a-milenkin/ml_instruments/c31c35e7fb7acf8cb560834ca6f43ce9a77d0783/data/
    - https://raw.githubusercontent.com/16snathan/18794-final-project/1143857e16004ead4ee57a3e50b80b09ee39caa8/
  sha256:
    sign_mnist_test.csv: 0e9d67bae23e67f40728e0b63bf15ad4bd5175947b8a9fac5dd9f17ce133c47b
    sign_mnist_train.csv: 4c2897f19fab2b0ae2a7e4fa82e969043315d9f3a1a9cc0948b576bf1189a7e5
# J (9) and Z (25) are signed with a movement, so they have no pictures.
class_names: {
  0: A, 1: B, 2: C, 3: D, 4: E, 5: F, 6: G, 7: H, 8: I, 10: K, 11: L, 12: M,
  13: N, 14: O, 15: P, 16: Q, 17: R, 18: S, 19: T, 20: U, 21: V, 22: W, 23: X, 24: Y
}
settings:
  # Hands sit less regularly in the frame than digits do.
  mlp: {shift: 3}
  # The rows are many copies of few photos, which a linear model soon learns by heart.
  sgd: {alpha: 0.03}
  # The photos differ much in brightness.
  random_forest: {scaling: standard}
