"""A stage that a user writes in stages/ behaves as any Python program does."""

from ruamel.yaml import YAML

PROGRAMS = {
    "say": "import sys\nprint(sys.argv[1])\n",
    "unclosed": (
        "import csv\n"
        "writer = csv.writer(open('rows.csv', 'w', newline=''))\n"
        "def main():\n"
        "    writer.writerows([number] for number in range(3000))\n"
        "main()\n"
    ),
    "handler": (
        "import atexit, pathlib\natexit.register(pathlib.Path('goodbye.txt').write_text, 'bye')\n"
    ),
    "parallel": (
        "from joblib import Parallel, delayed\n"
        "print('sum', sum(Parallel(2)(delayed(abs)(-number) for number in range(5))))\n"
    ),
}


def test_redirections_files_exit_handlers_and_workers_all_work(project):
    for name, program in PROGRAMS.items():
        (project / f"stages/{name}.py").write_text(program)
    commands = ["say first > a.txt", "say second > b.txt", "unclosed", "handler", "parallel"]
    stages = {f"s{n}": {"cmd": f"python -m stages.{words}"} for n, words in enumerate(commands)}
    YAML().dump({"stages": stages}, project / "dvc.yaml")

    assert "sum 10" in project.dvc("repro", timeout=120).stdout
    assert (project / "a.txt").read_text() == "first\n"
    assert (project / "b.txt").read_text() == "second\n"
    assert len((project / "rows.csv").read_text().splitlines()) == 3000
    assert (project / "goodbye.txt").read_text() == "bye"
