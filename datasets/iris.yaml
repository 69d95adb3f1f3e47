version: 1
credit: Fisher 1936, UCI Machine Learning Repository, CC BY 4.0; scikit-learn's copy
source:
  format: sklearn
  train: [iris]
