from tests import samples


def test_one_core_gives_the_bytes_of_several(project, tmp_path):
    samples.customers(3333).to_csv(tmp_path / "customers.csv", index=False)
    project.classline("add", tmp_path / "customers.csv")
    project.set({"models": ["kernel"], "evaluate.cv_folds": 2, "split.test": 0.5})
    project.dvc("repro", "evaluate@kernel")
    with_several = (project / "dvc.lock").read_text()

    for name in ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        project.environment[name] = "1"
    project.dvc("repro", "-sf", "train@kernel", "evaluate@kernel")
    assert (project / "dvc.lock").read_text() == with_several
