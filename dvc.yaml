# Each stage is the module of its name in stages/.
# `configure` writes each stage's settings to data/settings/, and hashes of the code that it imports
# to data/code/. So a stage reruns when its own settings, code or data change, and only then.
# data/records/ holds what each stage did, which `track` publishes to MLflow.
stages:
  configure:
    desc: Check params.yaml, and write each stage's settings and code hashes.
    cmd: python -m stages.configure
    params:
      - params.yaml:
    deps: [datasets, classline, stages, requirements.lock]
    outs: [data/settings, data/code, data/records/configure.json]

  download:
    desc: Fetch the dataset or restore its copy in data/input/, and store it as Parquet.
    cmd: python -m stages.download
    deps: [data/settings/download.json, data/code/download.json]
    outs: [data/raw, data/records/download.json]

  split:
    desc: Assign rows to train, validation and test, keeping related rows together.
    cmd: python -m stages.split
    deps: [data/settings/split.json, data/code/split.json, data/raw]
    outs: [data/split, data/records/split.json]

  subsample:
    desc: Keep a stratified part of the rows.
    cmd: python -m stages.subsample
    deps: [data/settings/subsample.json, data/code/subsample.json, data/raw, data/split]
    outs: [data/subsample.parquet, data/records/subsample.json]

  encode:
    desc: Number the classes and their costs, and note which rows the models will learn from.
    cmd: python -m stages.encode
    deps:
      - data/settings/encode.json
      - data/code/encode.json
      - data/raw
      - data/split
      - data/subsample.parquet
    outs: [data/encoded, data/records/encode.json]

  features:
    desc: Run the pretrained networks on photos and texts, once for all models.
    cmd: python -m stages.features
    deps: [data/settings/features.json, data/code/features.json, data/raw, data/encoded]
    outs: [data/features, data/records/features.json]

  train:
    foreach: ${models}
    do:
      desc: Fit one model, then its temperature and decision. It sees no test row.
      cmd: python -m stages.train ${item}
      deps:
        - data/settings/train/${item}.json
        - data/code/train/${item}.json
        - data/raw
        - data/encoded
        - data/features
      outs:
        - models/${item}
        - data/training/${item}
        - data/records/train/${item}.json

  ensemble:
    desc: Weigh the models by their held-out scores, and save them as one.
    cmd: python -m stages.ensemble
    deps:
      - data/settings/train/ensemble.json
      - data/code/train/ensemble.json
      - data/encoded
      - data/training
      - data/records/train  # with the hashes of the models' files
    outs: [models/ensemble, data/blend, data/records/ensemble.json]

  evaluate:
    foreach: ${models}
    do:
      desc: Score one saved model on the test rows.
      cmd: python -m stages.evaluate ${item}
      deps:
        - data/code/evaluate/${item}.json
        - data/raw
        - data/encoded
        - data/features
        - data/training/${item}
        - models/${item}
      outs:
        - data/evaluation/${item}
        - data/records/evaluate/${item}.json

  evaluate_ensemble:
    desc: Score the ensemble on the test rows.
    cmd: python -m stages.evaluate ensemble
    deps:
      - data/code/evaluate/ensemble.json
      - data/raw
      - data/encoded
      - data/features
      - data/blend
      - models/ensemble
    outs: [data/evaluation/ensemble, data/records/evaluate_ensemble.json]

  final:
    desc: In a split by time, fit the best model again on every row.
    cmd: python -m stages.final
    deps:
      - data/settings/final.json
      - data/code/final.json
      - data/raw
      - data/encoded
      - data/features
      - data/training
      - data/blend
      - data/evaluation  # with the hashes of the models' files
    outs: [models/final, data/records/final.json]

  champion:
    desc: Have the model in use answer the test rows that may score it.
    cmd: python -m stages.champion
    deps:
      - data/settings/champion.json
      - data/code/champion.json
      - data/raw
      - data/split
      - data/encoded
      - data/features
    outs: [data/champion]

  report:
    desc: Rank the models, and write reports/.
    cmd: python -m stages.report
    deps:
      - data/settings/report.json
      - data/code/report.json
      - data/raw
      - data/split
      - data/encoded
      - data/features
      - data/training
      - data/blend
      - data/evaluation
      - data/champion
      - models/final
    outs:
      - reports/summary.md: {cache: false}
      - reports/details.json: {cache: false}
      - reports/test_confidence.csv: {cache: false}
      - reports/test_groups.csv: {cache: false}
      - reports/test_keys.csv: {cache: false}
      - reports/predictions: {cache: false}
      - reports/curves: {cache: false}
      - reports/index.html
      - reports/label_errors.csv
      - reports/without_rows.html
      - data/records/report.json
    metrics:
      - reports/metrics.json: {cache: false}

  track:
    desc: Publish to MLflow whatever it lacks, and print the leaderboard.
    cmd: python -m stages.track
    deps: [data/settings/track.json, data/code/track.json, data/records]
    outs:
      - mlartifacts/.tracked: {cache: false}

plots:
  - reports/curves:
      template: curves  # in .dvc/plots/: a plot of the loss, and one of the accuracy
      x: epoch
      y: [loss, val_loss, accuracy, val_accuracy]
  - reports/predictions:
      template: confusion
      x: predicted
      y: actual
