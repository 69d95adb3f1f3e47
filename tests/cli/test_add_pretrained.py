import numpy as np
from ruamel.yaml import YAML

from classline.ingest.pretrained_files import NETWORKS, WEIGHTS
from tests.samples import messages, write_image_folders
from tests.servers import file_server


def add(project, tmp_path, side, count=6):
    images = np.random.default_rng(0).integers(0, 256, (count, side, side, 3), np.uint8)
    labels = "ab" * (count // 2)
    done = project.classline("add", write_image_folders(tmp_path / "pets", images, labels))
    return done.stdout, YAML().load(project / "datasets/pets.yaml")["source"].get("backbone")


def test_a_failed_download_keeps_the_network_and_the_next_run_retries_it(project, tmp_path):
    def send_unavailable(request):
        request.refuse(503, Retry_After="0")

    path = f"/{NETWORKS['dinov2-small'].path_on_hub}{WEIGHTS}"
    with file_server({path: send_unavailable}) as (url, paths):
        project.environment |= {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0"}
        output, backbone = add(project, tmp_path, 100, count=20)
        assert (len(paths), backbone["name"]) == (6, "dinov2-small")
        assert f"Could not download {WEIGHTS}" in output
        assert "dvc repro" in output

        error = project.dvc("repro", "features", status="failure").stderr
        assert len(paths) == 12
        assert "HTTP 503" in error


def test_small_images_need_no_download(project, tmp_path):
    with file_server({}) as (url, asked):
        project.environment |= {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0"}
        assert add(project, tmp_path, 32)[1] is None
    assert asked == []


def test_with_downloads_disabled_a_text_is_learned_by_its_words(project, tmp_path):
    table, targets = messages(60)
    table.assign(topic=targets).to_csv(tmp_path / "mail.csv", index=False)
    said = project.classline("add", tmp_path / "mail.csv", "--label", "topic").stdout
    assert "will learn from the text's words alone" in said
    assert "encoder" not in YAML().load(project / "datasets/mail.yaml")["source"]
