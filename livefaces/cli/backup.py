"""The backup and restore commands."""

from pathlib import Path

from livefaces.cli import options
from livefaces.cli.terminal import counted, say
from livefaces.gallery import Gallery
from livefaces.settings import Settings


def backup(file: Path, overwrite: options.Overwrite = False) -> None:
    """Write people, visits, taught attributes and calibration to one file. A server may go on running."""
    from livefaces.storage.backup import back_up

    back_up(Settings().home, file, overwrite)
    say(f"Wrote {file}. It holds faces: keep it private.")


def restore(file: Path) -> None:
    """Fill an empty home from a backup. A damaged backup changes nothing."""
    from livefaces.storage import backup

    backup.restore(file, home := Settings().home)
    say(f"Restored {file} into {home}, with {counted(len(Gallery(home).people()), 'name')}.")
