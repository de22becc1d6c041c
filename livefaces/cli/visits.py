"""The commands for the history of visits."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from livefaces.cli import options
from livefaces.cli.terminal import confirm, counted, printable, progress, say
from livefaces.errors import UnusableInput
from livefaces.settings import Settings
from livefaces.storage import tables
from livefaces.storage.corrections import store_unnaming
from livefaces.storage.history import History

app = typer.Typer(help="See who came and when, and correct whose a visit is.", no_args_is_help=True)

Since = Annotated[str | None, typer.Option(metavar="WHEN", help="Such as today, 2h, 7d, 08:30 or 2027-01-31.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="A visit's id, or enough of its end.")]
_HOW_TO_KEEP = "`livefaces run --keep-visits` and `livefaces serve` store them."


def _history() -> History:
    return History(Settings().home)


def _print_data(rows: Sequence[Mapping[str, object]], columns: Sequence[str], as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise UnusableInput("Give --json or --csv, not both.")
    if as_json:
        print(json.dumps(rows))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(tables.as_csv(rows, columns))


def _clock(iso: str | None) -> str:
    return iso[:19].replace("T", " ") if iso else ""


def _who(row: tables.VisitRow) -> str:
    return row["name"] or ("(not seen clearly)" if row["unclear"] else "(stranger)")


@app.command("list")
def list_visits(
    since: Since = None,
    name: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Only strangers'.")] = False,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List the stored visits, the oldest first."""
    rows = tables.visits(_history(), since, name, unknown)
    if as_json or as_csv:
        return _print_data(rows, list(tables.VisitRow.__annotations__), as_json, as_csv)
    if not rows:
        return say(f"No visits match. {_HOW_TO_KEEP}")
    shown = {text: printable(text) for text in {*map(_who, rows), *(row["camera"] for row in rows)}}
    lines = [f"{'Visit':26}  {'Arrived':19}  {'Stayed':>9}  {'Who':24}  Camera"]
    for row in rows:
        stayed = f"{row['seconds']:.0f} s" if row["left"] else "here now"
        lines.append(
            f"{row['visit']}  {_clock(row['arrived'])}  {stayed:>9}  {shown[_who(row)]:24}  {shown[row['camera']]}"
        )
    return print("\n".join(lines))


@app.command()
def attendance(since: Since = None, as_json: options.Json = False, as_csv: options.Csv = False) -> None:
    """List everyone enrolled: when they were first and last seen, or that they were absent."""
    rows = tables.attendance(_history(), since)
    if as_json or as_csv:
        return _print_data(rows, list(tables.AttendanceRow.__annotations__), as_json, as_csv)
    if not rows:
        return say("Nobody is enrolled. Start with `livefaces enroll NAME`.")
    print(f"{'Name':24}  {'First seen':19}  {'Last seen':19}  Visits")
    for row in rows:
        seen = f"{_clock(row['first_seen'])}  {_clock(row['last_seen'])}  {row['visits']:6}"
        print(printable(f"{row['name']:24}  {seen if row['present'] else 'absent'}"))
    return None


@app.command()
def show(
    visit: Id,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save it as a PNG, with no window.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show one visit with its pictures."""
    from livefaces.cli.showing import show_or_save
    from livefaces.drawing.sheet import visit_sheet
    from livefaces.identity.visit_pictures import as_face

    history = _history()
    row = tables.visit_row(history.visit(visit))
    for field, value in row.items():
        print(printable(f"{field:8} {'-' if value is None else value}"))
    if pictures := [as_face(picture).image_bgr for picture in history.pictures(row["visit"])]:
        show_or_save(
            visit_sheet(f"{_who(row)}, {_clock(row['arrived'])}", pictures), save, overwrite, "livefaces-visit"
        )


@app.command("name")
def name_visit(
    visit: Id,
    name: str,
    no_enroll: Annotated[bool, typer.Option("--no-enroll", help="Only name this visit, and add no capture.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Enrol a face that clashes with the gallery.")] = False,
    model: options.Model = None,
) -> None:
    """Give any visit a name. Its face is enrolled, and the unnamed visits that match get the name too."""
    from livefaces.recognizer import Recognizer

    recognizer = Recognizer(Settings(model, "none"), progress=progress)
    named = recognizer.name_visit(visit, name, enroll=not no_enroll, force=force)
    for warning in named.warnings:
        say(f"Warning: {warning}")
    if no_enroll:
        say(f"Named this visit {named.name}.")
    else:
        say(f"Enrolled {named.name}, and named this visit and {counted(named.other_visits, 'other')}.")
    say(f"`livefaces visits unname {visit}` takes that back.")


@app.command()
def unname(visit: Id) -> None:
    """Take back a visit's name, the capture that came from it, and the visits that were named along with it."""
    history = _history()
    undone = store_unnaming(history.database, history.visit(visit).visit)
    if undone.name is None:
        return say("That visit has no name.")
    also = f"{counted(undone.captures, 'capture')} and {counted(undone.other_visits, 'other visit')}"
    return say(f"That visit is no longer {undone.name}'s. Also taken back: {also}.")


@app.command()
def remove(
    visit: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every visit.")] = False,
    yes: options.Yes = False,
) -> None:
    """Delete one visit, or all of them, with their pictures, for good."""
    if everything == (visit is not None):
        raise UnusableInput("Give a visit's id, or --all.")
    history = _history()
    ids = None if visit is None else [history.visit(visit).visit]
    if not yes:
        confirm(f"Delete {f'visit {ids[0]}' if ids else 'every visit'} for good?")
    say(f"Removed {counted(history.remove(ids), 'visit')}.")
