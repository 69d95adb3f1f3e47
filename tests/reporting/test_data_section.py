"""What the report says about the split."""

from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

import classline.reporting
from classline.dataset.images import image_table
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import InputSchema
from classline.dataset.storage import Dataset, write_dataset
from classline.evaluation.leaderboard import BLOCK_NAMES
from classline.reporting.examples import closest_pairs
from classline.reporting.pictures import png
from classline.reporting.run import ReportSettings, Run
from classline.splitting.overlap import Overlap
from classline.workspace import layout
from tests.splitting.rows import index_for


def test_it_counts_lost_rows_and_shows_the_closest_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = np.random.default_rng(0).integers(0, 256, (4, 8, 8, 3), np.uint8)
    index = index_for(images, [0, 1, 0, 1], name=[f"cat/{n}.jpg" for n in range(4)])
    info = DatasetInfo(input_schema=InputSchema(image_shape=(8, 8, 3)))
    write_dataset(Dataset(image_table(images), index, info), layout.RAW)
    overlap = Overlap(
        checked=True,
        rows_with_copies=0,
        test_rows=1,
        test_rows_with_copies_outside=0,
        test_rows_of_known_groups=0,
        rows_lost_to_time=1200,
        labelled_rows=5000,
        closest_pairs=[(3, 2, 0.95), (3, 1, 0.93)],
    )
    settings = ReportSettings.model_construct(credit="")
    # Row 2 is left out, as by `subsample`.
    targets = pd.DataFrame(
        {"row": [0, 1, 3], "part": ["train", "train", "test"], "target": [0, 1, 1]}
    )
    run = Run(
        settings,
        info,
        ["cat", "dog"],
        targets,
        overlap,
        board=None,
        scored={},
        champion=None,
        champion_scored=None,
        dataset_folder=layout.RAW,
        features_folder=layout.FEATURES,
    )

    def section(rows):
        loader = jinja2.FileSystemLoader(Path(classline.reporting.__file__).parent / "templates")
        template = jinja2.Environment(loader=loader).get_template("data.html")
        return template.render(run=run, rows=rows, block_names=BLOCK_NAMES)

    whole, bare = section({"samples": {}, "closest_pairs": closest_pairs(run)}), section(None)
    shown = [png(images[3]), png(images[1]), "correlation 0.930", "cat/3.jpg", "cat/1.jpg"]
    assert sorted(shown, key=whole.index) == shown
    assert not any(piece in bare for piece in shown)
    assert "cat/2.jpg" not in whole
    assert "1,200 of 5,000" in bare
