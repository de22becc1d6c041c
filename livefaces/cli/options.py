"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="NAME",
        envvar="LIVEFACES_MODEL",
        help="sface, builtin, pixels, or auto (the default): sface if it is there, else builtin.",
    ),
]
Attributes = Annotated[str, Option(metavar="A,B|all|none", help="Attributes to read. The default is all but age.")]
MaxFalseAccept = Annotated[
    float,
    Option(metavar="SHARE", help="The largest share of strangers that may get a name. Lower is stricter."),
]
Camera = Annotated[
    str | None,
    Option("--camera", metavar="CAMERA", help="A camera's number, name or device path. The default is 0."),
]
NoWindow = Annotated[bool, Option("--no-window", help="Do not open a window.")]
Jsonl = Annotated[Path | None, Option(metavar="FILE|-", help="Write one line of JSON a frame; - is standard output.")]
SaveVideo = Annotated[Path | None, Option(metavar="FILE", help="Save the annotated video (.mp4, .avi, .mkv, .webm).")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Person = Annotated[
    str | None,
    Option(metavar="REGEX", help=r"The part of a file's name that says who it shows, as in 'person(\d\d)'."),
]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]
