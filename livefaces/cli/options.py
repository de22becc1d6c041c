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
        help="combined, sface, builtin, pixels or FILE.onnx. The default is combined if SFace is there, else builtin.",
    ),
]
ATTRIBUTES = Option(metavar="A,B|all|none", help="Attributes to read. The default is all but age.")
Attributes = Annotated[str, ATTRIBUTES]
MAX_FALSE_ACCEPT = Option(
    metavar="SHARE", help="The largest share of strangers that may get a name. Lower is stricter."
)
MaxFalseAccept = Annotated[float, MAX_FALSE_ACCEPT]
RESOLUTION = Option(metavar="WxH", help="The size to ask of a camera.")
ROTATE = Option(metavar="90|180|270", help="Turn the picture clockwise.")
Aspect = Annotated[str | None, Option(metavar="W:H", help="The true shape of a squeezed picture.")]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="X,Y,W,H", help="An area in which faces do not count, in shares of the picture from 0 to 1."),
]
MIN_FACE = Option(metavar="PIXELS", help="Narrower faces do not count.")
Clips = Annotated[bool, Option("--clips", help="Keep a short clip of the whole scene with each stored visit.")]
CAMERA = Option("--camera", metavar="CAMERA", help="A camera's number, name or device path. The default is 0.")
Camera = Annotated[str | None, CAMERA]
TrustCert = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Also trust this camera's own TLS certificate, in PEM.")
]
NoWindow = Annotated[bool, Option("--no-window", help="Do not open a window.")]
Jsonl = Annotated[Path | None, Option(metavar="FILE|-", help="Write one line of JSON a frame; - is standard output.")]
Events = Annotated[
    Path | None, Option(metavar="FILE|-", help="Append one line of JSON for each arrival and departure.")
]
RequireLive = Annotated[
    bool, Option("--require-live", help="Withhold names and arrivals until a face has moved as no picture can.")
]
LEAVE_AFTER = Option(metavar="SECONDS", help="A visit ends after this long out of sight. The default is 10.")
KEEP_DAYS = Option(
    metavar="DAYS", help="From now on, visits are deleted after this long; 0 stores none. A new home has 14."
)
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
SaveVideo = Annotated[Path | None, Option(metavar="FILE", help="Save the annotated video (.mp4, .avi, .mkv, .webm).")]
Save = Annotated[Path | None, Option(metavar="FILE", help="Save the picture as a PNG, with no window.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Person = Annotated[
    str | None,
    Option(metavar="REGEX", help=r"The part of a file's name that says who it shows, as in 'person(\d\d)'."),
]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]
