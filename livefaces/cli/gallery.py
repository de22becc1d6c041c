"""The gallery's commands, and calibrate."""

import json
from pathlib import Path
from typing import Annotated

import typer

from livefaces.cli import options
from livefaces.cli.terminal import confirm, counted, printable, progress, say, show_table
from livefaces.errors import UnusableInput
from livefaces.settings import Settings
from livefaces.storage.gallery import Gallery
from livefaces.storage.home import open_private, refuse_existing, unused_path

app = typer.Typer(help="Manage the enrolled people.", no_args_is_help=True)


@app.command("list")
def list_people(as_json: options.Json = False) -> None:
    """List the enrolled people."""
    people = Gallery().people()
    if as_json:
        print(json.dumps([vars(person) for person in people]))
        return
    if not people:
        say("Nobody is enrolled. Start with `livefaces enroll NAME`.")
    for person in people:
        captures = counted(person.captures, "capture")
        print(printable(f"{person.name:24}  {captures:11}  since {person.enrolled[:10]}"))


@app.command()
def show(
    name: str,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save it as a PNG, with no window.")] = None,
    model: options.Model = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List a person's captures by number, and draw them with their virtual samples and eigenfaces."""
    from contextlib import closing, suppress

    import cv2

    from livefaces.desktop.window import Window, WindowClosed, display_problem
    from livefaces.drawing.sheet import person_sheet
    from livefaces.features.table import load_model
    from livefaces.identity.roster import Roster

    roster = Roster(Settings(model))
    name = roster.gallery.require(name)
    for number, date in enumerate(roster.gallery.capture_dates(name), start=1):
        print(f"Capture {number}: added {date}")
    if save is None and (problem := display_problem()):
        say(f"{problem} Saving the picture instead.")
        save = unused_path("livefaces-person", ".png")
    captures = list(filter(None, map(roster.face, roster.gallery.capture_ids(name))))
    sheet = person_sheet(name, captures, roster.model, load_model("pixels", roster.settings.home))
    if save:
        refuse_existing(save, overwrite)
        with open_private(save, "wb") as file:
            file.write(cv2.imencode(".png", sheet)[1].tobytes())
        say(f"Saved {save.absolute()}")
        return
    say("Press any key in the window to close it.")
    with closing(Window()) as window, suppress(WindowClosed):
        window.show(sheet)
        while window.key(0.1) is None:
            pass


@app.command()
def rename(old: str, new: str) -> None:
    """Change a person's name."""
    Gallery().rename(old, new)
    say(f"Renamed {old} to {new}.")


@app.command()
def merge(
    name: Annotated[str, typer.Argument(metavar="FROM")], into: Annotated[str, typer.Argument(metavar="INTO")]
) -> None:
    """Join two names that are one person. FROM's captures go to INTO."""
    gallery = Gallery()
    gallery.merge(name, into)
    say(f"Merged {name} into {into}, who now has {counted(len(gallery.capture_ids(into)), 'capture')}.")


@app.command()
def remove(
    name: str,
    capture: Annotated[
        int | None, typer.Option(metavar="N", help="Only this capture, by its number in `gallery show`.")
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Delete a person, or one of their captures, for good."""
    gallery = Gallery()
    name = gallery.require(name)
    is_all = capture is None or (capture == 1 and len(gallery.capture_ids(name)) == 1)
    what = name if is_all else f"capture {capture} of {name}"
    if not yes:
        confirm(f"Delete {what} for good?")
    gallery.remove(name, capture)
    say(f"Removed {what}. Exports and recordings made earlier still hold what they held.")


@app.command()
def export(file: Path, overwrite: options.Overwrite = False) -> None:
    """Write everyone to one file, for a backup or another machine."""
    from livefaces.storage.archive import export_gallery

    gallery = Gallery()
    refuse_existing(file, overwrite)
    if file.resolve() == gallery.path.resolve() or (file.exists() and not file.is_file()):
        raise UnusableInput(f"An export cannot take the place of {file}.")
    say(f"Exported {export_gallery(gallery, file)} captures to {file}. It holds faces: keep it private.")


@app.command("import")
def import_(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Drop earlier captures of the same names.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Import faces that clash with the gallery.")] = False,
    model: options.Model = None,
) -> None:
    """Add the people in an export: all of them, or none."""
    from livefaces.enrolment.importing import import_archive
    from livefaces.identity.roster import Roster

    roster = Roster(Settings(model), progress)
    say(f"Imported {import_archive(roster, file, replace, force)} new captures. Model {roster.model.name}.")


def calibrate(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[STRANGERS_DIR]", help="Photos of people not enrolled.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where the plot goes. The default is beside the gallery."),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped threshold.")] = False,
    max_false_accept: options.MaxFalseAccept = 0.01,
    model: options.Model = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure your own gallery and strangers, report look-alikes, and tighten the threshold if needed."""
    from livefaces.evaluation.report import histogram_plot, save_plot
    from livefaces.features.table import model_name
    from livefaces.identity.calibration import site_path
    from livefaces.identity.roster import Roster
    from livefaces.identity.site import calibrate_site
    from livefaces.sources.photos import expand

    settings = Settings(model, "none", max_false_accept)
    path = site_path(settings.home, name := model_name(model, settings.home))
    if reset:
        path.unlink(missing_ok=True)
        say(f"Model {name} is back at its shipped threshold.")
        return
    if plot:
        refuse_existing(plot, overwrite)
    report = calibrate_site(Roster(settings, progress), expand([folder]) if folder else [])
    for problem in report.unreadable:
        say(f"Skipped: {problem}")
    rows = {
        group: {
            "faces": len(scores),
            "highest_score": float(scores.max()),
            "wrongly_named": report.named[group],
        }
        for group, scores in report.scores.items()
    }
    show_table(f"Model {name}", rows, as_shares=False)
    for pair in report.look_alikes[:20]:
        named = ", and got that name" if pair.was_named else ""
        print(printable(f"Look-alike: {pair.who} resembles {pair.resembles} (score {pair.score:.2f}){named}."))
    thresholds = {"threshold": report.threshold}
    if report.threshold > report.threshold_before:
        thresholds["before"] = report.threshold_before
        print(f"Tightened the threshold from {report.threshold_before:.3f} to {report.threshold:.3f}.")
        print("If a look-alike above is really the enrolled person, undo this with `livefaces calibrate --reset`.")
    else:
        print(f"The threshold of {report.threshold:.3f} keeps the promise here, and stays.")
    plot = plot or path.with_suffix(".png")
    save_plot(histogram_plot(report.scores, thresholds), f"Best score against someone else ({name})", plot)
    say(f"Plot: {plot}")
