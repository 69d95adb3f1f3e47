"""The tutorial's commands, run as written, must print what the tutorial shows.

Another processor rounds differently. That can change the answer on a row, and which of two nearly
equal models wins. So scores have a tolerance, and another winner must be as good as the one shown.
"""

import re
import shutil

import pytest

from tests.project import ROOT, Project

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
# A block of commands, and the block of output that follows it, if any does.
STEPS = re.findall(r"```sh\n(.*?)```\s*(?:```text\n(.*?)```)?", TUTORIAL, re.S)

# One of the 90 test rows moves a score by 0.011, and an end of its interval by a little more.
TOLERANCE = 0.02
# About three of the 360 cross-validated rows.
NEARLY_EQUAL = 0.01
# Counts are no figures: they must be exact.
FIGURE = re.compile(r"((?:(?<=[ (])[-+])?(?:\d+\.\d+%?|\d+%))")

CHAMPION = re.compile(r"(\w+) is now the champion")
CHALLENGER = re.compile(r"(\w+) is within noise of the champion")
WINNERS_NAME = re.compile(r"\w+(?= is the best model| is now the champion)")
WHY_IT_WON = re.compile(r"(?<=is the best model, by cross-validation).*?(It|The ensemble) gets")


def on_one_line(text):
    return " ".join(text.split())


def without_winner(text):
    return WHY_IT_WON.sub(". It gets", WINNERS_NAME.sub("WINNER", text))


def shown_passages():
    """Yields each paragraph and each row of a table, since nearly equal rows may change places."""
    for step, (_, shown) in enumerate(STEPS):
        for paragraph in re.split(r"^(?:\.\.\.)?\n", shown, flags=re.M):
            is_table = paragraph.startswith((" ", "|"))
            for passage in paragraph.splitlines() if is_table else [paragraph]:
                if passage:
                    yield step, on_one_line(passage)


def value_of(figure):
    return float(figure[:-1]) / 100 if figure.endswith("%") else float(figure)


def winners_behind(step, passage):
    """Returns the patterns that name the winners whose own figures the passage shows."""
    if CHALLENGER.search(passage):
        return [CHAMPION, CHALLENGER]
    commands, _ = STEPS[step]
    if re.search("classline (predict|check)", commands) and FIGURE.search(passage):
        return [CHAMPION]
    return []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def outputs(folder):
    """What each step prints. It is also saved beside the project, to update the tutorial from."""
    project = Project.create(folder / "project")
    outputs = []
    for step, (commands, _) in enumerate(STEPS):
        if "curl" in commands and not shutil.which("curl"):
            continue
        output = project.run("bash", "-ec", f"exec 2>&1\n{commands}").stdout
        (folder / f"step-{step}.txt").write_text(output)
        assert "Traceback" not in output, output
        outputs.append(on_one_line(output))
    return outputs


@pytest.fixture(scope="module")
def printed(outputs):
    return " ".join(outputs)


def test_every_block_of_the_tutorial_is_checked():
    assert len(STEPS) == TUTORIAL.count("```sh")
    assert len({step for step, _ in shown_passages()}) == TUTORIAL.count("```text")


@pytest.mark.parametrize(("step", "passage"), list(shown_passages()), ids=lambda v: str(v)[:30])
def test_a_step_prints_the_words_and_the_figures_that_are_shown(outputs, printed, step, passage):
    for winner in winners_behind(step, passage):
        shown_name = winner.findall(TUTORIAL)[-1]
        printed_name = winner.findall(printed)[-1]
        if printed_name != shown_name:
            pytest.skip(f"These figures are {shown_name}'s, and {printed_name} won here.")

    pieces = FIGURE.split(without_winner(passage))
    words = pieces[::2]
    shown_figures = pieces[1::2]
    pattern = FIGURE.pattern.join(map(re.escape, words))
    match = re.search(pattern, without_winner(outputs[step]))
    assert match, f"{passage}\nis not in\n{outputs[step]}"
    expected = pytest.approx(list(map(value_of, shown_figures)), abs=TOLERANCE)
    assert list(map(value_of, match.groups())) == expected, match[0]


def test_the_best_model_becomes_the_champion_and_is_as_good_as_the_one_shown(printed):
    champion = CHAMPION.search(printed)[1]
    assert champion == re.search(r"(\w+) is the best model", printed)[1]

    def cv_score(model):
        return float(re.search(rf" {model} (\d\.\d+) \(", printed)[1])

    assert cv_score(champion) == pytest.approx(
        cv_score(CHAMPION.search(TUTORIAL)[1]), abs=NEARLY_EQUAL
    )


def test_the_story_holds_whichever_model_wins(printed, folder):
    assert re.search(r"reason_3 B086,malignant,\S+ .* raises 'malignant'", printed)
    assert float(re.search(r"\| accuracy \| (\S+)", printed)[1]) > 0.95
    assert CHALLENGER.search(printed.partition("HEAD to workspace")[2])
    assert (folder / "biopsy-model/model/model.json").exists()


@pytest.mark.skipif(not shutil.which("curl"), reason="the request needs curl")
def test_the_exported_server_answers(outputs):
    assert re.findall(r'"predicted": "(\w+)"', outputs[-1]) == ["malignant", "benign"]
