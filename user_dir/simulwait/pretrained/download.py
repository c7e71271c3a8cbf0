"""Files from the Hugging Face hub, or from its cache when the hub cannot be reached."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
from huggingface_hub import errors

from simulwait.core.errors import InputError


class NotOnHub(InputError):
    """The hub answered, and has no such model for this user."""


class NotCached(InputError):
    """The hub did not answer, and the model has not been downloaded."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name}: not downloaded yet, and Hugging Face cannot be reached")


class Remote(NamedTuple):
    """The version of a hub's model that is to be used."""

    commit: str
    cached: Path | None  # the commit's folder in the cache, if only that can be used


def cached_folder(name: str, file: str) -> Path | None:
    """The folder of the model's last known commit, if ``file`` is in it."""
    try:
        path = huggingface_hub.try_to_load_from_cache(name, file)
    except errors.HFValidationError:
        return None
    return Path(path).parent if isinstance(path, str) else None


def locate(name: str, file: str) -> Remote:
    """Finds the model's latest commit.

    Asks the hub once. A download would try again for half a minute when there is no network.
    """
    failure: InputError = NotCached(name)
    try:
        url = huggingface_hub.hf_hub_url(name, file)
        # A hotel's login page answers too, but names no commit.
        if commit := huggingface_hub.get_hf_file_metadata(url).commit_hash:
            return Remote(commit, None)
    except errors.GatedRepoError:
        failure = NotOnHub(f"{name}: accept its terms on Hugging Face, and set HF_TOKEN")
    except Exception as error:  # The errors of its HTTP client differ between its releases.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            failure = NotOnHub(f"{name}: no such file, nor a model that Hugging Face gives out")
    if folder := cached_folder(name, file):
        return Remote(folder.name, folder)
    raise failure


def download(name: str, required: str, others: list[str]) -> Path:
    """The folder with ``required``, and with those of the ``others`` that the model has."""
    commit, folder = locate(name, required)
    if folder:
        return folder
    try:
        for file in others:
            if huggingface_hub.try_to_load_from_cache(name, file, revision=commit) is None:
                with suppress(errors.RemoteEntryNotFoundError):
                    huggingface_hub.hf_hub_download(name, file, revision=commit)
        # Only this last call makes the cache point to the new commit, which is now complete.
        return Path(huggingface_hub.hf_hub_download(name, required)).parent
    except Exception as error:
        if folder := cached_folder(name, required):
            return folder
        raise InputError(f"{name}: the download failed: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    """The first line of an error's message, or else the name of its type."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
