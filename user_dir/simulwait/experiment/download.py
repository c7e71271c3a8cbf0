"""Fetches a corpus from its makers, and checks that it is the one that the recipe means."""

import hashlib
import shutil
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.text.files import replacing


def sha256(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def download(files: dict[str, str], folder: Path) -> None:
    """Each URL is saved under its last path element, and a tar archive is unpacked beside it."""
    for url, checksum in files.items():
        path = folder / url.rpartition("/")[2]
        if path.exists() and sha256(path) == checksum:
            continue
        print(f"# downloading {url}", flush=True)
        with replacing(path) as draft, draft.open("wb") as file:
            try:
                with urllib.request.urlopen(url, timeout=60) as response:
                    shutil.copyfileobj(response, file)
            except (OSError, HTTPException, ValueError) as error:
                raise InputError(
                    f"{url}: cannot download it ({error}); fetch the corpus and give --data-dir"
                ) from None
            file.flush()
            if (found := sha256(draft)) != checksum:
                raise InputError(f"{url}: its SHA-256 is {found}, and the recipe says {checksum}")
            if path.name.endswith((".tar.gz", ".tgz")):
                _unpack(draft, folder, url)


def _unpack(archive: Path, folder: Path, url: str) -> None:
    """Plain files only, and none outside ``folder``. tarfile has no filter before Python 3.11.4."""
    with tarfile.open(archive) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            place = (folder / member.name).resolve()
            if not place.is_relative_to(folder.resolve()):
                raise InputError(f"{url}: has a file outside its folder, {member.name}")
            content = tar.extractfile(member)
            assert content
            with replacing(place) as draft, draft.open("wb") as file:
                shutil.copyfileobj(content, file)
