"""The server is closed by default, and says what is wrong with its settings."""

import re
import time
from pathlib import Path

import pytest
import requests
from conftest import free_port, is_private, needs_program, self_signed
from served import TOKEN

from livefaces.server.config import load_config
from livefaces.server.passes import Passes
from livefaces.sources.addresses import filled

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
    link, cookie = Passes(home).issue("link"), Passes(home).issue("cookie")
    assert Passes(home).holds("link", link) and not Passes(home).holds("cookie", link)
    with monkeypatch.context() as patched:
        patched.setenv("LIVEFACES_TOKEN", "another")
        assert not Passes(home).holds("cookie", cookie)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert not Passes(home).holds("link", link) and Passes(home).holds("cookie", cookie)


def test_a_link_works_once_and_signing_out_or_a_new_token_ends_a_cookie(serve, cli, home, monkeypatch):
    server, browser = serve(), requests.Session()
    assert browser.get(server.link).ok and browser.get(server.link).ok and requests.get(server.link).status_code == 401
    stolen = browser.cookies.get_dict()
    browser.post(f"{server.address}/sign-out")
    assert requests.get(server.address, cookies=stolen).status_code == 401

    monkeypatch.delenv("LIVEFACES_TOKEN")
    assert browser.get(cli("serve", "--link", "--config", "unreadable.toml").err.split()[-1]).ok
    (home / "token").write_text("another")
    assert browser.get(server.address).status_code == 401
    server.process.kill()
    server.process.wait()
    assert cli("serve", "--link").refused("No server is running") and cli("serve", "--link", "--demo").refused("demo")


@needs_program("openssl")
def test_tls_from_given_files(serve, cli, tmp_path):
    cert, key = self_signed(tmp_path)
    server = serve("--tls-cert", cert, "--tls-key", key)
    assert "Secure" in requests.get(server.link, verify=cert).history[0].headers["set-cookie"]
    assert cli("serve", "--port", 0, "--tls-cert", key, "--tls-key", cert).refused("matching pair")
    assert cli("serve", "--port", server.address.rpartition(":")[2]).refused("Cannot listen")


def test_a_public_address_comes_with_a_qr_code_and_a_named_site_may_frame_the_page(serve):
    port = free_port()
    Path("door.toml").write_text(
        'public_url = "https://door.example:8443/"\nallow_framing = ["http://ha.example:8123"]'
    )
    server = serve("--config", "door.toml", "--port", port)
    assert "█" in server.log and server.link.startswith("https://door.example:8443/sign-in")
    server.address, proxied = (
        f"http://127.0.0.1:{port}",
        {"Host": "door.example", "Origin": "https://door.example:8443"},
    )
    assert (
        server.get("/", headers=proxied)
        .headers["content-security-policy"]
        .endswith("frame-ancestors http://ha.example:8123")
    )


def test_secrets_and_networks_are_beside_the_file(tmp_path):
    (folder := tmp_path / "etc").mkdir()
    (folder / "pw.txt").write_text("hunter2")
    (folder / "door.toml").write_text('model = "own.onnx"\n[mqtt]\nurl = "mqtt://me:${file:pw.txt}@broker"')
    config = load_config(folder / "door.toml", {}, [], [])
    assert config.model == str(folder / "own.onnx") and filled(config.mqtt.url) == "mqtt://me:hunter2@broker"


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
        ("[cameras.door]\ncamera = 0\nignore = [[0, 0, 320, 240]]", "cameras.door.ignore.0: An area"),
        ('allow_framing = ["*"]', "allow_framing.0"),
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
