import hashlib
import io
import tarfile
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from classline.config.source import Archive, Source
from classline.ingest import download
from classline.ingest.fetch import cached
from classline.ingest.formats.load import read_source
from classline.ingest.pretrained_files import NETWORKS, WEIGHTS, pretrained_files
from classline.project.errors import UserError
from classline.workspace.snapshots import locate
from tests.servers import file_server

CONTENT = b"rows" * 50_000


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def source(*urls):
    return Source(format="idx", train=["f"], urls=list(urls), sha256={"f": sha256(CONTENT)})


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLASSLINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "set"


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    """The delays before retries, which are recorded instead of waited for."""
    seconds = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


def respond_in_order(*handlers):
    """Return a handler that uses each of `handlers` once, and then sends the whole file."""
    remaining = list(handlers)
    return lambda request: (remaining.pop(0) if remaining else send_content)(request)


def send_content(request):
    request.send(CONTENT, len(CONTENT))


def test_the_next_address_is_tried_and_the_file_is_fetched_once(capsys):
    with file_server({"/bad/f": b"other", "/good/f": CONTENT}) as (url, asked):
        places = source(f"{url}/gone/", f"{url}/bad/", f"{url}/good/")
        assert (locate("set", places) / "f").read_bytes() == CONTENT
        locate("set", places)
    assert asked == ["/gone/f", "/bad/f", "/good/f"]
    assert "100%" in capsys.readouterr().err


def test_a_failure_keeps_nothing_and_says_what_was_tried(cache, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.3)
    over = threading.Event()
    files = {
        "/bad/f": b"other",
        "/cut/f": lambda request: request.send(CONTENT[:100], len(CONTENT)),
        "/slow/f": lambda _: over.wait(10),
    }
    with file_server(files) as (url, _), pytest.raises(UserError) as error:
        secret = url.replace("://", "://me:hunter2@")
        locate("set", source(*(f"{secret}/{way}/" for way in ("gone", "bad", "cut", "slow"))))
    over.set()
    for line in (
        "gone/f: HTTP 404",
        "bad/f: the file has the wrong",
        "cut/f: the connection",
        "slow/f: no response",
    ):
        assert f"{url}/{line}" in str(error.value)
    assert "CLASSLINE_MIRROR" in str(error.value)
    assert "hunter2" not in str(error.value)
    assert list(cache.iterdir()) == []


def test_a_truncated_file_in_the_cache_is_fetched_again(cache):
    cache.mkdir(parents=True)
    (cache / "f").write_bytes(CONTENT[:10])
    with file_server({"/f": CONTENT}) as (url, _):
        assert (locate("set", source(f"{url}/")) / "f").read_bytes() == CONTENT


def test_a_mirror_url_replaces_the_upstream_addresses(monkeypatch):
    with file_server({"/mirror/set/f": CONTENT}) as (url, asked):
        monkeypatch.setenv("CLASSLINE_MIRROR", f"{url}/mirror")
        locate("set", source(f"{url}/upstream/"))
    assert asked == ["/mirror/set/f"]


@pytest.mark.parametrize(
    ("offline", "requests"), [("1", 0), ("True", 0), ("0", 1), ("false", 1), ("", 1)]
)
def test_offline_means_what_it_does_to_hugging_face(monkeypatch, offline, requests):
    monkeypatch.setenv("HF_HUB_OFFLINE", offline)
    with file_server({}) as (url, asked):
        monkeypatch.setenv("HF_ENDPOINT", url)
        with pytest.raises(UserError, match="Could not download"):
            pretrained_files("dinov2-small")
    assert len(asked) == requests


TRANSIENT_FAILURES = {
    **{
        str(status): lambda request, status=status: request.refuse(status)
        for status in (408, 429, 500, 502, 503, 504)
    },
    "closed before the headers": lambda _: None,
    "closed in the body": lambda request: request.send(CONTENT[:100_000], len(CONTENT)),
}


@pytest.mark.parametrize("failure", TRANSIENT_FAILURES)
def test_a_transient_failure_is_retried(failure, delays):
    with file_server({"/f": respond_in_order(TRANSIENT_FAILURES[failure])}) as (url, paths):
        assert (locate("set", source(f"{url}/")) / "f").read_bytes() == CONTENT
    assert (len(paths), delays) == (2, [1])


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("429", "HTTP 429, too many requests"),
        ("503", "HTTP 503"),
        ("closed in the body", "the connection failed"),
    ],
)
def test_retries_back_off_and_end_with_the_reason(failure, reason, delays):
    with (
        file_server({"/f": TRANSIENT_FAILURES[failure]}) as (url, paths),
        pytest.raises(UserError, match=reason),
    ):
        locate("set", source(f"{url}/"))
    assert (len(paths), delays) == (6, [1, 2, 4, 8, 8])


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [
        (429, {"RateLimit": '"resolvers";r=0;t=240'}, 241),
        (429, {"RateLimit": '"resolvers";r=9;t=240'}, 1),
        (429, {"Retry_After": "0"}, 0),
        (503, {"Retry_After": "90"}, 90),
        (503, {"Retry_After": "86400"}, 300),
    ],
)
def test_the_server_specifies_the_delay(status, headers, expected, delays):
    handler = respond_in_order(lambda request: request.refuse(status, **headers))
    with file_server({"/f": handler}) as (url, _):
        locate("set", source(f"{url}/"))
    assert delays == [expected]


def test_a_download_resumes_for_as_long_as_it_makes_progress(monkeypatch):
    monkeypatch.setattr(download, "CHUNK_BYTES", 1000)
    offsets = []

    def send_next_range(request):
        offset = int(request.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        offsets.append(offset)
        request.refuse(206 if offset else 200, Content_Length=str(len(CONTENT) - offset))
        request.wfile.write(CONTENT[offset : offset + 20_000])

    with file_server({"/f": send_next_range}) as (url, _):
        assert (locate("set", source(f"{url}/")) / "f").read_bytes() == CONTENT
    assert offsets == list(range(0, len(CONTENT), 20_000))


def test_the_next_url_is_tried_before_a_retry(delays):
    with file_server({"/busy/f": TRANSIENT_FAILURES["503"], "/f": CONTENT}) as (url, paths):
        locate("set", source(f"{url}/busy/", f"{url}/"))
    assert (paths, delays) == (["/busy/f", "/f"], [])


def test_an_invalid_token_does_not_block_a_public_file(capsys):
    def reject_tokens(request):
        return request.refuse(401) if request.headers["Authorization"] else send_content(request)

    with file_server({"/f": reject_tokens}) as (url, _):
        directory = cached("set", source(f"{url}/"), remedy="", token="expired")
    assert (directory / "f").read_bytes() == CONTENT
    assert "HF_TOKEN" in capsys.readouterr().out


def test_the_token_goes_to_the_hub_and_neither_to_its_storage_nor_to_a_dataset(monkeypatch):
    tokens = []

    def of_storage(request):
        tokens.append(request.headers["Authorization"])
        request.send(CONTENT, len(CONTENT))

    def of_hub(request):
        tokens.append(request.headers["Authorization"])
        request.refuse(302, Location=f"{storage}/f")

    path = f"/{NETWORKS['e5-small-v2'].path_on_hub}{WEIGHTS}"
    monkeypatch.setenv("HF_TOKEN", "hunter2")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    with file_server({"/f": of_storage}) as (storage, _), file_server({path: of_hub}) as (hub, _):
        monkeypatch.setenv("HF_ENDPOINT", hub)
        with pytest.raises(UserError, match="wrong SHA-256") as error:
            pretrained_files("e5-small-v2")
        locate("set", source(f"{storage}/"))
    assert tokens == ["Bearer hunter2", None, None]
    assert "hunter2" not in str(error.value)


def test_a_mirror_folder_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("CLASSLINE_MIRROR", str(tmp_path))
    places = source("http://127.0.0.1/unused/")
    with pytest.raises(UserError, match="does not exist"):
        locate("set", places)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/f").write_bytes(b"other")
    with pytest.raises(UserError, match="wrong SHA-256"):
        locate("set", places)
    (tmp_path / "set/f").write_bytes(CONTENT)
    assert locate("set", places) == tmp_path / "set"


def test_cifar_is_read_from_its_archive(cache):
    images = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    records = [bytes([n]) + image.transpose(2, 0, 1).tobytes() for n, image in enumerate(images)]
    files = {"train.bin": b"".join(records[:3]), "test.bin": records[3]}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in (files | {"readme.html": b"unused"}).items():
            member = tarfile.TarInfo(f"batches/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))

    with file_server({"/c.tar.gz": packed.getvalue()}) as (url, _):
        cifar = Source(
            format="cifar",
            train=["train.bin"],
            test=["test.bin"],
            urls=[f"{url}/"],
            archive=Archive(name="c.tar.gz", sha256=sha256(packed.getvalue()), folder="batches"),
            sha256={name: sha256(content) for name, content in files.items()},
        )
        dataset = read_source(cifar, locate("set", cifar))
    assert np.array_equal(dataset.inputs["images"].array.pixels, images)
    assert dataset.index["label"].tolist() == ["0", "1", "2", "3"]
    assert dataset.index["official_test"].tolist() == [False, False, False, True]
    assert {path.name for path in cache.iterdir()} == set(files)
