"""Finds a published model's file: where the user says, or else on the Hugging Face Hub."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import biofw
from biofw_plugins.extractors.files import until_changed

FOLDER_VARIABLE = "BIOFW_MODELS"


@dataclass(frozen=True)
class PublishedModel:
    """One file of a repository on the Hugging Face Hub."""

    repository: str
    name: str
    sha256: str

    def find(self, named: Path | None) -> Path:
        """Return the file that is named, as it is, or else the published one, from a folder or the Hub.

        Only a file that a system's line names may be another model, since the results then show its path.
        """
        if named is None and not os.environ.get(FOLDER_VARIABLE):
            return _download(self)
        path = named or Path(os.environ[FOLDER_VARIABLE]).expanduser()
        if is_in_folder := named is None or path.is_dir():
            path /= self.name
        if not path.is_file():
            raise biofw.InputError(f"There is no file {path}. The model is published at {self.address}.")
        if is_in_folder:
            advice = "To run another model, give the step that file's own path."
            self.check(path, f"Save it anew from {self.address}. {advice}")
        return path

    def check(self, path: Path, advice: str) -> None:
        """Raise `InputError` unless a file has the published content."""
        if (found := _sha256(path)) != self.sha256:
            raise biofw.InputError(
                f"{path} is damaged or was replaced: its SHA-256 is {found}, and should be {self.sha256}. "
                f"{advice}"
            )

    @property
    def address(self) -> str:
        return f"https://huggingface.co/{self.repository}"


YUNET = PublishedModel(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = PublishedModel(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec.onnx",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)


@cache
def _download(model: PublishedModel) -> Path:
    by_hand = f"Save {model.name} from {model.address} in a folder, and name that in {FOLDER_VARIABLE}."
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        kept = try_to_load_from_cache(model.repository, model.name)
        path = Path(kept if isinstance(kept, str) else hf_hub_download(model.repository, model.name))
    except ImportError:
        raise biofw.InputError(
            f"Downloading a model needs the extra [face] of biofw. Or: {by_hand}"
        ) from None
    except Exception as error:  # the client passes on those of its HTTP library
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise biofw.InputError(f"Cannot download {model.name}: {cause}. {by_hand}") from None
    model.check(path, f"Delete {path.resolve()} to download it again.")
    return path


@until_changed
def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
