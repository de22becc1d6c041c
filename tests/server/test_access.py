"""The server is closed by default, and says what is wrong with its settings."""

import re
import time
from pathlib import Path

import pytest
import requests
from conftest import is_private, needs_program, self_signed
from served import TOKEN

from livefaces.server import access
from livefaces.server.config import load_config

NOT_SIGNED_IN = {"Authorization": None}


def test_everything_but_health_needs_the_token_from_our_own_host_and_origin(serve, collins):
    server = serve()
    assert server.address.startswith("http://127.0.0.1:")
    paths = server.json("/openapi.json")["paths"]
    routes = [(method, re.sub("{.*?}", "1", path)) for path, methods in paths.items() for method in methods]
    for method, path in [*routes, ("GET", "/"), ("GET", "/page/main.js"), ("GET", "/openapi.json"), ("GET", "/none")]:
        reply = server.request(method, path, headers=NOT_SIGNED_IN)
        assert reply.status_code == (200 if path == "/health" else 401) and "Collins" not in reply.text, path
    foreign = (
        {"Host": "elsewhere.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    )
    assert [server.delete("/api/people/Collins", headers=one).status_code for one in foreign] == [403] * 4
    assert server.get("/api/people", headers={"Origin": server.address}).json()[0]["name"] == "Collins"

    assert server.post("/sign-in", data=bytes(20_000)).status_code == 413
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.post("/sign-in", data=iter([b"token=", b"a" * 20_000]), headers=form).status_code == 413


def test_the_link_signs_in_with_a_cookie_and_the_kept_token_shows_nowhere(serve, home):
    server = serve(token=None)
    token, browser = (home / "token").read_text().strip(), requests.Session()
    reply = browser.get(server.link)
    cookie = reply.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite" in cookie and browser.get(f"{server.address}/api/people").ok
    assert is_private(home / "token") and token not in server.log + cookie + reply.text
    assert requests.get(server.link[:-1]).status_code == 401
    assert requests.post(f"{server.address}/sign-in", {"token": token}).history[0].cookies


@pytest.mark.parametrize(("token", "afterwards"), [("guessable", 429), (TOKEN, 200)])
def test_wrong_tokens_are_limited(serve, token, afterwards):
    server = serve(token=token)
    statuses = [server.get("/api/people", headers={"Authorization": f"Bearer {n}"}).status_code for n in range(12)]
    assert statuses == [401] * 10 + [429] * 2 and server.get("/api/people").status_code == afterwards


def test_a_pass_serves_one_purpose_for_a_while_and_ends_with_its_token(home, monkeypatch):
    link = access.Access(home).new_pass("link")
    assert access.Access(home).is_valid("link", link) and not access.Access(home).is_valid("cookie", link)
    with monkeypatch.context() as patched:
        patched.setenv("LIVEFACES_TOKEN", "another")
        assert not access.Access(home).is_valid("link", link)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert not access.Access(home).is_valid("link", link)


@needs_program("openssl")
def test_tls_from_given_files(serve, cli, tmp_path):
    cert, key = self_signed(tmp_path)
    server = serve("--tls-cert", cert, "--tls-key", key)
    assert "Secure" in requests.get(server.link, verify=cert).history[0].headers["set-cookie"]
    assert cli("serve", "--port", 0, "--tls-cert", key, "--tls-key", cert).refused("matching pair")
    assert cli("serve", "--port", server.address.rpartition(":")[2]).refused("Cannot listen")


def test_a_link_for_the_network_comes_with_a_qr_code(cli):
    assert "█" in cli("serve", "--host", "0.0.0.0", "--link").err and "█" not in cli("serve", "--link").err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "prot: There is no such key"),
        ('port = "x"', "port: Input should be a valid integer"),
        ("keep_days = -1", "keep_days: Visits can be kept"),
        ("[cameras.door]\ncamera = 0\nrotate = 45", "cameras.door.rotate"),
        ("[cameras.door]", "cameras.door: Give either"),
        (
            '[cameras.door]\nsource = "rtsp://me:${NOWHERE}@cam"',
            "cameras.door.source: The environment variable NOWHERE",
        ),
        ('[cameras.door]\nsource = "me:hunter2@cam/a"', "cameras.door.source"),
        ('[mqtt]\nurl = "http://me:hunter2@broker"', "mqtt.url: A broker's address starts with"),
        ('[[webhooks]]\nurl = "http://a"\nsecret = "hunter2"', "webhooks.0.secret"),
        ("port = ", "line 1"),
    ],
)
def test_a_mistake_in_the_file_is_named_by_its_key(cli, text, cause):
    Path("door.toml").write_text(f"{text}\n")
    outcome = cli("serve", "--config", "door.toml")
    assert outcome.refused(cause) and "hunter2" not in outcome.err


def test_flags_add_to_a_file_as_notepad_saves_it_whose_paths_are_beside_it(clip, tmp_path):
    text = f'port = 1\r\nkeep_days = 2\r\n[cameras."Front door"]\r\nsource = "{clip.name}"\r\n'
    (path := clip.parent / "door.toml").write_bytes(text.encode("utf-8-sig"))
    config = load_config(path, {"port": 2, "keep_days": None}, ["0"], ["yard=rtsp://cam/a?b=c", "rtsp://me:pw@nvr/1"])
    assert (config.port, config.keep_days, config.cameras["Front door"].source) == (2, 2, str(clip))
    assert list(config.cameras) == ["Front door", "camera 0", "yard", "nvr 1"]
