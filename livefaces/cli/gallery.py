"""The gallery's commands, and calibrate."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from livefaces.cli import options
from livefaces.cli.terminal import printable, progress, say, show_table
from livefaces.errors import LivefacesError
from livefaces.settings import Settings
from livefaces.storage.gallery import Gallery
from livefaces.storage.home import open_private, refuse_existing, unused_path

app = typer.Typer(help="Manage the enrolled people.", no_args_is_help=True)


@app.command("list")
def list_people(as_json: options.Json = False, verbose: options.Verbose = False) -> None:
    """List the enrolled people."""
    people = Gallery().people()
    if as_json:
        print(json.dumps([vars(person) for person in people]))
        return
    if not people:
        say("Nobody is enrolled. Start with `livefaces enroll NAME`.")
    for person in people:
        captures = f"{person.captures} capture{'s' * (person.captures > 1)}"
        print(printable(f"{person.name:24}  {captures:11}  since {person.enrolled[:10]}"))


@app.command()
def show(
    name: str,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save it as a PNG, with no window.")] = None,
    model: options.Model = None,
    overwrite: options.Overwrite = False,
    verbose: options.Verbose = False,
) -> None:
    """Draw a person's captures, virtual samples and eigenfaces."""
    from contextlib import closing, suppress

    import cv2

    from livefaces.identity.features import load_model
    from livefaces.identity.roster import Roster
    from livefaces.outputs.sheet import person_sheet
    from livefaces.outputs.window import Window, WindowClosed, display_problem

    roster = Roster(Settings(model))
    name = roster.gallery.require(name)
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
def rename(old: str, new: str, verbose: options.Verbose = False) -> None:
    """Change a person's name."""
    Gallery().rename(old, new)
    say(f"Renamed {old} to {new}.")


@app.command()
def remove(
    name: str,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    verbose: options.Verbose = False,
) -> None:
    """Delete a person's name, captures and templates for good."""
    gallery = Gallery()
    name = gallery.require(name)
    if not yes:
        print(printable(f"Delete {name} for good? [y/N] "), end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise LivefacesError("Nothing was removed. Answer y, or pass --yes.")
    gallery.remove(name)
    say(f"Removed {name}. Exports and recordings made earlier still hold what they held.")


@app.command()
def export(file: Path, overwrite: options.Overwrite = False, verbose: options.Verbose = False) -> None:
    """Write everyone to one file, for a backup or another machine."""
    from livefaces.storage.archive import export_gallery

    gallery = Gallery()
    refuse_existing(file, overwrite)
    if file.resolve() == gallery.path.resolve() or (file.exists() and not file.is_file()):
        raise LivefacesError(f"An export cannot take the place of {file}.")
    say(f"Exported {export_gallery(gallery, file)} captures to {file}. It holds faces: keep it private.")


@app.command("import")
def import_(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Drop earlier captures of the same names.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Import faces that clash with the gallery.")] = False,
    model: options.Model = None,
    verbose: options.Verbose = False,
) -> None:
    """Add the people in an export: all of them, or none."""
    from livefaces.identity.importing import import_archive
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
    verbose: options.Verbose = False,
) -> None:
    """Measure your own gallery and strangers, report look-alikes, and tighten the threshold if needed."""
    from livefaces.evaluation.report import histogram_plot, save_plot
    from livefaces.identity.calibration import site_path
    from livefaces.identity.features import model_name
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
