"""No secret in an address is ever shown."""

from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livefaces import UnusableInput
from livefaces.sources.addresses import shown_address, usable_address

PLACES = [
    "rtsp://me:{}@10.0.0.5:554/a",
    "admin:{}@10.0.0.5/a",
    "http://10.0.0.5/v.cgi?user=me&password={}",
    "http://10.0.0.5/v.cgi?loginuse=a&loginpas={}&channel=1",
    "http://10.0.0.5/v?u=a&p={}",
    "rtsp://10.0.0.5/user=admin_password={}_channel=1_stream=0.sdp",
    "rtsp://10.0.0.5/live;auth={}",
]


@pytest.mark.parametrize("path", ["admin/hunter2/stream", "me/hunter2/ch1", "live/admin/hunter2", "password/hunter2"])
def test_nor_a_password_that_is_a_plain_part_of_the_path(path):
    assert "hunter2" not in shown_address(f"rtsp://cam/{path}")


@given(st.text("abc:/@#?%&= é", max_size=6), st.sampled_from(PLACES))
def test_no_part_of_a_password_is_shown(middle, place):
    shown = shown_address(place.format(f"Hunter{middle}Seven"))
    assert "Hunter" not in shown and "Seven" not in shown


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (
            "rtsp://me:pw@nvr.local/cam/realmonitor?channel=2&subtype=0",
            "rtsp://nvr.local/cam/realmonitor?channel=2&subtype=0",
        ),
        ("rtsp://cam/ISAPI/Streaming/Channels/101", "rtsp://cam/ISAPI/Streaming/Channels/101"),
        ("rtsp://me:pw@10.0.0.5/live@720p", "rtsp://10.0.0.5/live@720p"),
        ("rtsps://10.0.0.5:7441/Zx81kQp0Lm3nB7vT?enableSrtp", "rtsps://10.0.0.5:7441/***"),
    ],
)
def test_what_tells_two_cameras_apart_stays(address, shown):
    assert shown_address(address) == shown


@given(st.text("abc#/?@ ", min_size=1, max_size=6))
def test_a_password_with_reserved_characters_works_or_the_refusal_says_to_encode_it(middle):
    try:
        parts = urlsplit(usable_address(f"rtsp://me:x{middle}y@10.0.0.5:554/a"))
    except UnusableInput as error:
        assert "Percent-encode" in str(error)
    else:
        assert (parts.hostname, unquote(parts.password), parts.path) == ("10.0.0.5", f"x{middle}y", "/a")


def test_a_password_can_come_from_the_environment_or_a_file(monkeypatch, tmp_path):
    monkeypatch.setenv("DOOR", "a#b")
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfa#b\r\n")
    for placeholder in ("${DOOR}", "${file:secret}"):
        assert usable_address(f"rtsp://me:{placeholder}@cam/a") == "rtsp://me:a%23b@cam/a"
    with pytest.raises(UnusableInput, match="NOWHERE is not set"):
        usable_address("rtsp://me:${NOWHERE}@cam/a")
