"""Weights that livefaces does not ship: finding them, and the one download that it ever makes."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from livefaces.errors import Unavailable
from livefaces.storage.home import replacing

_CONNECT_S, _STALL_S = 4, 20
_CHUNK_BYTES = 1 << 16


def named_folder() -> Path | None:
    """The folder of models that the user has named, if any."""
    return Path(folder).expanduser() if (folder := os.environ.get("LIVEFACES_MODEL_DIR")) else None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class HubFile:
    """A file on the Hugging Face hub."""

    title: str
    repository: str
    file_name: str
    sha256: str
    size_bytes: int

    def path(self, home: Path) -> Path:
        """Where it is kept, whether or not it is there yet."""
        return (named_folder() or home / "models") / self.file_name

    def checked_path(self, home: Path) -> Path:
        """Its path, if it is the very file that the calibration holds for."""
        path = self.path(home)
        if not path.is_file():
            raise Unavailable(
                f"The {self.title} model is not at {path}. `livefaces enroll` downloads it, "
                "or set LIVEFACES_MODEL_DIR to a folder that holds it."
            )
        if sha256_of(path) != self.sha256:
            raise Unavailable(f"{path} has the wrong SHA-256. Delete it, and fetch it again.")
        return path

    def download(self, home: Path, advance: Callable[[int], None]) -> None:
        """Fetches it by a plain GET, since the hub's own client also sends details of the machine."""
        import requests

        if named_folder():
            raise Unavailable(f"LIVEFACES_MODEL_DIR holds no {self.file_name}")
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        url = f"{hub}/{self.repository}/resolve/main/{self.file_name}"
        digest = hashlib.sha256()
        try:
            # The time-out of requests covers neither looking the name up nor trying all of its addresses.
            answer = ThreadPoolExecutor(1).submit(requests.get, url, stream=True, timeout=(_CONNECT_S, _STALL_S))
            with answer.result(_CONNECT_S) as response:
                if not response.ok:
                    raise Unavailable(f"the hub answered {response.status_code}")
                with replacing(self.path(home)) as file:
                    for chunk in response.iter_content(_CHUNK_BYTES):
                        digest.update(chunk)
                        advance(file.write(chunk))
                        if file.tell() > self.size_bytes:
                            break
                    if digest.hexdigest() != self.sha256:
                        raise Unavailable("the download has the wrong SHA-256")
        except (requests.RequestException, TimeoutError):
            raise Unavailable("the hub cannot be reached") from None


SFACE = HubFile(
    "SFace",
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    size_bytes=10_667_852,
)
