"""Finding the SFace file, and the one download that livefaces ever makes."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from livefaces.errors import LivefacesError
from livefaces.storage.home import replacing

FILE_NAME = "face_recognition_sface_2021dec_int8bq.onnx"
SHA256 = "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
SIZE = 10_667_852
_CONNECT_S, _STALL_S = 4, 20


def named_folder() -> Path | None:
    return Path(folder).expanduser() if (folder := os.environ.get("LIVEFACES_MODEL_DIR")) else None


def sface_path(home: Path) -> Path:
    return (named_folder() or home / "models") / FILE_NAME


def check_sface(path: Path) -> None:
    """The calibration holds for this one file, so any other would break the promise about strangers."""
    if not path.is_file():
        raise LivefacesError(
            f"The SFace model is not at {path}. `livefaces enroll` downloads it, "
            "or set LIVEFACES_MODEL_DIR to a folder that holds it."
        )
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise LivefacesError(f"{path} has the wrong SHA-256. Delete it, and fetch it again.")


def download_sface(path: Path, advance: Callable[[int], None]) -> None:
    """A plain GET, since the hub's own client also sends details of the machine. `advance` is given bytes."""
    import requests

    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/opencv/face_recognition_sface/resolve/main/{FILE_NAME}"
    digest = hashlib.sha256()
    try:
        # The time-out of requests covers neither looking the name up nor trying all of its addresses.
        answer = ThreadPoolExecutor(1).submit(requests.get, url, stream=True, timeout=(_CONNECT_S, _STALL_S))
        with answer.result(_CONNECT_S) as response:
            if not response.ok:
                raise LivefacesError(f"the hub answered {response.status_code}")
            with replacing(path) as file:
                for chunk in response.iter_content(1 << 16):
                    digest.update(chunk)
                    advance(file.write(chunk))
                    if file.tell() > SIZE:
                        break
                if digest.hexdigest() != SHA256:
                    raise LivefacesError("the download has the wrong SHA-256")
    except (requests.RequestException, TimeoutError):
        raise LivefacesError("the hub cannot be reached") from None
