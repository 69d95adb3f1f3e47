from classline.workspace import params_file


def test_a_value_can_be_set_in_a_section_that_was_left_blank(tmp_path):
    (path := tmp_path / "params.yaml").write_text("seed: 1  # mine\nmlp:\n")
    params_file.update(path, {"mlp.dropout": 0.2})
    assert path.read_text() == "seed: 1  # mine\nmlp:\n  dropout: 0.2\n"
