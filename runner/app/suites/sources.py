"""Pinned source packages. They are read as data: nothing is installed and no build code runs."""

import configparser
import hashlib
import os
import sys
import tarfile
from html.parser import HTMLParser
from pathlib import Path

import httpx
import msgspec
import platformdirs

from runner.app.suites.cases import staged, suites_folder
from runner.core.errors import UsageError

_PYPI = "https://pypi.org/simple"
_TIMEOUT = 60


class Pin(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    version: str
    sha256: str

    @property
    def filename(self) -> str:
        return f"{self.name}-{self.version}.tar.gz"


def package_files(pin: Pin) -> dict[str, bytes]:
    """The package's regular files, by their path below its top folder. It is downloaded once."""
    archive = suites_folder() / "sources" / pin.sha256
    if not archive.exists():
        with staged(archive) as draft:
            draft.write_bytes(_download(pin))
    with tarfile.open(archive) as tar:
        return {
            member.name.partition("/")[2]: stream.read()
            for member in tar
            if member.isfile() and (stream := tar.extractfile(member))
        }


def _download(pin: Pin) -> bytes:
    # Messages leave the URL out: an index's address often holds a password.
    remedy = "Check the network and pip's index-url (or PIP_INDEX_URL), then try again."
    try:
        with httpx.Client(follow_redirects=True, timeout=_TIMEOUT) as client:
            page = client.get(f"{_index_url().rstrip('/')}/{pin.name}/", headers={"Accept": "text/html"})
            links = (page.url.join(link) for link in _Links(page.raise_for_status().text).found)
            url = next((link for link in links if link.path.endswith(f"/{pin.filename}")), None)
            if url is None:
                raise UsageError(f"The package index does not list {pin.filename}. {remedy}")
            data = client.get(url).raise_for_status().content
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else str(error)
        raise UsageError(f"Could not download {pin.filename}: {cause}. {remedy}") from error
    if hashlib.sha256(data).hexdigest() != pin.sha256:
        raise UsageError(f"The download of {pin.filename} does not have its pinned SHA-256. {remedy}")
    return data


def _index_url() -> str:
    """Read as pip reads it, since pip itself is often absent from runner's environment."""
    folders = [
        platformdirs.site_config_path("pip"),
        Path("/etc"),
        Path.home() / ".pip",
        platformdirs.user_config_path("pip"),
        Path(sys.prefix),
    ]
    config = configparser.RawConfigParser()
    config.read([*(folder / "pip.conf" for folder in folders), os.environ.get("PIP_CONFIG_FILE", os.devnull)])
    return os.environ.get("PIP_INDEX_URL") or config.get("global", "index-url", fallback=_PYPI)


class _Links(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.found: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if (tag, name) == ("a", "href") and value]
