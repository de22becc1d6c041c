"""`python -m training DATA` refits everything that livefaces ships, apart from the two networks."""

from pathlib import Path
from typing import Annotated

import typer

from livefaces.cli.terminal import progress, show_table, silence_native_libraries
from livefaces.features.table import load_model
from livefaces.storage.home import default_home
from training import attributes, identity

PARTS = ("attributes", "identity")


def main(
    data: Annotated[Path, typer.Argument(help="Holds packs, fam, ymu, nuaa, yale, pointing04 and video.")],
    only: Annotated[str | None, typer.Option(help="attributes or identity.")] = None,
) -> None:
    """Refit the attribute subspaces, the verifiers and the calibration, in the checkout's models/ and calibration/."""
    if only not in (None, *PARTS):
        raise typer.BadParameter(f"--only takes {' or '.join(PARTS)}.")
    silence_native_libraries()
    root = Path(__file__).parents[1]
    if only != "identity":  # first, because recognition asks the glasses attribute
        for title, table in attributes.rebuild(data, root / "models", progress).items():
            show_table(title, table)
    if only != "attributes":
        models = [load_model(name, default_home()) for name in ("pixels", "builtin", "sface")]
        for title, table in identity.rebuild(data, root, models, progress).items():
            show_table(title, table)


typer.run(main)
