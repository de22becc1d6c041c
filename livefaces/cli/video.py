"""The commands that play video: run, replay and demo."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from livefaces.cli import options
from livefaces.cli.terminal import progress, say
from livefaces.errors import ReplayMismatch, UnusableInput
from livefaces.settings import Settings
from livefaces.storage.home import unused_path


def run(
    camera: options.Camera = None,
    source: Annotated[str | None, typer.Option(metavar="FILE|URL", help="A video file or a stream.")] = None,
    no_window: options.NoWindow = False,
    jsonl: options.Jsonl = None,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the run for `livefaces replay`.")] = None,
    save_video: options.SaveVideo = None,
    attributes: options.Attributes = "default",
    max_false_accept: options.MaxFalseAccept = 0.01,
    model: options.Model = None,
    resolution: Annotated[str, typer.Option(metavar="WxH", help="The size to ask of the camera.")] = "640x480",
    wait: Annotated[bool, typer.Option("--wait", help="Wait for a camera or stream that is down.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Name the faces in a camera, video or stream, and show their attributes."""
    from livefaces.cli.presenter import Presenter, check_outputs, wants_window
    from livefaces.desktop.live_keys import LiveKeys
    from livefaces.recognizer import Recognizer
    from livefaces.session.recording import refuse_used_folder
    from livefaces.sources.opening import open_source

    width, _, height = resolution.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise UnusableInput(f"--resolution takes a size such as 1280x720, not {resolution}.")
    check_outputs((jsonl, save_video), overwrite, source)
    if record:
        refuse_used_folder(record, overwrite)
    recognizer = Recognizer(Settings(model, attributes, max_false_accept), progress=progress)
    frames = open_source(source, camera, (int(width), int(height)), wait=wait)
    with closing(recognizer.session(frames)) as session:
        window = wants_window(no_window, any((jsonl, record, save_video)))
        people = len(recognizer.watch.recent().people)
        enrolled = f"{people} enrolled" if people else "nobody enrolled yet (`livefaces enroll NAME`)"
        say(f"{frames.description}. Model {recognizer.model}, {enrolled}.")
        presenter = Presenter(
            window=window, mirrored=frames.mirrored, live=frames.live, fps=frames.fps, jsonl=jsonl, video=save_video
        )
        with presenter, closing(session.analyses(interactive=window)) as analyses:
            if presenter.viewer:
                LiveKeys(presenter.viewer, session, recognizer.roster)
            if record:
                session.start_recording(record, overwrite)
                say(f"Recording to {record}")
            presenter.present(analyses, session)


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording.")],
    check: Annotated[
        bool,
        typer.Option("--check", help="Rerun it with the present gallery, and exit 1 if a result differs."),
    ] = False,
    names_only: Annotated[bool, typer.Option("--names-only", help="With --check, compare only the names.")] = False,
    no_window: options.NoWindow = False,
    jsonl: options.Jsonl = None,
    save_video: options.SaveVideo = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show a recording again, or check that it still gives the same results."""
    from livefaces.cli.presenter import Presenter, check_outputs, wants_window
    from livefaces.pipeline.pipeline import Analysis
    from livefaces.session.recording import Recording
    from livefaces.session.replaying import rerun

    recording = Recording(folder)
    header = recording.header
    check_outputs((jsonl, save_video, *(path for path in folder.iterdir() if overwrite)), overwrite)
    window = wants_window(no_window or check, any((jsonl, save_video)))
    say(f"Recorded from {header.source}. Model {header.model}.")
    shown = (Analysis(frame, result) for frame, result in recording)
    with Presenter(
        window=window, mirrored=header.mirrored, live=False, fps=header.fps, jsonl=jsonl, video=save_video
    ) as presenter:
        try:
            presenter.present(rerun(recording, Settings().home, names_only, progress) if check else shown)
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
    from livefaces.cli.presenter import Presenter, check_outputs, wants_window
    from livefaces.demo import ENROLLED_NAME, ENROLLED_PHOTO, DemoClip, subject
    from livefaces.enrolment.admitting import enrol_faces
    from livefaces.features.table import load_model
    from livefaces.identity.roster import Roster
    from livefaces.pipeline.pipeline import Analysis, Pipeline

    window = wants_window(no_window, has_other_output=True)
    if not window and save_video is None:
        save_video = unused_path("livefaces-demo", ".mp4")
    check_outputs((jsonl, save_video), overwrite)
    with TemporaryDirectory() as home:
        roster = Roster(Settings(model, home=Path(home)), model=load_model(model, Settings().home))
        enrol_faces(roster, ENROLLED_NAME, [subject(ENROLLED_PHOTO)])
        matcher, attributes = roster.matcher(), choose_attributes("default", Path(home), roster.model.on_pixels)
    pipeline, clip = Pipeline(roster.model, lambda: matcher, attributes), DemoClip()
    say(f"Enrolled {ENROLLED_NAME} from one NASA portrait, in a throw-away gallery. Model {roster.model.name}.")
    say("The clip is generated: that portrait moved, relit and in drawn makeup, beside a stranger.")
    with Presenter(window=window, mirrored=False, live=False, fps=clip.fps, jsonl=jsonl, video=save_video) as presenter:

        def captioned() -> Iterator[Analysis]:
            for analysis in pipeline.analyse_ahead(clip):
                presenter.extras.message = clip.caption(analysis.frame.time_s)
                yield analysis

        presenter.present(captioned())
    if save_video:
        say(f"Saved the annotated video to {save_video.absolute()}")
