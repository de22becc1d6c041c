"""The commands that play video: run, replay and demo."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from livefaces.cli import options
from livefaces.cli.terminal import progress, say
from livefaces.errors import ReplayMismatch, UnusableInput
from livefaces.settings import Settings
from livefaces.storage.home import unused_path
from livefaces.storage.outputs import check_outputs


def run(
    cameras: Annotated[list[str] | None, options.CAMERA] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option("--source", metavar="FILE|URL", help="A video file, a stream, or a still picture's address."),
    ] = None,
    no_window: options.NoWindow = False,
    jsonl: options.Jsonl = None,
    events: options.Events = None,
    keep_visits: Annotated[
        bool, typer.Option("--keep-visits", help="Store each visit with its best pictures, for `livefaces visits`.")
    ] = False,
    keep_days: Annotated[float | None, options.KEEP_DAYS] = None,
    require_live: options.RequireLive = False,
    leave_after: Annotated[float, options.LEAVE_AFTER] = Settings.leave_after,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the run for `livefaces replay`.")] = None,
    save_video: options.SaveVideo = None,
    attributes: options.Attributes = "default",
    max_false_accept: options.MaxFalseAccept = 0.01,
    model: options.Model = None,
    resolution: Annotated[str, typer.Option(metavar="WxH", help="The size to ask of the camera.")] = "640x480",
    rotate: Annotated[int, typer.Option(metavar="90|180|270", help="Turn the picture clockwise.")] = 0,
    aspect: Annotated[str | None, typer.Option(metavar="W:H", help="The true shape of a squeezed picture.")] = None,
    trust_cert: options.TrustCert = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for a camera or stream that is down.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Name the faces in a camera, video or stream, and show their attributes."""
    from livefaces.cli.live_keys import LiveKeys
    from livefaces.cli.presenter import Presenter, wants_window
    from livefaces.pipeline.history_writer import HistoryWriter
    from livefaces.pipeline.recording import recording_files, refuse_used_folder
    from livefaces.recognizer import Recognizer
    from livefaces.sources.certificates import trust_certificate
    from livefaces.sources.correction import Correction
    from livefaces.sources.opening import open_source

    width, _, height = resolution.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise UnusableInput(f"--resolution takes a size such as 1280x720, not {resolution}.")
    if len(sources or ()) > 1 or len(cameras or ()) > 1:
        raise UnusableInput("`run` takes one camera or source. `livefaces serve` takes any number.")
    source, camera = sources[0] if sources else None, cameras[0] if cameras else None
    if keep_days is not None and not keep_visits:
        raise UnusableInput("--keep-days goes with --keep-visits. Without that, no visit is stored.")
    settings = Settings(model, attributes, max_false_accept, require_live=require_live, leave_after=leave_after)
    inputs, outputs = [Path(source)] if source else [], [path for path in (jsonl, save_video, events) if path]
    if record:
        refuse_used_folder(record, overwrite, inputs, beside=outputs)
    _check_outputs(jsonl, save_video, events, inputs + (recording_files(record) if record else []), overwrite)
    for certificate in trust_cert or ():
        trust_certificate(certificate)
    recognizer = Recognizer(settings, progress=progress)
    with ExitStack() as stack:
        writer = stack.enter_context(closing(HistoryWriter(settings.home, keep_days))) if keep_visits else None
        frames = stack.enter_context(
            closing(
                open_source(source, camera, (int(width), int(height)), wait=wait, correction=Correction(rotate, aspect))
            )
        )
        window = wants_window(no_window, bool(outputs or record or keep_visits))
        people = len(recognizer.watch.recent().people)
        enrolled = f"{people} enrolled" if people else "nobody enrolled yet (`livefaces enroll NAME`)"
        say(f"{frames.description}. Model {recognizer.model}, {enrolled}.")
        presenter = stack.enter_context(
            Presenter(window, frames.mirrored, frames.live, frames.fps, jsonl=jsonl, video=save_video, events=events)
        )
        session = stack.enter_context(closing(recognizer.session(frames, writer)))
        session.listeners.append(presenter.announce)
        if record:
            session.start_recording(record, overwrite, beside=outputs)
            say(f"Recording to {record}")
        if presenter.viewer:
            LiveKeys(presenter.viewer, session, recognizer.index)
        presenter.present(stack.enter_context(closing(session.analyses(interactive=window))), session)


def _check_outputs(
    jsonl: Path | None, video: Path | None, events: Path | None, inputs: list[Path], overwrite: bool
) -> None:
    home = Settings().home
    check_outputs((jsonl, video, events), inputs, home, overwrite=True)
    check_outputs((jsonl, video), inputs, home, overwrite)  # events are appended


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording.")],
    check: Annotated[
        bool,
        typer.Option("--check", help="Rerun it with the present gallery, and exit 1 if a result differs."),
    ] = False,
    names_only: Annotated[bool, typer.Option("--names-only", help="With --check, compare only the names.")] = False,
    gallery: Annotated[
        Path | None, typer.Option(metavar="EXPORT", help="With --check, use this export in place of your gallery.")
    ] = None,
    no_window: options.NoWindow = False,
    jsonl: options.Jsonl = None,
    events: options.Events = None,
    save_video: options.SaveVideo = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show a recording again, or check that it still gives the same results."""
    from livefaces.cli.presenter import Presenter, wants_window
    from livefaces.pipeline.recording import Recording, recording_files
    from livefaces.pipeline.replaying import play, rerun

    recording = Recording(folder)
    header = recording.header
    if gallery and not check:
        raise UnusableInput("--gallery goes with --check. Without that, the recorded results are shown.")
    if events and not check and header.version == 1:
        raise UnusableInput("This recording is older than events. Add --check to work them out.")
    _check_outputs(jsonl, save_video, events, recording_files(folder) + ([gallery] if gallery else []), overwrite)
    window = wants_window(no_window or check, any((jsonl, save_video, events)))
    say(f"Recorded from {header.source}. Model {header.model}.")
    with Presenter(
        window, header.mirrored, live=False, fps=header.fps, jsonl=jsonl, video=save_video, events=events
    ) as presenter:
        try:
            presenter.present(
                rerun(recording, Settings().home, names_only, gallery, progress, presenter.announce)
                if check
                else play(recording, presenter.announce)
            )
        except ReplayMismatch as mismatch:
            say(str(mismatch))
            raise typer.Exit(1) from None
    if check and not presenter.finished:
        raise UnusableInput("The check was stopped before the end of the recording.")
    if check:
        say("Every frame gives the recorded result.")


def demo(
    no_window: options.NoWindow = False,
    save_video: options.SaveVideo = None,
    jsonl: options.Jsonl = None,
    model: options.Model = None,
    overwrite: options.Overwrite = False,
) -> None:
    """See it work without a camera, on a generated clip and a throw-away gallery."""
    from tempfile import TemporaryDirectory

    from livefaces.attributes.library import choose_attributes
    from livefaces.cli.presenter import Presenter, wants_window
    from livefaces.demo import ENROLLED_NAME, ENROLLED_PHOTO, STRANGER_PHOTO, DemoClip, subject
    from livefaces.identity.admitting import enrol_views
    from livefaces.identity.index import GalleryIndex
    from livefaces.pipeline.pipeline import Pipeline
    from livefaces.results import Analysis
    from livefaces.vision.table import load_model

    window = wants_window(no_window, has_other_output=True)
    if not window and save_video is None:
        save_video = unused_path("livefaces-demo", ".mp4")
    check_outputs((jsonl, save_video), (ENROLLED_PHOTO, STRANGER_PHOTO), Settings().home, overwrite)
    with TemporaryDirectory() as home:
        index = GalleryIndex(Settings(model, home=Path(home)), model=load_model(model, Settings().home))
        enrol_views(index, ENROLLED_NAME, [[subject(ENROLLED_PHOTO)]])
        matcher, attributes = index.matcher(), choose_attributes("default", Path(home), index.model.on_pixels)
    pipeline, clip = Pipeline(index.model, lambda: matcher, attributes), DemoClip()
    say(f"Enrolled {ENROLLED_NAME} from one NASA portrait, in a throw-away gallery. Model {index.model.name}.")
    say("The clip is generated: that portrait moved, relit and in drawn makeup, beside a stranger.")
    with Presenter(window=window, mirrored=False, live=False, fps=clip.fps, jsonl=jsonl, video=save_video) as presenter:

        def captioned() -> Iterator[Analysis]:
            for analysis in pipeline.analyse_ahead(clip):
                presenter.extras.message = clip.caption(analysis.frame.time_s)
                yield analysis

        presenter.present(captioned())
    if save_video:
        say(f"Saved the annotated video to {save_video.absolute()}")
