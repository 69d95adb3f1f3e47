#!/usr/bin/env bash
# How 0.3.0.tar.xz was made. Run it in a checkout of 5c5348f, with that version's environment active.
#   new/       the project as `classline init` made it, without .git
#   trained/   the files that a user's work then added or changed, with DVC's cache and an MLflow store:
#              `shop`, a table with groups, with every model for tables, a custom one and a champion;
#              `tickets`, texts split by time, whose champion is a refit model with a text encoder.
#              The encoder's weights are a repeating pattern, so that they compress well
#   shapes/    the models of images, from pixels
#   expected/  new inputs, and each model's predictions for them
set -euo pipefail
out=$PWD/0.3.0.tar.xz
mkdir /tmp/stored
python - <<'PYTHON'
import json
from pathlib import Path
import numpy as np
import pandas as pd
from safetensors.numpy import save_file
from classline.features import bert
from tests import samples
from tests.features.test_encoder import SHAPES, TOKENIZER, TOKENS

root = Path("/tmp/stored")
for directory, row_count, seed in (("source", 160, 0), ("expected", 20, 1)):
    random = np.random.default_rng(seed)
    targets = np.arange(row_count // 4) % 2
    images = random.integers(0, 120, (len(targets), 8, 8), np.uint8)
    images[targets == 1, 2:6, 2:6] += 120
    names = np.array(["noise", "square"])[targets] if seed == 0 else ["new"] * len(targets)
    samples.write_image_folders(root / directory / "shapes", images, names)

    table = samples.customers(row_count, churn=0.3, seed=seed)
    table = table.rename(columns={"customer_id": "order_id"})
    table["customer_id"] = [f"K{seed}{row // 2:03}" for row in range(row_count)]
    table["note"] = samples.messages(row_count, seed)[0]["message"]
    table.to_csv(root / directory / "shop.csv", index=False)

    table, targets = samples.messages(row_count * 3 // 4, seed + 2)
    table["sent"] = pd.date_range(f"202{4 + seed}-01-01", periods=len(table))
    table["topic"] = np.array(["billing", "account", "shipping"])[targets]
    table.to_csv(root / directory / "tickets.csv", index=False)

shapes = {"embeddings.position_embeddings.weight": [512, 384]}
shapes["embeddings.token_type_embeddings.weight"] = [2, 384]
norms = ["embeddings.LayerNorm"]
for block in (f"encoder.layer.{index}" for index in range(bert.BLOCKS)):
    norms += [f"{block}.{name}" for name in bert.NORMS.values()]
    for name in sum(bert.DENSE_LAYERS.values(), []):
        shapes[f"{block}.{name}.weight"] = SHAPES.get(name, [384, 384])
        shapes[f"{block}.{name}.bias"] = shapes[f"{block}.{name}.weight"][:1]
pattern = random.normal(0, 0.003, 61)
weights = {name: np.resize(pattern, shape) for name, shape in shapes.items()}
weights["embeddings.word_embeddings.weight"] = random.choice([-1, 1], (len(TOKENS), 384))
for name in norms:
    weights |= {f"{name}.weight": np.ones(384), f"{name}.bias": np.zeros(384)}
weights = {name: array.astype(np.float32) for name, array in weights.items()}
save_file(weights, root / "source/model.safetensors")
(root / "source/tokenizer.json").write_text(json.dumps(TOKENIZER))
PYTHON
cd /tmp/stored
set_params() {
  python -c "from pathlib import Path; from classline.workspace import params_file
params_file.update(Path('params.yaml'), $1)"
}

classline init studio
cd studio
classline add ../source/shapes
set_params "{'models': ['cnn'], 'evaluate.cv_folds': 0, 'cnn.filters': [4, 4], 'epochs': 10}"
dvc repro train@cnn
classline predict ../expected/shapes --model models/cnn > ../expected/cnn-on-shapes.csv
mkdir ../shapes
cp -r models/cnn ../shapes
cd ..

classline init project
git -C project archive --prefix=new/ HEAD | tar -x
cd project
printf '\n\ndef pretrained_files(name):\n    return Path("../source")\n' \
  >> classline/ingest/pretrained_files.py
classline add ../source/tickets.csv --label topic --time sent
set_params "{'models': ['logistic'], 'evaluate.cv_folds': 2, 'evaluate.target_accuracy': 0.8}"
dvc repro
classline promote
classline predict ../expected/tickets.csv --explain > ../expected/champion-on-tickets.csv

classline add ../source/shop.csv --label churn
git checkout classline/ingest/pretrained_files.py
sed -i '/^  encoder:/d' datasets/shop.yaml
awk '/^```python/ {inside = 1; next} /^```/ && inside {exit} inside' docs/architecture.md \
  > classline/models/neighbours.py
set_params "{'models': ['sgd', 'random_forest', 'mlp', 'boosting', 'extra_trees', 'logistic',
  'kernel', 'neighbours'], 'evaluate.target_accuracy': None, 'epochs': 30, 'mlp.units': [8],
  'mlp.architecture': 'tabm', 'boosting.max_iter': 10, 'boosting.learning_rate': 0.3,
  'random_forest.n_estimators': 3, 'extra_trees.n_estimators': 3, 'kernel.centres': 10}"
dvc repro
classline promote ensemble
dvc repro
for directory in models/*/; do
  model=$(basename "$directory")
  [[ ! -f $directory/model.json ]] ||
    classline predict ../expected/shop.csv --explain --model "$model" > "../expected/$model-on-shop.csv"
done
cd ..

rm -rf studio project/.git project/.dvc/tmp project/.classline/{backbones,features.db} source
find . -name __pycache__ -prune -exec rm -rf {} +
(cd new && find . -type f -exec sh -c 'cmp -s "$1" "../project/$1" && rm "../project/$1"' _ {} \;)
find project -type d -empty -delete
mv project trained
hardlink --quiet --content --minimum-size 1M .  # the encoder's copies
tar --sort=name --owner=0 --group=0 --numeric-owner -c new trained shapes expected | xz -9e > "$out"
