"""Names along a track, on made-up checks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livefaces.identity.matcher import Check
from livefaces.identity.votes import Votes

STEPS = {
    "A": Check("Ada", 0.8, 0.3),
    "a": Check("Ada", 0.54, 0.04),
    "=": Check("Ada", 0.51, 0.01),
    "B": Check("Bo", 0.8, 0.3),
    "~": Check("Ada", 0.45, -0.05),
    "-": Check("Ada", 0.1, -0.4),
}


def shown(steps):
    """A, a, = and B pass the threshold; ~ just misses it, - clearly; ! interrupts. ? is checking, . unknown."""
    votes, seen = Votes(), ""
    for step in steps:
        if step == "!":
            votes.is_withheld = True
        else:
            votes.add(STEPS[step])
        seen += votes.name[0] if votes.name else "?" if votes.status == "checking" else "."
    return seen


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param("AAA", "?AA", id="two clear checks name"),
        pytest.param("aaa", "??A", id="narrow ones take three"),
        pytest.param("====", "?...", id="just enough for a photo is not enough for video"),
        pytest.param("AAA!=", "?AA?A", id="but it confirms a name"),
        pytest.param("--", "?.", id="two misses are unknown"),
        pytest.param("----AAAAA", "?....???A", id="unknown votes count, but can be undone"),
        pytest.param("AAA~~A", "?AAAAA", id="a near miss does not flicker"),
        pytest.param("AAA~~~~~~~~", "?AAAAAAAAA?", id="near misses do not keep a name for good"),
        pytest.param("AAA-", "?AA?", id="a clear miss drops the name at once"),
        pytest.param("AAA!A", "?AA?A", id="an interruption withholds it until confirmed"),
        pytest.param("AAA!~", "?AA??", id="and then a near miss is not enough"),
        pytest.param("AAABB", "?AA?B", id="another person starts from nothing"),
        pytest.param("----!AA", "?....?A", id="a newcomer does not inherit a stranger's votes"),
    ],
)
def test_what_is_shown(steps, expected):
    assert shown(steps) == expected


@given(st.lists(st.sampled_from(["-", "~", "!-", "A-", "a~", "!A-", "!A~"]), max_size=200))
def test_single_lucky_frames_name_nobody_however_long_a_stranger_stays(pieces):
    assert "A" not in shown("".join(pieces))
