"""What a Unix shell and terminal do for a command, and Windows does not."""

import errno
import glob
import io
import os
import sys


def expand_wildcards(arguments: list[str]) -> list[str]:
    """The arguments with each `*.jpg` replaced by the files that match. An option's value stays as it is."""
    expanded: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        is_pattern = arguments[0] in ("identify", "verify") and ("*" in argument or "?" in argument)
        if is_pattern and before not in ("--jsonl", "--attributes", "--model"):
            literal_brackets = argument.replace("[", "[[]")
            expanded += sorted(glob.glob(os.path.expanduser(literal_brackets))) or [argument]  # noqa: PTH111, PTH207
        else:
            expanded.append(argument)
    return expanded


def use_utf8_for_data() -> None:
    """Makes piped output UTF-8. Windows would use a code page that lacks most names."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def is_closed_pipe(error: BaseException) -> bool:
    """Whether the reader of our output has gone, which is no failure. Windows reports it as an invalid argument."""
    if isinstance(error, BrokenPipeError):
        return True
    return sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
