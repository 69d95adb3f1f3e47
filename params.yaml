# A blank value means the dataset's own setting (see datasets/), else the default in brackets.
# `auto` is chosen from the data. `dvc exp run -S key=value` leaves its value in this file.
dataset: digits  # digits, iris, mnist, sign_mnist, cifar10, or one from `classline add`
epochs:  # of the MLP and the CNN [auto]
seed:  # of training [0]
models:  # which models to train; the ensemble is not listed here
- sgd
- random_forest
- mlp
- cnn
- boosting
- extra_trees
- logistic
- kernel
ensemble:  # blend these models into one more [true]
backend:  # of Keras: tensorflow or jax [tensorflow]
share_rows:  # let a remote MLflow server have the report's rows and pictures of your data [false]

split:
  validation:  # share of the rows that are not test rows; 0 for none [0.1]
  test:  # share of all rows, unless there is an official test set; 0 for none [0.2]
  seed:  # of the split, the subsample and the folds [0]
  near_duplicates:  # keep copies of a row or an image on one side of every split [true]

subsample:
  fraction:  # share of the training and validation rows to keep [1]
  train_per_class:  # at most this many training rows a class [all]
  test_per_class:  # at most this many test rows a class [all]
  memory_gb:  # keep no more rows than training can hold in this much memory [8]

encode:
  positive_class:  # this class against the rest [the rarer of two; else every class]

evaluate:
  metric:  # picks the best model: accuracy, log_loss, roc_auc, ... [f1_macro]
  cv_folds:  # cross-validation folds; 0 for none [auto: 5 for most tables and for few images]
  cv_shuffle:  # shuffle rows before they are dealt into folds [true]
  calibrate:  # fit the probabilities' temperature on held-out rows [true]
  by:  # also score each value or band of these columns, such as [sex, age] [none]
  costs:  # of a wrong answer on a row of a class, such as {late: 5}; the others cost 1 [none]
  flag_share:  # or, with two classes: answer the positive one for this share of the rows [none]
  target_precision:  # or choose the threshold that gives this precision [none]
  target_recall:  # or the one that finds this share of the positive class [none]
  threshold:  # or this probability [the one that serves `metric`]
  target_accuracy:  # mark answers as `sure`, so that those are right this often [none]

boosting:
  learning_rate:  # how much each round adds [0.06]
  max_iter:  # most rounds [1000]
  patience:  # rounds without gain on held-out rows before stopping [25]
  max_leaf_nodes:  # of a tree [31]
  min_samples_leaf:  # fewest rows in a leaf [10]
  l2_regularization:  # shrinks the values of small leaves [3]
  max_features:  # share of the columns tried at each node [0.3]
  scaling:  # none keeps gaps as gaps; or standard or unit [none]

extra_trees:
  n_estimators:  # trees in each fold [60]
  criterion:  # gini or entropy [entropy]
  max_depth:  # of a tree [no limit]
  min_samples_leaf:  # fewest rows in a leaf [1]
  max_features:  # tried at each node: sqrt, log2 or a share [0.33]
  class_weight:  # balanced_subsample weighs rare classes up [none]
  scaling:  # standard, unit or none [none]

logistic:
  C:  # the lower, the stronger the penalty on weights [auto]
  words_weight:  # how much a text's words count beside its meaning, from 0 to 1 [auto]
  scaling:  # standard, which gives each number a curve; or unit or none, a line [standard]

kernel:
  centres:  # most cluster centres that a row is compared with [500]
  alpha:  # strength of the penalty, as a share of the noise that the model finds [0.2]
  scaling:  # standard, which mixes each number with its rank; or unit or none [standard]

sgd:
  loss:  # log_loss, or hinge, which gives no probabilities [log_loss]
  alpha:  # strength of the L2 penalty [0.00001]
  max_iter:  # passes over the rows [auto]
  tol:  # stop when the loss improves by less [never]
  learning_rate:  # constant, optimal, invscaling or adaptive [constant]
  eta0:  # size of a step [auto]
  average:  # average the weights over the steps [true]
  scaling:  # standard, unit (0 to 1) or none [standard]
  dtype:  # float32 or float64 [float32]

random_forest:
  n_estimators:  # trees [auto: 100, or 50 in each fold]
  criterion:  # gini or entropy [gini]
  max_depth:  # of a tree [no limit]
  min_samples_leaf:  # fewest rows in a leaf [1]
  max_features:  # tried at each node: sqrt, log2 or a share [sqrt]
  class_weight:  # balanced_subsample weighs rare classes up [none]
  scaling:  # standard, unit or none [none]

mlp:
  architecture:  # tabm or plain [auto: tabm for a table, unless `units` is set]
  units:  # sizes of the hidden layers, such as [128, 64] [auto]
  activation:  # relu, tanh or sigmoid [relu]
  batch_norm:  # normalise each hidden layer [auto: for images]
  dropout:  # share of hidden units dropped in training [auto]
  scaling:  # standard, unit or none [standard]
  epochs:  # for this model alone [the top-level epochs]
  batch_size:  # rows a step [auto]
  optimizer:  # adamw, adam or sgd [adamw]
  learning_rate:  # at its peak [auto]
  momentum:  # of sgd, or Adam's beta_1 [0.9]
  weight_decay:  # of adamw [auto]
  schedule:  # of the rate: cosine, linear, constant or averaged [auto: averaged for tabm, else cosine]
  loss:  # cross_entropy or squared_error [cross_entropy]
  label_smoothing:  # of cross_entropy [auto]
  shift:  # move training images by up to this many pixels [auto]
  mirror:  # from pixels, also learn mirror images; wrong for letters and digits [false]
  skip_easy_rows:  # spend later epochs on the harder half of the rows [false]
  early_stopping:  # keep the epoch with the lowest validation loss [auto: tabm, unless epochs is set]
  patience:  # epochs without a new low before stopping [auto]
  refit:  # train again on training plus validation rows, for the kept epochs [false]
  precision:  # of training: float32 or bfloat16 [auto]

cnn:
  architecture:  # fast, vgg or pretrained [auto: pretrained if the dataset has a backbone]
  filters:  # of each block, such as [32, 64, 96] [auto]
  dropout:  # before the last layer [auto]
  scaling:  # of vgg and pretrained: standard, unit or none [standard]
  epochs:  # for this model alone [the top-level epochs]
  batch_size:  # images a step [auto]
  optimizer:  # muon, adamw, adam or sgd [muon]
  learning_rate:  # at its peak [auto]
  momentum:  # of muon and sgd, or Adam's beta_1 [0.6]
  weight_decay:  # of adamw [auto: 0.1]
  schedule:  # of the rate: cosine, linear, constant or averaged [linear]
  loss:  # cross_entropy or squared_error [cross_entropy]
  label_smoothing:  # of cross_entropy [0.2]
  shift:  # move training images by up to this many pixels [auto]
  mirror:  # from pixels, also learn mirror images; wrong for letters and digits [false]
  skip_easy_rows:  # spend later epochs on the harder half of the rows [auto: from 20,000 rows]
  early_stopping:  # keep the epoch with the lowest validation loss [false]
  patience:  # epochs without a new low before stopping [5]
  refit:  # train again on training plus validation rows, for the kept epochs [false]
  precision:  # of training: float32 or bfloat16 [auto]
