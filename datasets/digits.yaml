version: 1
credit: Alpaydin and Kaynak 1998, UCI Machine Learning Repository, CC BY 4.0; scikit-learn's copy
source:
  format: sklearn
  train: [digits]
  characters: true
