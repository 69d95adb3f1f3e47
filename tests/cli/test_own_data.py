"""A spreadsheet in, predictions out."""

import io
import sys

import pandas as pd
import pytest
import requests

from tests.project import Project, stages_run, wait_for
from tests.samples import customers, sentences
from tests.servers import answers, free_port

TABLE = customers()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("shop") / "project")
    TABLE.to_csv(project.path.parent / "My Shop.csv", index=False, sep=";", decimal=",")
    project.set(
        {"models": ["random_forest"], "encode.positive_class": 7, "evaluate.target_precision": 0.99}
    )
    project.classline("add", "../My Shop.csv")
    project.dvc("repro")
    return project


def predict(project, table, *options, **run):
    table.to_csv(project.path.parent / "new.csv", index=False)
    done = project.classline("predict", "../new.csv", *options, **run)
    return done, done.stdout and pd.read_csv(io.StringIO(done.stdout))


def test_predict_gives_what_evaluate_scored_threshold_and_all(shop):
    done, rows = predict(shop, TABLE.iloc[:, ::-1].rename(columns=str.title).assign(extra=1))
    scored = pd.read_csv(shop / "reports/predictions/random_forest.csv", index_col="row")
    assert list(rows) == ["customer_id", "predicted", "confidence", "probability"]
    assert rows["customer_id"].tolist() == TABLE["customer_id"].tolist()
    assert rows["predicted"][scored.index].tolist() == scored["predicted"].tolist()
    assert rows["probability"][scored.index].tolist() == scored["score"].tolist()
    assert ((rows["probability"] > 0.5) & (rows["predicted"] == "stayed")).any()
    assert "random_forest, the best model" in done.stderr


def test_thousands_are_read_by_the_marks_of_the_file_and_not_of_training(shop):
    clean = TABLE[:40].assign(visits=1200)
    assert predict(shop, clean.assign(visits="1,200"))[1].equals(predict(shop, clean)[1])


def test_surprising_cells_are_counted_and_the_output_is_safe(shop):
    odd = TABLE[:3].assign(
        customer_id="=cmd()", plan=["gold", "BASIC", ""], spend=["lots", "$5", ""]
    )
    done, _ = predict(shop, odd, "--output", "../out.csv")
    assert pd.read_csv(shop / "../out.csv")["customer_id"].tolist() == ["'=cmd()"] * 3
    assert "'spend' that could not be read and count as empty: 1." in done.stderr
    assert "'plan' with a category that training never saw: 1." in done.stderr


def test_a_mistake_in_predict_is_named_and_destroys_nothing(shop):
    done, _ = predict(shop, TABLE.rename(columns={"spend": "spent"}), status=2)
    assert "lacks the model's 'spend' (did you mean 'spent'?)" in done.stderr
    assert (
        "overwrite the input" in predict(shop, TABLE, "--output", "../new.csv", status=2)[0].stderr
    )


def test_the_logged_model_loads_registers_and_serves_outside_the_project(shop):
    rows = TABLE[:20].drop(columns="churn")
    of_command = predict(shop, rows)[1].drop(columns="customer_id")
    expected = of_command["predicted"].tolist()
    outside = Project(shop.path.parent)
    outside.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{shop / 'mlflow.db'}"
    model = shop.runs("train@random_forest")[0].outputs.model_outputs[0].model_id
    script = f"""
import mlflow, pandas, sys
mlflow.register_model("models:/{model}", "shop")
model = mlflow.pyfunc.load_model("models:/shop/1")
assert "mlartifacts" in sys.modules[model.loader_module].__file__
assert "classline" not in sys.modules
assert set(model.metadata.metadata["inputs"]) == set(model.metadata.signature.inputs.input_names())
print(*model.metadata.metadata["inputs"])
print(*model.predict(pandas.read_csv("new.csv"))["predicted"])
"""
    *_, names, predicted = outside.run(sys.executable, "-c", script).stdout.splitlines()
    assert sorted(names.split()) == ["joined", "member", "plan", "spend", "visits"]
    assert predicted.split() == expected

    url = f"http://127.0.0.1:{(port := free_port())}"
    with outside.start(
        "mlflow",
        "models",
        "serve",
        "-m",
        "models:/shop/1",
        "--port",
        port,
        "--env-manager",
        "local",
    ):
        wait_for(lambda: answers(f"{url}/ping"))
        records = rows.astype(object).where(rows != "", None).to_dict("records")
        assert records[0]["visits"] is records[0]["plan"] is None

        def ask(*rows, status=200):
            reply = requests.post(
                f"{url}/invocations", json={"dataframe_records": rows}, timeout=60
            )
            assert reply.status_code == status, reply.text
            return (
                pd.DataFrame(reply.json()["predictions"])
                if status == 200
                else reply.json()["message"]
            )

        shouted = [{name.upper(): cell for name, cell in row.items()} for row in records]
        for given in (records[:1], records, shouted):
            pd.testing.assert_frame_equal(
                ask(*given).drop(columns="unreadable"), of_command[: len(given)]
            )
        assert ask(records[1], records[1] | {"spend": "lots"})["unreadable"].tolist() == [
            "",
            "spend",
        ]
        with_garbage = ask(records[1], dict.fromkeys(records[1], "garbage"))
        assert with_garbage["predicted"][0] == of_command["predicted"][1]
        assert {"spend", "visits"} <= set(with_garbage["unreadable"][1].split(", "))
        assert "lacks the model's 'visits'" in ask({"spend": 5}, status=400)


def test_scores_by_a_column_retrain_nothing_and_name_no_customer(shop, tmp_path):
    project = shop.copy(tmp_path / "project")
    project.set({"evaluate.by": ["Member", "customer id"]})
    assert stages_run(project.dvc("repro", "report")) == {"configure", "report"}
    by = project.json("reports/details.json")["by"]
    assert by["rows"] == "cv"
    values = {name: [v["value"] for v in found["values"]] for name, found in by["columns"].items()}
    assert values == {"member": ["no", "yes"], "customer_id": ["(other values)"]}
    assert "| member | rows | accuracy" in (project / "reports/summary.md").read_text()
    page = (project / "reports/without_rows.html").read_text()
    assert "<h3>By member</h3>" in page
    assert "By class, on the cross-validation rows" in page
    assert "Confusion matrix, on the test rows" in page


def test_a_column_that_gives_the_label_away_heads_the_report_and_the_export(project, tmp_path):
    notes = sentences(400) + TABLE["churn"].map({"left": " account closed", "stayed": ""})
    TABLE.assign(notes=notes).to_csv(tmp_path / "shop.csv", index=False)
    project.classline("add", "../shop.csv")
    project.set({"models": ["sgd"]})
    project.dvc("repro", "report")
    warning = "- The column 'notes' gives the label away."
    assert f"index.html:\n\n{warning}" in (project / "reports/summary.md").read_text()
    showing = [
        p.name for p in (project / "reports").glob("*.*") if "account closed" in p.read_text()
    ]
    assert set(showing) - {"label_errors.csv"} == {"index.html"}
    project.classline("export", tmp_path / "out")
    assert warning in (tmp_path / "out/README.md").read_text().partition("pip install")[0]
