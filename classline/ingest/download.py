"""Downloading one file over HTTP, by the retry rules of Hugging Face's client.

The rules apply to datasets too. `hf_hub_download` is not used, because it does not retry a 5xx
response to the GET that transfers the file.
"""

import time
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import requests
from tqdm import tqdm

from classline.project.errors import UserError, without_credentials
from classline.project.files import file_hash

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 2**16
RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)
RETRYABLE_ERRORS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)
# The delay before each retry, unless the response's headers specify one.
BACKOFF_SECONDS = (1, 2, 4, 8, 8)
# The length of the hub's rate limit window.
MAX_DELAY_SECONDS = 300


@dataclass(frozen=True)
class Failure:
    reason: str
    is_retryable: bool = False
    # From the response's `RateLimit` or `Retry-After` header.
    delay_seconds: int | None = None


def download_file(
    base_urls: list[str], name: str, sha256: str, target: Path, remedy: str, token: str = ""
) -> None:
    """Write the file `name` to `target`, from the first of `base_urls` that serves `sha256`.

    Every URL is tried before any is retried. Partial files are left beside `target`, so it must
    be in a temporary directory. On failure, raise a `UserError` that ends with `remedy`.
    """
    pending = {
        base_url + name: target.with_name(f"{target.name}.{index}.partial")
        for index, base_url in enumerate(base_urls)
    }
    failures: dict[str, Failure] = {}
    retry_count = 0
    max_received_bytes = 0
    while pending:
        for url, partial_file in pending.items():
            print(f"Downloading {name}", flush=True)
            failure = _attempt_download(url, sha256, partial_file, token)
            if failure is None:
                partial_file.replace(target)
                return
            failures[url] = failure
        pending = {url: file for url, file in pending.items() if failures[url].is_retryable}
        received_bytes = sum(file.stat().st_size for file in pending.values())
        if received_bytes > max_received_bytes:  # a download that makes progress never gives up
            max_received_bytes = received_bytes
            retry_count = 0
        if not pending or retry_count == len(BACKOFF_SECONDS):
            break
        _wait_before_retry([failures[url] for url in pending], retry_count)
        retry_count += 1
    attempts = "".join(f"\n  {url}: {failure.reason}" for url, failure in failures.items())
    details = f" Tried:{without_credentials(attempts)}" if attempts else ""
    raise UserError(f"Could not download {name}.{details}\n{remedy}")


def _wait_before_retry(failures: list[Failure], retry_count: int) -> None:
    delays = [failure.delay_seconds for failure in failures if failure.delay_seconds is not None]
    seconds = max(delays, default=BACKOFF_SECONDS[retry_count])
    print(f"The download failed: {failures[0].reason}. Retrying in {seconds} s.", flush=True)
    time.sleep(seconds)


def _attempt_download(url: str, sha256: str, partial_file: Path, token: str) -> Failure | None:
    """Complete `partial_file`. Return None if it then has the hash `sha256`."""
    try:
        _resume_transfer(url, partial_file, token)
    except requests.HTTPError as error:
        assert error.response is not None
        if token and error.response.status_code == HTTPStatus.UNAUTHORIZED:
            # The hub rejects an invalid token even for public files.
            print("The server rejected HF_TOKEN (HTTP 401). Retrying without it.", flush=True)
            return _attempt_download(url, sha256, partial_file, token="")
        return _describe_response(error.response)
    except requests.Timeout:
        return Failure(f"no response in {TIMEOUT_SECONDS} seconds", is_retryable=True)
    except requests.RequestException as error:
        is_retryable = isinstance(error, RETRYABLE_ERRORS)
        return Failure(f"the connection failed ({type(error).__name__})", is_retryable)
    if file_hash(partial_file) != sha256:
        return Failure("the file has the wrong SHA-256")
    return None


def _resume_transfer(url: str, partial_file: Path, token: str) -> None:
    """Append the missing bytes to `partial_file`, or rewrite it if the server ignores `Range`."""
    partial_file.touch()
    offset = partial_file.stat().st_size
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if offset:  # it counts decoded bytes
        headers |= {"Range": f"bytes={offset}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            offset = 0
        length = response.headers.get("Content-Length", "")
        total = offset + int(length) if length.isdecimal() else None
        progress = tqdm(total=total, initial=offset, unit="B", unit_scale=True, ncols=79)
        with progress, partial_file.open("ab" if offset else "wb") as file:
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk)
                progress.update(len(chunk))


def _describe_response(response: requests.Response) -> Failure:
    reason = f"HTTP {response.status_code}"
    retry_after = response.headers.get("Retry-After", "")
    delay_seconds = min(int(retry_after), MAX_DELAY_SECONDS) if retry_after.isdecimal() else None
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        from huggingface_hub.utils import parse_ratelimit_headers  # slow to import

        reason += ", too many requests from this network"
        rate_limit = parse_ratelimit_headers(response.headers)
        if rate_limit and rate_limit.remaining == 0:
            # The header's value is rounded down.
            delay_seconds = min(rate_limit.reset_in_seconds, MAX_DELAY_SECONDS) + 1
    return Failure(reason, response.status_code in RETRYABLE_STATUSES, delay_seconds)
