"""Downloads a public data set, checks it against its checksums, and unpacks it."""

import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import pooch

from biofw.errors import BiofwError, InputError
from biofw.protocols.schema import Download, RemoteFile

MAX_UNPACKED_BYTES = 64 << 30

_ARCHIVES = (".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")


def fetch(download: Download, folder: Path, announce: Callable[[str], None]) -> None:
    """Download a set into `folder`, which appears only once it is complete.

    An archive's single top folder is left out of the paths.
    """
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} already holds files. Choose another folder with --to.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".biofw-fetch-", dir=folder.parent) as scratch:
            staging = Path(scratch, "data")
            staging.mkdir(mode=0o700)
            for file in download.files:
                announce(f"Downloading {file.name} from {file.url}")
                path = _download(file, Path(scratch, "downloads"))
                if file.name.endswith(_ARCHIVES):
                    _unpack(path, staging)
                else:
                    path.replace(staging / file.name)
            if folder.exists():
                folder.rmdir()
            staging.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None


def _download(file: RemoteFile, folder: Path) -> Path:
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(file.url, f"sha256:{file.sha256}", fname=file.name, path=folder))
    except OSError as error:  # which requests' errors are too
        raise BiofwError(f"Cannot download {file.url}: {error}") from None
    except ValueError:
        raise InputError(f"The file at {file.url} does not have the checksum {file.sha256}.") from None


def _unpack(path: Path, folder: Path) -> None:
    """Writes plain files only. pooch's own unpacking follows links and `..` before Python 3.12."""
    try:
        with tarfile.open(path) as archive:
            members = [member for member in archive if not member.isdir()]
            if sum(member.size for member in members) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path.name} would unpack to more than {MAX_UNPACKED_BYTES >> 30} GiB.")
            names = [Path(member.name) for member in members]
            for member, name in zip(members, names, strict=True):
                if not member.isfile() or name.anchor or ".." in name.parts:
                    raise InputError(f"{path.name} holds {member.name!r}: a link, or outside its folder.")
            top = {name.parts[0] if len(name.parts) > 1 else "" for name in names}
            for member, name in zip(members, names, strict=True):
                target = folder / (name.relative_to(*top) if len(top) == 1 else name)
                target.parent.mkdir(parents=True, exist_ok=True)
                source = archive.extractfile(member)
                assert source is not None
                with source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"{path.name} is a damaged archive: {error}") from None
