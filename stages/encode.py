"""Numbers the classes and their costs, and notes which rows the models will learn from."""

import pandas as pd

from classline.config.aim import Aim
from classline.dataset.info import read_info
from classline.dataset.labels import encode
from classline.dataset.storage import read_index
from classline.project.errors import UserError, exit_on_user_error
from classline.project.files import read_json, write_json
from classline.splitting.final_rows import final_rows
from classline.splitting.learned_file import write_learned
from classline.tracking.record import log_stage
from classline.training.aiming import with_costs, without_needless_metric
from classline.workspace import layout
from classline.workspace.encoded_files import write_targets
from classline.workspace.learned_rows import learned_from


@exit_on_user_error()
def main() -> None:
    settings = read_json(layout.SETTINGS / "encode.json")
    rows = pd.read_parquet(layout.SUBSAMPLE)
    info = read_info(layout.RAW)
    index = read_index(layout.RAW)
    labels = index["label"][rows["row"]]
    is_train = (rows["part"] == "train").to_numpy()
    targets, classes = encode(labels, is_train, settings["class_names"], settings["positive_class"])
    if len(classes) > 2 and settings["need_two_classes"]:
        raise UserError(
            f"params.yaml: {settings['need_two_classes'][0]} is set for two classes, and the data "
            f"has {len(classes)}. Leave it blank, or set encode.positive_class."
        )
    rows["target"] = targets
    write_targets(rows, classes)

    learning = rows[rows["part"] != "test"]
    write_json(layout.SIZE, {"rows": len(learning), "classes": len(classes)})
    write_learned(learned_from(learning), layout.TRAINING_ROW_HASHES)
    split_rows = len(pd.read_parquet(layout.SPLIT / "rows.parquet"))
    for_final = final_rows(rows, split_rows, pd.read_parquet(layout.KEYS), index)
    if for_final is not None:
        for_final.to_parquet(layout.FINAL_TARGETS, index=False)
        write_learned(learned_from(for_final), layout.FINAL_ROW_HASHES)
    aim = with_costs(Aim(**settings["aim"]), settings["costs"], classes, settings["class_names"])
    write_json(layout.AIM, without_needless_metric(aim, learning["target"].to_numpy()))
    log_stage(
        "encode",
        info.name,
        parameters={"positive_class": classes[1] if len(classes) == 2 else None},
        metrics={"classes": len(classes)},
    )


if __name__ == "__main__":
    main()
