"""The doctor command."""

import os
from collections.abc import Iterator
from pathlib import Path

import typer

from livefaces.cli import options
from livefaces.cli.terminal import printable
from livefaces.errors import LivefacesError
from livefaces.settings import Settings

Finding = tuple[str, str]
"""ok, note or PROBLEM, and what was found. A note is something that livefaces can work without."""


def doctor(verbose: options.Verbose = False) -> None:
    """Check the cameras, display, models and gallery, and give a remedy for each problem. Exits 1 on damage."""
    home, damaged = Settings().home, False
    checks = {
        "Cameras": _cameras(),
        "Display": _display(),
        "Models": _models(home),
        "Gallery": _gallery(home),
    }
    for title, findings in checks.items():
        print(title)
        try:
            for verdict, text in findings:
                print(printable(f"  {verdict:8}{text}"))
                damaged |= verdict == "PROBLEM"
        except (LivefacesError, OSError) as error:
            print(printable(f"  PROBLEM {error}"))
            damaged = True
    raise typer.Exit(int(damaged))


def _cameras() -> Iterator[Finding]:
    from livefaces.sources.camera import ACCESS_REMEDY, camera_modes, list_cameras

    cameras = list_cameras()
    if not cameras:
        yield "note", f"No camera was found. {ACCESS_REMEDY} Files and streams work with --source."
    for camera in cameras:
        try:
            modes = camera_modes(camera)
        except LivefacesError:
            modes = []
        found = "; ".join(modes) or f"gives no picture. {ACCESS_REMEDY}"
        yield "ok" if modes else "note", f"{camera.number}: {camera.name} ({camera.path}): {found}"


def _display() -> Iterator[Finding]:
    from livefaces.outputs.window import display_problem

    problem = display_problem()
    yield (
        ("note", f"{problem} Use --no-window with --jsonl or --save-video.") if problem else ("ok", "A window opens.")
    )


def _models(home: Path) -> Iterator[Finding]:
    from livefaces.attributes.library import available_attributes
    from livefaces.demo import ENROLLED_PHOTO, subject
    from livefaces.identity.calibration import load_calibration
    from livefaces.identity.features import load_model, model_name
    from livefaces.vision.sface_file import sface_path

    yield "ok", f"In use: {model_name(None, home)}."
    face, has_sface = subject(ENROLLED_PHOTO), sface_path(home).exists()
    for name in ("builtin", "pixels", "sface")[: 2 + has_sface]:
        load_model(name, home).probe(face)
        tightened_by = load_calibration(home, name).tightened_by
        where = f" from {sface_path(home)}" if name == "sface" else ""
        yield (
            "ok",
            f"{name} runs{where}" + (f", with its threshold raised by {tightened_by:.3f}." if tightened_by else "."),
        )
    if not has_sface:
        yield (
            "note",
            f"sface is not at {sface_path(home)}. `livefaces enroll` downloads it, or set LIVEFACES_MODEL_DIR.",
        )
    yield "ok", f"Attributes: {', '.join(available_attributes(home))}."


def _gallery(home: Path) -> Iterator[Finding]:
    from livefaces.storage.gallery import Gallery

    gallery = Gallery(home)
    if not gallery.path.exists():
        yield "note", f"None yet; it will be {gallery.path}. Start with `livefaces enroll NAME`."
        return
    gallery.check_health()
    people = gallery.people()
    yield (
        "ok",
        f"{gallery.path} is whole: {len(people)} enrolled, {sum(person.captures for person in people)} captures.",
    )
    if os.name == "posix" and gallery.path.stat().st_mode & 0o077:
        yield "PROBLEM", f"Other users can read it. Run: chmod 600 {gallery.path}"
