"""The copy in data/input/, with real Git and DVC. `add` itself runs in this process."""

import shutil
import stat
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from classline.cli import add as add_command
from classline.cli.arguments import parser
from classline.ingest.formats.load import read_source
from classline.project.errors import UserError
from classline.reading.files import table_file
from classline.workspace.dataset_files import read_dataset_file
from classline.workspace.snapshots import locate, with_snapshot
from tests.samples import customers, digits, write_image_folders

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")

TABLE = customers(100)
COPY = Path("data/input/shop/shop.csv")


@pytest.fixture
def add(project, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", project.environment["DVC_SITE_CACHE_DIR"])

    def add(data, *options):
        if isinstance(data, pd.DataFrame):
            data.to_csv(tmp_path / "shop.csv", index=False)
            data = tmp_path / "shop.csv"
        arguments = vars(
            parser().parse_args(["add", str(Path(data).resolve()), *map(str, options)])
        )
        del arguments["command"]
        add_command.run(**arguments)
        return capsys.readouterr().out

    return add


def downloaded(name="shop"):
    source = with_snapshot(name, read_dataset_file(name).source)
    return read_source(source, locate(name, source))


def edit(path, old, new):
    path.chmod(0o644)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def as_version_1():
    content = YAML().load(path := Path("datasets/shop.yaml"))
    content["version"] = 1
    for key in ("snapshot", "files", "key", "merge_categories"):
        del content["source"][key]
    YAML().dump(content, path)


def test_add_says_what_it_understood_and_stages_no_rows(add, project):
    assert "100 rows" in add(TABLE, "--dry-run")
    assert project.git("status", "--short") == ""
    said = add(TABLE)
    for text in ("utf-8, commas, header on line 1", "customer_id  is an id", "stayed  60"):
        assert text in said
    staged = project.git("status", "--short", "--untracked-files=all").split()[1::2]
    assert staged == ["data/input/shop.dvc", "datasets/shop.yaml", "params.yaml"]
    assert "#" in Path("params.yaml").read_text()
    assert not COPY.stat().st_mode & stat.S_IWUSR
    with pytest.raises(UserError, match="--replace"):
        add(TABLE)


def test_replace_keeps_the_settings_the_test_file_and_the_positive_class(add, project, tmp_path):
    TABLE[80:].to_csv(tmp_path / "check.csv", index=False)
    add(TABLE[:80], "--test", tmp_path / "check.csv", "--time", "Joined", "--drop", "member")
    edit(Path("datasets/shop.yaml"), "settings: {}", "settings: {epochs: 7}")
    project.set({"encode.positive_class": "left", "evaluate.costs": {"left": 5}})
    (tmp_path / "check.csv").unlink()

    said = add(TABLE[5:80].assign(spend=TABLE["spend"].mask(TABLE.index == 9, 1)), "--replace")
    assert "Rows: 0 added, 1 changed, 5 removed, 94 the same." in said
    kept = read_dataset_file("shop")
    assert (kept.settings, kept.source.time) == ({"epochs": "7"}, "joined")
    assert kept.source.columns["member"].type == "ignored"
    assert downloaded().index["official_test"].value_counts().to_dict() == {False: 75, True: 20}
    assert "positive_class: left" in Path("params.yaml").read_text()
    assert "left: 5" in Path("params.yaml").read_text()
    add(TABLE, "--name", "other")
    assert "positive_class: left" not in Path("params.yaml").read_text()
    assert "left: 5" not in Path("params.yaml").read_text()


def test_appended_tables_and_images_are_stored_beside_the_others(add, tmp_path):
    add(TABLE[:60])
    assert "Rows: 40 added, 0 changed, 0 removed, 60 the same." in add(TABLE[50:], "--append")
    assert downloaded().index["name"].tolist() == TABLE["customer_id"].tolist()
    with pytest.raises(UserError, match="did you mean 'shop'"):
        add(TABLE, "--append", "--name", "shops")

    images, labels = digits(40)
    write_image_folders(tmp_path / "may/photos", images[:30], labels[:30])
    write_image_folders(tmp_path / "june/photos", images[30:], labels[30:])
    (tmp_path / "may/photos/.DS_Store").write_text("")
    add(tmp_path / "may/photos")
    assert "Images: 10 added" in add(tmp_path / "june/photos", "--append")
    assert not list(Path("data/input").rglob(".DS_Store"))
    names = downloaded("photos").index["name"]
    assert len({Path("data/input/photos", name).read_bytes() for name in names}) == 40


def test_a_list_of_images_is_copied_with_only_its_images(add, tmp_path):
    images, labels = digits(30)
    write_image_folders(tmp_path / "scans", images, ["images"] * 30)
    (tmp_path / "scans/lists").mkdir()
    rows = pd.DataFrame({"id": [f"{n:04}" for n in range(20)], "label": labels[:20]})
    rows.to_csv(tmp_path / "scans/lists/labels.csv", index=False)
    add(tmp_path / "scans", "--label", "label")
    shutil.rmtree(tmp_path / "scans")
    assert (downloaded("scans").inputs["id"].array.pixels == images[:20]).all()
    assert len(list(Path("data/input").rglob("*.png"))) == 20


@pytest.mark.parametrize("version", [1, 2])
def test_the_copy_follows_the_branch(add, project, version):
    for rows, branch in ((100, "all"), (50, "half")):
        project.git("checkout", "--quiet", "-b", branch)
        add(TABLE[:rows], "--replace")
        if version == 1:
            as_version_1()
        project.commit()
    for rows, branch in ((100, "all"), (50, "half")):
        project.git("checkout", "--quiet", branch)
        assert len(downloaded().index) == rows
        assert project.git("status", "--short") == ""
        assert not COPY.stat().st_mode & stat.S_IWUSR


def test_a_changed_copy_is_never_overwritten(add):
    add(TABLE)
    edit(COPY, "C00007", "mine")
    with pytest.raises(UserError, match="--name shop --replace"):
        downloaded()
    add(COPY, "--replace")
    assert "mine" in downloaded().index["name"].tolist()

    edit(COPY, "mine", "still mine")
    assert "had been edited" in add(TABLE, "--replace")
    assert any("still mine" in old.read_text() for old in Path().glob("data/input/shop.edited*/*"))


def test_edits_to_a_version_1_copy_count_and_its_rows_keep_their_identity(add):
    add(TABLE.drop(columns="customer_id"))
    as_version_1()
    edit(COPY, "plus", "gold")
    recorded = Path("data/input/shop.dvc").read_text()
    add(TABLE, "--replace", "--dry-run")
    assert Path("data/input/shop.dvc").read_text() == recorded
    before = downloaded()
    assert "gold" in set(before.inputs["plan"])
    shutil.rmtree(COPY.parent)
    assert downloaded().inputs.equals(before.inputs)

    add(pd.read_csv(COPY).assign(new=[1, 2] * 50), "--replace")
    assert read_dataset_file("shop").version == "4"
    assert downloaded().index["identity"].equals(before.index["identity"])


def test_the_pipeline_gets_the_branchs_data_and_needs_no_other(add, project):
    def rows():
        return project.json("data/records/download.json")["metrics"]["rows"]

    add(TABLE, "--name", "other")
    shutil.rmtree("data/input/other")
    shutil.rmtree(".dvc/cache")
    with pytest.raises(UserError, match=r"dvc pull data/input/other\.dvc"):
        downloaded("other")
    add(TABLE)
    project.commit()
    project.git("checkout", "--quiet", "-b", "half")
    add(TABLE[:50], "--replace")
    project.commit()
    project.git("checkout", "--quiet", "-")

    # Without a target, this records the other branch's copy in shop.dvc before it runs.
    Path("dvc.yaml").write_text(Path("dvc.yaml").read_text().partition("\n  split:")[0])
    project.dvc("exp", "run", "--temp", "--name", "apart")
    project.dvc("exp", "apply", "apart")
    assert rows() == 100
    project.git("checkout", "--quiet", "half", "--", "datasets")
    project.dvc("repro")
    assert (rows(), len(pd.read_csv(COPY))) == (50, 50)


def test_a_temporary_experiment_names_a_dataset_that_git_does_not_track(add, project):
    add(TABLE)
    project.git("reset", "--quiet")
    done = project.dvc("exp", "run", "--temp", "download", status="failure")
    assert "git add datasets data/input" in done.stderr


def test_add_finishes_when_nobody_reads_its_output(project, tmp_path):
    TABLE.to_csv(tmp_path / "shop.csv", index=False)
    options = {"cwd": project.path, "env": project.environment, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        ["classline", "add", "../shop.csv"], stdout=subprocess.PIPE, **options
    ) as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 0)
    assert (project / "datasets/shop.yaml").exists()


def test_a_formula_in_the_datasets_file_is_kept_and_shown(add):
    add(TABLE[:50])
    formula = "    per_visit: {type: number, formula: spend / visits}\n"
    edit(Path("datasets/shop.yaml"), "    joined:", f"{formula}    joined:")
    assert "from spend / visits" in add(TABLE[:80], "--replace")
    assert "from spend / visits" in add(TABLE[80:], "--append")
    inputs = downloaded().inputs
    assert inputs["per_visit"][99] == inputs["spend"][99] / inputs["visits"][99]


@pytest.fixture
def opened(monkeypatch):
    """The names of the tables that have been opened, once for each time."""
    names = []
    open_table = table_file.open_table

    def counting(path, *arguments):
        names.append(path.name)
        return open_table(path, *arguments)

    monkeypatch.setattr(table_file, "open_table", counting)
    return names


@pytest.mark.parametrize("lists_images", [False, True], ids=["table", "list of images"])
def test_each_file_is_parsed_once(add, opened, tmp_path, lists_images):
    table = TABLE
    options = ["--name", "shop"]
    if lists_images:
        write_image_folders(tmp_path, digits(100)[0], ["images"] * 100)
        table = TABLE.assign(file=[f"images/{number:04}.png" for number in range(100)])
        options += ["--use", "spend", "--label", "churn"]
    for number, name in enumerate(["may.csv", "test.csv", "june.csv", "all.csv"]):
        table[25 * number : 25 * number + 25].to_csv(tmp_path / name, index=False)

    add(tmp_path / "may.csv", "--test", tmp_path / "test.csv", *options)
    assert sorted(opened) == ["may.csv", "test.csv"]
    opened.clear()
    add(tmp_path / "june.csv", "--append", *options)
    assert sorted(opened) == ["june.csv", "may.csv", "test.csv"]
    opened.clear()
    add(tmp_path / "all.csv", "--replace", *options)
    assert sorted(opened) == ["all.csv", "june.csv", "may.csv", "test.csv"]
    assert "spend" in downloaded().inputs
