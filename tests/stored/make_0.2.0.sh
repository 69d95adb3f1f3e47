#!/usr/bin/env bash
# How 0.2.0.tar.xz was made. Run it in a checkout of a2c478d, with that version's environment active.
#   new/       the project as `classline init` made it, without .git
#   trained/   the files that a user's work then added or changed: a champion, an ensemble of
#              boosting, a network and a linear model of text, DVC's cache and an MLflow store
#   photos/    an ensemble on a backbone. Its weights are a repeating pattern, so that they pack small
#   expected/  new inputs, and what each model answered
set -euo pipefail
out=$PWD/0.2.0.tar.xz
mkdir /tmp/stored
python - <<'PYTHON'
from pathlib import Path
import numpy as np
from safetensors.numpy import save_file
from tests import samples
from tests.features.test_backbone import SHAPES, pictures

root = Path("/tmp/stored")
(root / "expected").mkdir()
samples.write_image_folders(root / "source/tints", pictures(40), ["red", "green"] * 20)
samples.write_image_folders(root / "expected", pictures(4, seed=1)[:, :20, :20], ["tints"] * 4)
for folder, rows, seed in (("source", 160, 0), ("expected", 20, 1)):
    table = samples.customers(rows, churn=0.3, seed=seed)
    table = table.rename(columns={"customer_id": "order_id"})
    table["customer_id"] = [f"K{seed}{row // 2:03}" for row in range(rows)]
    table["note"] = samples.messages(rows, seed)[0]["message"]
    table.to_csv(root / folder / "shop.csv", index=False)

layers = {f"encoder.layer.{n}.{name}": shape for n in range(12) for name, shape in SHAPES.items()}
layers |= {"layernorm": [384], "embeddings.patch_embeddings.projection": [384, 3, 14, 14]}
shapes = {f"{name}.weight": shape for name, shape in layers.items()}
shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
shapes |= {f"encoder.layer.{n}.layer_scale{m}.lambda1": [384] for n in range(12) for m in (1, 2)}
shapes |= {"embeddings.cls_token": [1, 1, 384], "embeddings.position_embeddings": [1, 1370, 384]}
pattern = np.random.default_rng(0).standard_normal(1009, np.float32) / 20
weights = {name: np.resize(pattern, shape) for name, shape in shapes.items()}
save_file(weights, root / "source/weights")
PYTHON
cd /tmp/stored
set_params() {
  python -c "from pathlib import Path; from classline.cli import params_file
params_file.update(Path('params.yaml'), $1)"
}

classline init studio
cd studio
printf '\n\ndef backbone_weights(backbone):\n    return Path("../source/weights")\n' \
  >> classline/ingest/backbone_weights.py
classline add ../source/tints
sed -i 's/side: 224/side: 28/' datasets/tints.yaml
set_params "{'models': ['logistic', 'cnn'], 'evaluate.cv_folds': 2}"
dvc repro report
classline predict ../expected/tints --model ensemble > ../expected/ensemble-on-tints.csv
cp -r models/ensemble ../photos
cd ..

classline init project
git -C project archive --prefix=new/ HEAD | tar -x
cd project
set_params "{'models': ['boosting', 'logistic', 'mlp'], 'evaluate.cv_folds': 2, 'epochs': 150,
  'mlp.units': [8], 'boosting.max_iter': 10, 'boosting.learning_rate': 0.3}"
classline add ../source/shop.csv --label churn
dvc repro
classline promote ensemble
dvc repro
for model in boosting logistic mlp ensemble; do
  classline predict ../expected/shop.csv --explain --model $model > ../expected/$model-on-shop.csv
done
cd ..

rm -rf studio project/.git project/.dvc/tmp source
find . -name __pycache__ -prune -exec rm -rf {} +
(cd new && find . -type f -exec sh -c 'cmp -s "$1" "../project/$1" && rm "../project/$1"' _ {} \;)
find project -type d -empty -delete
mv project trained
tar --sort=name --owner=0 --group=0 --numeric-owner -c new trained expected photos | xz -9e > "$out"
