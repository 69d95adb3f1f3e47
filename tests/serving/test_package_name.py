import re

from hypothesis import given
from hypothesis import strategies as st

from classline.serving.package_name import default_name, package_name


@given(st.text(), st.text())
def test_any_dataset_and_folder_give_a_name_that_pip_and_python_take(dataset, folder):
    assert re.fullmatch("classline(_[a-z0-9]+)+", default_name(dataset, folder))


def test_folders_with_few_letters_in_ascii_get_names_of_their_own():
    folders = ["模型一", "模型二", "v1 α", "v1 β", "+", "-", "x" * 250 + "1", "x" * 250 + "2"]  # noqa: RUF001
    names = {default_name("churn", folder) for folder in folders}
    assert len(names) == len(folders)
    assert max(map(len, names)) < 100


def test_no_name_is_one_that_classline_installs():
    assert package_name("Project") == "classline_project_model"
    assert default_name("dvc", "utf8") == "classline_dvc_utf8_model"
