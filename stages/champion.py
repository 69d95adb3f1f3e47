"""Has the champion, if there is one, answer the test rows that may score it."""

from classline.config.dataset_file import Champion
from classline.config.source import Source
from classline.project.errors import exit_on_user_error
from classline.project.files import read_json, write_text
from classline.tracking.record import feature_cache
from classline.workspace import layout


@exit_on_user_error()
def main() -> None:
    settings = read_json(layout.SETTINGS / "champion.json")
    if settings["champion"] is None:
        write_text(layout.CHAMPION_SCORES / "none.txt", "This dataset has no champion.\n")
        return
    from classline.workspace.champion_files import write_champion_answers  # slow to import

    champion = Champion(**settings["champion"])
    write_champion_answers(champion, Source(**settings["source"]), feature_cache())


if __name__ == "__main__":
    main()
