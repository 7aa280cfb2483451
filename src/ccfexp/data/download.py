"""Public data from the data folder, or else from its owner."""

import logging
import shutil
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock

from ccfexp.errors import DataError
from ccfexp.files import atomic_path

_log = logging.getLogger(__name__)
_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Download:
    """An owner's file, or an archive whose `members` are unpacked into `data_dir/folder`."""

    url: str
    checksum: str  # SHA-256, or "md5:..." where the owner publishes no other
    folder: str
    members: tuple[str, ...]

    def fetch(self, data_dir: Path) -> dict[str, Path]:
        paths = {member: data_dir / self.folder / member for member in self.members}
        if not all(path.is_file() for path in paths.values()):
            try:
                data_dir.mkdir(parents=True, exist_ok=True)
                with FileLock(data_dir / f".{self.folder}.lock"):
                    self._fill({name: path for name, path in paths.items() if not path.is_file()})
            except (OSError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
                cause = "its checksum is wrong" if "hash of" in str(error) else type(error).__name__
                raise DataError(
                    f"Could not download {self.url} ({cause}). Fetch it yourself and put "
                    f"{', '.join(self.members)} in {data_dir / self.folder}, or set data_dir."
                ) from error
        return paths

    def _fill(self, missing: dict[str, Path]) -> None:
        if not missing:
            return
        import pooch

        _log.info("Downloading %s", self.url)
        pooch.get_logger().setLevel(logging.WARNING)
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)
        with tempfile.TemporaryDirectory() as folder:
            fetched = pooch.retrieve(self.url, self.checksum, path=folder, downloader=downloader)
            for member, path in missing.items():
                with atomic_path(path) as scratch:
                    if self.url.endswith(".zip"):
                        scratch.write_bytes(_read_member(fetched, member))
                    elif self.url.endswith(".tar.gz"):
                        scratch.write_bytes(_read_tar_member(fetched, member))
                    else:
                        shutil.copyfile(fetched, scratch)


def _read_member(archive_path: str, member: str) -> bytes:
    with zipfile.ZipFile(archive_path) as archive:
        for name in archive.namelist():
            if PurePosixPath(name).match(member):
                return archive.read(name)
    raise FileNotFoundError(member)


def _read_tar_member(archive_path: str, member: str) -> bytes:
    with tarfile.open(archive_path) as archive:
        for entry in archive:
            if PurePosixPath(entry.name).match(member) and (file := archive.extractfile(entry)):
                return file.read()
    raise FileNotFoundError(member)
