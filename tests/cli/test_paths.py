import pytest

from classline.cli import export, init
from classline.project.errors import UserError
from tests import samples


@pytest.mark.parametrize("name", ["file/new", "file/deeper/new"])
def test_a_folder_that_cannot_be_made_is_named(tmp_path, name):
    (tmp_path / "file").touch()
    samples.saved("sgd", samples.customer_data(100), tmp_path / "model")
    with pytest.raises(UserError, match="Could not make"):
        init.run(tmp_path / name)
    with pytest.raises(UserError, match="Could not make"):
        export.run(tmp_path / name, str(tmp_path / "model"))
