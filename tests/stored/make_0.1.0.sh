#!/usr/bin/env bash
# How 0.1.0.tar.xz was made. Run it in a checkout of e54dd72, with that version's environment active.
#   new/       the project as `classline init` made it, without .git
#   trained/   the files that a user's work then added or changed
#   shapes/    the models and reports of the image dataset, which was trained first
#   expected/  new inputs, and what each model answered
set -euo pipefail
out=$PWD/0.1.0.tar.xz
mkdir /tmp/stored
python - <<'PYTHON'
from pathlib import Path
from tests import samples
root = Path("/tmp/stored")
(root / "expected").mkdir()
images, labels = samples.digits(400)
images, labels = images[labels < 3], labels[labels < 3]
samples.write_image_folders(root / "source/shapes", images[:100], labels[:100])
samples.write_image_folders(root / "expected", images[100:106], ["shapes"] * 6)
table = samples.customers(200, churn=0.2)
table.assign(note="Called about order " + table["customer_id"]).to_csv(root / "source/shop.csv", index=False)
samples.customers(20, seed=1).to_csv(root / "expected/shop.csv", index=False)
PYTHON
cd /tmp/stored
classline init project
git -C project archive --prefix=new/ HEAD | tar -x
cd project
python - <<'PYTHON'
from pathlib import Path
from classline.cli import params_file
small = {"random_forest.n_estimators": 3, "mlp.units": [8], "cnn.filters": [4, 4], "epochs": 30}
params_file.update(Path("params.yaml"), small | {"evaluate.cv_folds": 0, "cnn.shift": 1})
PYTHON
for data in shapes shop.csv; do
  classline add "../source/$data"
  dvc repro
  for file in models/*/model.json; do
    model=$(basename "$(dirname "$file")")
    classline predict "../expected/$data" --model "$model" > "../expected/$model-on-${data%.csv}.csv"
  done
  [[ -d ../shapes ]] || { mkdir ../shapes && cp -r models reports ../shapes; }
done
cd ..
rm -rf project/.git project/.dvc/tmp source
find . -name __pycache__ -prune -exec rm -rf {} +
(cd new && find . -type f -exec sh -c 'cmp -s "$1" "../project/$1" && rm "../project/$1"' _ {} \;)
find project -type d -empty -delete
mv project trained
tar --sort=name --owner=0 --group=0 --numeric-owner -c new trained shapes expected | xz -9e > "$out"
