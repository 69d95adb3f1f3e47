"""The report of a real run, in a real browser."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from classline.reporting.markdown import table
from classline.reporting.spreadsheet import to_csv
from tests.project import Project

ODD_NAMES = ["<b>", "a|b", "$x^$", "_=1+1", "<img src=x onerror=alert(1)>", "猫", "{{ 7*7 }}"]


@pytest.fixture(scope="module", params=[2, 24, 200])
def run(request, tmp_path_factory):
    names = [*ODD_NAMES, *(f"a rather long class name {n}" for n in range(200))][: request.param]
    random = np.random.default_rng(0)
    targets = np.arange(max(10 * len(names), 200)) % len(names)
    inputs = random.normal(size=(len(names), 64))[targets] + random.normal(0, 3, (len(targets), 64))
    rows = pd.DataFrame(inputs[:, :20].round(3)).add_prefix("<i>x")
    if len(names) > 2:
        rows = pd.DataFrame((128 + 25 * inputs).clip(0, 255).astype(int)).add_prefix("pixel")

    project = Project.create(tmp_path_factory.mktemp("report") / "project")
    rows.assign(label=np.take(names, targets)).to_csv(project.path.parent / "odd.csv", index=False)
    project.classline("add", "../odd.csv")
    project.set({"models": ["sgd"], "sgd.max_iter": 5})
    project.dvc("repro", "report")
    return project, names


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_opens_offline_fits_the_window_and_keeps_names_as_text(run, browser, width):
    project, names = run
    page = browser.new_page(viewport={"width": width, "height": 900})
    outside = []
    page.on("request", lambda r: r.url.startswith(("data:", "file:")) or outside.append(r.url))
    page.on("console", lambda message: outside.append(message.text))
    page.goto((project / "reports/index.html").as_uri())

    assert outside == []
    assert page.locator(".verdict").inner_text().startswith("sgd is the best model")
    assert page.locator("section").first.get_attribute("id") == "leaderboard"
    assert page.locator("#leaderboard tbody th").all_inner_texts() == ["sgd", "baseline"]
    assert sorted(page.locator("#counts tbody th").all_text_contents()) == sorted(names)
    assert page.locator("i, script, img[onerror]").count() == 0
    assert page.locator("img.plot").count() >= 2
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("document.documentElement.scrollHeight") < 8000
    assert page.get_by_text("Most confident mistakes").is_visible()
    page.close()


def test_a_phone_keeps_row_names_and_legible_labels_also_in_the_dark(run, browser):
    project, _ = run
    page = browser.new_page(viewport={"width": 390, "height": 900}, color_scheme="dark")
    page.goto((project / "reports/index.html").as_uri())
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 31)"

    name = page.locator("#leaderboard tbody th").first
    before = name.bounding_box()["x"]
    assert page.locator("#leaderboard .scroll").evaluate(
        "box => (box.scrollLeft = 999, box.scrollLeft)"
    )
    assert name.bounding_box()["x"] == pytest.approx(before, abs=1)
    scales = page.locator("picture img").evaluate_all(
        "all => all.map(i => i.width / i.naturalWidth)"
    )
    assert min(scales) > 0.9
    page.close()


def test_the_page_shows_what_decides_explains_it_and_lists_mistakes_in_order(run, browser):
    project, names = run
    page = browser.new_page()
    page.goto((project / "reports/index.html").as_uri())
    headings = [
        " ".join(h.split()) for h in page.locator("#leaderboard thead th").all_inner_texts()
    ]
    assert "cross-validation log_loss" in headings
    explained = page.locator("#metrics dt").all_inner_texts()
    assert set(explained) == {heading.partition(" ")[2] for heading in headings[1:]}
    assert "validation" not in page.locator("#counts thead th").all_inner_texts()

    mistakes = page.locator("h3:text('Most confident mistakes') + div").inner_text()
    confidences = [float(share) for share in re.findall(r"([\d.]+)%", mistakes)]
    assert len(confidences) > 1
    assert confidences == sorted(confidences, reverse=True)
    if len(names) == 2:  # a table
        lines = (project.path.parent / "odd.csv").read_text().splitlines()
        number, actual = re.search(r"line (\d+)\s+(\S+)", mistakes).groups()
        assert lines[int(number) - 1].endswith(f",{actual}")
    page.close()


def test_the_copy_for_remote_trackers_has_no_rows_or_pictures(run):
    project, _ = run
    whole, bare = (
        (project / f"reports/{name}.html").read_text() for name in ("index", "without_rows")
    )
    for marks in (("confident mistakes",), ('class="sample"', "Pair plot")):
        assert any(mark in whole for mark in marks)
        assert not any(mark in bare for mark in marks)


def test_markdown_shows_any_text_as_it_is():
    texts = [*ODD_NAMES, "*a*", "_a_", "`a`", "[a](b)", "&amp;", "a\\", "f1_macro", "~~a~~"]
    tokens = (
        MarkdownIt().enable(["table", "strikethrough"]).parse(table(["x"], [[t] for t in texts]))
    )
    cells = [token.children for token in tokens if token.type == "inline"][1:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", t)] for t in texts
    ]


def test_a_spreadsheet_runs_no_cell_and_numbers_stay_numbers():
    cells = ["=1+1", "@a", "+a", "-2+3", "\t=a", "a\r=b", "-1", "plain"]
    written = [row[0] for row in csv.reader(io.StringIO(to_csv(pd.DataFrame({"=h": cells}))))]
    assert written == ["'=h", "'=1+1", "'@a", "'+a", "'-2+3", "'\t=a", "a\n=b", "-1", "plain"]
