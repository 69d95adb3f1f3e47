"""The subcommands and their options."""

import argparse
from pathlib import Path


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        # Other commands need not wait for this import.
        from classline.workspace.release import describe_versions

        print(describe_versions())
        parser.exit()


def parser() -> argparse.ArgumentParser:
    program = argparse.ArgumentParser(
        prog="classline",
        description="Train and compare classifiers. `dvc repro` runs the pipeline.",
    )
    program.add_argument(
        "--version",
        action=_ShowVersion,
        nargs=0,
        default=argparse.SUPPRESS,
        help="show the version and exit",
    )
    commands = program.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")

    _init_options(command("init", "make a new project"))
    command("upgrade", "bring this project up to the installed version")
    _add_options(command("add", "add a table or a folder of images, and select it"))
    _predict_options(command("predict", "write predictions as CSV"))
    _check_options(command("check", "compare new data with a model's training data, and score it"))
    _promote_options(command("promote", "make a model the dataset's champion"))
    _export_options(command("export", "write a model that runs without the project"))
    _compare_options(command("compare", "test whether two results differ by more than noise"))
    command("verify", "rebuild the result from scratch and compare the bytes")
    command("experiments", "list the DVC experiments with their best model and changed settings")
    _ui_options(command("ui", "show the runs in MLflow's web page"))
    _recipe_options(command("recipe", "list the classic experiments, or run one"))
    _tune_options(command("tune", "search one model's settings, here or on a Ray cluster"))
    return program


def _init_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")


def _add_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("path", type=Path, metavar="PATH", help="a table in CSV, Excel or the like, or a folder")
    option("--name", metavar="N", help="of the dataset; by default from PATH")
    option("--label", metavar="COL", help="the column to predict")
    option("--test", type=Path, metavar="PATH", help="a test set of the same form")
    either = command.add_mutually_exclusive_group().add_argument
    either("--group", metavar="COL", help="keep rows with one value on one side of every split")
    either("--no-group", action="store_true", help="do not group by an id that repeats")
    option("--time", metavar="COL", help="test on the latest rows")
    option("--drop", metavar="COL", action="append", default=[], help="leave out; may be repeated")
    beside = "an input beside the images of a list; may be repeated"
    option("--use", metavar="COL", action="append", default=[], help=beside)
    either = command.add_mutually_exclusive_group().add_argument
    either("--replace", action="store_true", help="overwrite the dataset, keeping its settings")
    either("--append", action="store_true", help="add to the dataset; a known row is replaced")
    option("--dry-run", action="store_true", help="only print what was understood")
    appending = command.add_argument_group("where --append stops and asks")
    either = appending.add_mutually_exclusive_group().add_argument
    for flag, meaning, purpose in (
        ("--new-rows", "new rows", "keep the old rows, even those with the same ids"),
        ("--corrections", "corrections", "replace the old rows, however many"),
    ):
        either(flag, dest="appended_as", action="store_const", const=meaning, help=purpose)
    appending.add_argument("--new-classes", action="store_true", help="accept unknown labels")
    _reading_options(command)


def _predict_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("inputs", type=Path, nargs="+", metavar="INPUT", help="tables, images or folders")
    _model_option(command)
    option("--probabilities", action="store_true", help="add a column for each class")
    option("--explain", action="store_true", help="add each row's three main reasons")
    option("--output", type=Path, metavar="FILE", help=".csv, .tsv, .xlsx or .parquet")
    option("--split-characters", action="store_true", help="read several handwritten characters")
    _reading_options(command)


def _check_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("path", type=Path, metavar="FILE", help="a table or a folder of images")
    _model_option(command)
    option("--by", action="append", default=[], metavar="COL", help="score each of its values")
    failure = "exit with 1 on an alarm, or on labels that cannot be judged"
    option("--fail-on-drift", action="store_true", help=failure)
    _reading_options(command)


def _promote_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option(
        "model",
        nargs="?",
        metavar="MODEL",
        help="by default the best; `champion` sends the current one to MLflow",
    )
    option(
        "--force",
        action="store_true",
        help="even if it fails a gate; with `champion`, even if MLflow has another's champion",
    )


def _export_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    _model_option(command)
    command.add_argument(
        "--name", help="call the package classline_NAME; by default after the dataset and DIR"
    )


def _compare_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("base", metavar="BASE", help="a Git revision or a DVC experiment")
    option("head", metavar="HEAD", nargs="?", default="workspace", help="by default the workspace")
    option(
        "--fail-on-worse", action="store_true", help="exit with 1 if a model got worse, or may have"
    )


def _ui_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("--port", type=int, default=5000, metavar="N", help="on this machine (5000)")


def _recipe_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("name", nargs="?", metavar="NAME")
    option(
        "-S",
        dest="overrides",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change a setting",
    )


def _tune_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument
    option("model", metavar="MODEL")
    option("--trials", type=int, default=20, metavar="N", help="in all, resumed ones too (20)")
    option(
        "--address",
        metavar="RAY_ADDRESS",
        help="of a cluster; by default CLASSLINE_CLUSTER, or here",
    )
    option(
        "--cores", type=int, metavar="N", help="for each trial; by default a quarter of those here"
    )
    option("--apply", action="store_true", help="write the best settings to params.yaml")


def _model_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--model", help="a name or a folder; by default the champion, else the best"
    )


def _reading_options(command: argparse.ArgumentParser) -> None:
    option = command.add_argument_group("where a file does not show it").add_argument
    option("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    option("--dates", choices=["dmy", "mdy"], help="the order of day and month")
    option("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1250")
    option("--sheet", metavar="NAME", help="a sheet of a workbook, or a member of a zip file")
    option("--header", type=_line, metavar="LINE", help="the line of column names; 0 for none")


def _line(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError("give a line's number, or 0")
    return int(text)
