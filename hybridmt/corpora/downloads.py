"""Files that are downloaded once and checked by digest."""

from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from hybridmt.runtime.claims import claim
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import user_cache
from hybridmt.runtime.progress import log


def download_folder() -> Path:
    return user_cache() / "downloads"


def fetch(url: str, sha256: str) -> Path:
    """The local copy of `url`. A digest of another kind names its algorithm, as in `md5:...`."""
    import pooch
    import requests

    path = download_folder() / sha256.rpartition(":")[2][:16] / urlsplit(url).path.rpartition("/")[2]
    claim(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    by_hand = f"fetch it yourself and save it as {path}"

    def download(url: str, output_file: str, _: object) -> None:
        log.info("Downloading %s", url)
        pooch.HTTPDownloader(timeout=30, chunk_size=1 << 16)(url, output_file, None)

    pooch.get_logger().setLevel("WARNING")
    try:
        with FileLock(f"{path}.lock"):
            pooch.retrieve(url, sha256, fname=path.name, path=path.parent, downloader=download)
    except requests.RequestException as error:
        cause = "no connection" if error.response is None else f"HTTP {error.response.status_code}"
        raise UserError(f"Cannot download {url} ({cause}). Try again, or {by_hand}") from error
    except ValueError as error:
        raise UserError(f"{url} did not have the digest {sha256}. Try again, or {by_hand}") from error
    return path
