# What each recipe's authors report. A row is a label, their figure, and where ours stands in
# reports/metrics.json or, after `models`, in reports/details.json.
iris_sigmoid:
  - [training accuracy, 13 of the 15 rows shown, models.mlp.train.accuracy]
  - [hits among all 150, not given, models.mlp.train.hits]
iris_overfit:
  - [training accuracy, "1.0", models.mlp.train.accuracy]
  - [validation accuracy, "0.917", mlp.validation.accuracy]
  - [test accuracy, not given, mlp.test.accuracy]
iris_tanh:
  - [test accuracy, "1.0, on another split", mlp.test.accuracy]
mnist_sevens:
  - [never-seven accuracy, "0.896", baseline.cv.accuracy]
  - [sgd accuracy by fold, "0.98105, 0.9735, 0.95335", models.sgd.folds_without_threshold]
  - ["sgd TN, FP, FN, TP", "52581, 1154, 688, 5577", models.sgd.without_threshold.confusion]
  - [sgd precision, "0.8286", models.sgd.without_threshold.precision]
  - [sgd recall, "0.8902", models.sgd.without_threshold.recall]
  - [sgd ROC area, "0.9867", models.sgd.without_threshold.roc_auc]
  - [sgd threshold for precision 0.9, "2288", models.sgd.threshold.value]
  - [sgd recall at that threshold, "0.8311", models.sgd.threshold.recall]
  - [forest precision, "0.986736", models.random_forest.without_threshold.precision]
  - [forest recall, "0.902474", models.random_forest.without_threshold.recall]
  - [forest ROC area, "0.998275", models.random_forest.without_threshold.roc_auc]
sign_sample:
  - [test accuracy, "0.598", mlp.test.accuracy]
sign_dense:
  - [validation accuracy, near 1, mlp.validation.accuracy]
  - [test accuracy, "0.792", mlp.test.accuracy]
cifar_underfit:
  - [training accuracy, about 0.50, models.mlp.train.accuracy]
  - [test accuracy, about 0.45, mlp.test.accuracy]
cifar_deeper:
  - [training accuracy, about 0.65, models.mlp.train.accuracy]
  - [test accuracy, about 0.45, mlp.test.accuracy]
cifar_vgg:
  - [training accuracy, nearly 0.90, models.cnn.train.accuracy]
  - [test accuracy, nearly 0.85, cnn.test.accuracy]
