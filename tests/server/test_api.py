"""The HTTP API, DeepStack's routes, and unattended cameras."""

import csv
import io
import json
import socket
import sqlite3
import sys
import threading
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import requests
from conftest import finish, free_port, needs_linux, needs_shared, wait_for
from deepstack import core as deepstack
from faces import COLLINS, HOPPER, SHARED, scene, two_people, write_clip
from served import TOKEN, jpeg

import livefaces
from livefaces.storage.history import History
from livefaces.vision.download import SFACE

ODD_NAME = "../<b>Zoë</b> 100%?#"


def test_people_are_enrolled_seen_renamed_merged_and_deleted(serve):
    server = serve()

    def enrol(name, picture, **fields):
        return server.post("/api/people", data={"name": name, **fields}, files={"image": picture})

    def names_in(picture):
        return [face["name"] for face in server.post("/api/identify", files={"image": picture}).json()["faces"]]

    pair, odd = jpeg(two_people(1)[0]), f"/api/people/{requests.utils.quote(ODD_NAME, safe='')}"
    assert enrol(ODD_NAME, COLLINS.read_bytes()).status_code == 201 and names_in(pair) == [ODD_NAME, None]
    refusals = enrol("Bo", pair), enrol("Bo", pair, face=1), enrol("Bo", b"text"), enrol("\n", pair)
    assert [(one.status_code, one.json()["remedy"]) for one in refusals] == [
        (422, "face"),
        (409, "force"),
        (422, None),
        (422, None),
    ]
    assert enrol("Bo", pair, face=1, force=True).ok
    assert server.patch(odd, json={"new_name": "Bo"}).status_code == 409
    assert server.patch(odd, json={"new_name": "Bo", "merge": True}).ok
    first, second = server.json("/api/people/Bo")["captures"]
    assert server.get(f"/api/captures/{second['id']}/picture").content.startswith(b"\x89PNG")
    assert (
        server.delete("/api/people/Bo?capture=2").ok
        and server.get(f"/api/captures/{second['id']}/picture").status_code == 404
    )
    assert server.delete("/api/people/Bo?capture=2").ok and server.delete(f"/api/captures/{second['id']}").ok
    assert [(one["name"], one["picture"]) for one in server.json("/api/people")] == [("Bo", first["id"])]
    assert server.delete("/api/people/Bo").ok and names_in(pair) == [None, None]


@needs_linux
def test_a_looped_file_gives_visits_a_dead_camera_disturbs_nothing_and_sigterm_closes_the_visits(
    serve, collins, door, home
):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        dead = f"yard=rtsp://me:hunter2@127.0.0.1:{reserved.getsockname()[1]}/cam"
        server = serve("--source", f"door={door}", "--source", dead, "--leave-after", 0.6)
        events = server.listen()
        wait_for(lambda: [event["name"] for event in events if event["event"] == "left"].count(None) >= 2)
        cameras = server.get("/api/cameras")
    assert [(one["name"], one["state"]) for one in cameras.json()] == [("door", "up"), ("yard", "down")]
    assert server.json("/health").items() >= {"status": "degraded", "cameras": 2, "cameras_up": 1}.items()
    picture = server.get("/api/cameras/door/picture?width=320").content
    assert cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)
    assert server.get("/api/cameras/yard/picture").status_code == 409

    group = wait_for(lambda: next((one for one in server.json("/api/strangers") if len(one) > 1), None))
    assert server.json(f"/api/visits/{group[-1]['visit']}")["nearest"] == "Collins"
    assert server.post(f"/api/visits/{group[-1]['visit']}/name", json={"name": "Hopper"}).json()["other_visits"] >= 1
    wait_for(lambda: any(event["name"] == "Hopper" for event in events))
    rows = csv.DictReader(io.StringIO(server.get("/api/attendance.csv?since=1h").content.decode("utf-8-sig")))
    assert [(row["name"], row["present"]) for row in rows] == [("Collins", "True"), ("Hopper", "True")]
    newest, next_ = server.json("/api/visits?name=Collins&limit=2")
    assert server.json(f"/api/visits?name=Collins&limit=1&before={newest['visit']}")[0]["visit"] == next_["visit"]

    wait_for(lambda: server.json("/api/cameras")[0]["present"])
    assert server.stop() == 0 and not any(visit.is_open for visit in History(home).visits())
    assert "hunter2" not in server.log + cameras.text and TOKEN not in server.log and "Collins" not in server.log


def test_changes_reach_someone_in_view_and_the_events_that_wait_for_a_webhook(serve, collins, long_clip, home):
    port, heard = free_port(), []
    server = serve("--source", f"door={long_clip}", "--webhook", f"http://127.0.0.1:{port}")

    def present():
        return {one["visit"]: one["name"] for one in server.json("/api/cameras")[0]["present"]}

    before = wait_for(lambda: len(found := present()) == 2 and found)
    hers, theirs = sorted(before, key=lambda visit: before[visit] is None)
    wait_for(lambda: len(server.json("/api/visits")) == 2)
    assert server.patch("/api/people/Collins", json={"new_name": "Secret Person"}).ok
    assert server.post(f"/api/visits/{theirs}/name", json={"name": "Guest", "enroll": False}).ok
    assert present() == {hers: "Secret Person", theirs: "Guest"}
    assert server.delete(f"/api/visits/{theirs}/name").json()["name"] == "Guest"
    assert server.delete("/api/people/Secret Person").ok and present() == {hers: None, theirs: None}
    wait_for(lambda: [one["name"] for one in server.json("/api/visits")] == [None, None], "the rest of her stay")

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", port), Receiver) as receiver:
        receiver.timeout = 60
        for _ in range(2):
            receiver.handle_request()
    assert {(event["visit"], event["name"]) for event in heard} == {(hers, None), (theirs, None)}
    assert server.stop() == 0 and not any(b"Secret" in path.read_bytes() for path in home.rglob("*.*"))


def test_health_says_that_another_program_holds_the_history_and_the_server_still_stops(serve, long_clip, home):
    server = serve("--source", long_clip)
    wait_for(lambda: server.json("/api/visits"))
    with closing(sqlite3.connect(home / "visits.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM visits").fetchall()
        wait_for(lambda: "holds a lock" in server.get("/health").text)
        assert server.get("/health").status_code == 503 and server.json("/api/visits")
        assert server.stop() == 2 and "Another program holds it" in server.log


def test_health_fails_while_the_gallery_cannot_be_read(serve, collins, home):
    server, whole = serve(), (home / "gallery.sqlite").read_bytes()
    (home / "gallery.sqlite").write_bytes(b"not a database" * 100)
    wait_for(lambda: server.get("/health").status_code == 503)
    assert server.get("/api/people").status_code == 503
    (home / "gallery.sqlite").write_bytes(whole)
    wait_for(lambda: server.get("/health").ok)


def test_a_guided_enrolment_at_a_camera(serve, tmp_path):
    server = serve("--source", write_clip(tmp_path / "desk.avi", [scene((HOPPER, 320, 240, 130))] * 10, fps=10))
    wait_for(lambda: server.json("/api/cameras")[0]["state"] == "up")
    sitting = "/api/cameras/desk/sitting"

    def ending(name):
        assert server.post(sitting, json={"name": name}).status_code == 201
        return wait_for(lambda: (state := server.json(sitting))["state"] in ("enrolled", "refused") and state)

    assert ending("Grace")["state"] == "enrolled" and ending("Another")["remedy"] == "force"
    assert [person["name"] for person in server.json("/api/people")] == ["Grace"]


def test_deepstacks_own_client(serve):
    server = serve()
    client = deepstack.DeepstackFace("127.0.0.1", server.address.rpartition(":")[2], api_key=TOKEN, timeout=60)
    pair = jpeg(two_people(1)[0])
    client.register("Collins", COLLINS.read_bytes())
    client.register("collins", jpeg(scene((COLLINS, 320, 240, 120))))
    assert [(one["userid"], one["confidence"] >= 0.8) for one in client.recognize(pair)] == [
        ("Collins", True),
        ("unknown", False),
    ]
    assert [one["x_min"] < 320 < one["x_max"] + 200 for one in client.detect(pair)] == [True, False]
    assert client.recognize(jpeg(scene())) == [] and client.get_registered_faces() == ["Collins"]
    assert client.register("Twin", COLLINS.read_bytes()).startswith("photo skipped: This face already matches")
    assert server.post("/v1/vision/face/", files={"image": b"text"}).status_code == 400

    def post(path, **fields):
        return server.post(
            f"/v1/vision/face{path}", data=fields, files={"image": pair}, headers={"Authorization": None}
        )

    for least, names in ((-5, ["Collins", "unknown"]), (1, ["unknown"] * 2)):
        assert [
            one["userid"] for one in post("/recognize", api_key=TOKEN, min_confidence=least).json()["predictions"]
        ] == names
    for path in ("", "/recognize", "/register", "/list", "/delete"):
        assert (reply := post(path, userid="Collins")).status_code == 401 and reply.json()["success"] is False
    assert server.post(
        "/api/people", data={"name": "Collins"}, files={"image": jpeg(scene((COLLINS, 300, 240, 150)))}
    ).ok
    for name in ("Collins", "Nobody"):
        assert post("/delete", api_key=TOKEN, userid=name).json() == {"success": True}
    assert [one["number"] for one in server.json("/api/people/Collins")["captures"]] == [3]


def test_a_near_miss_is_offered_until_it_is_refused_or_confirmed(serve, door):
    list(livefaces.run(door, keep_visits=True))
    livefaces.enroll("Collins", COLLINS)
    server = serve()
    (miss,) = server.json("/api/near-misses")
    assert miss["name"] == "Collins" and server.get(f"/api/captures/{miss['capture']}/picture").ok
    assert server.post(f"/api/visits/{miss['visit']['visit']}/refusal", json={"person": miss["person"]}).ok
    assert server.json("/api/near-misses") == server.json("/api/likely-visits?name=Collins") == []


@needs_shared
def test_enrolling_on_the_page_fetches_sface_and_uses_it_without_a_restart(serve, long_clip, monkeypatch, tmp_path):
    (hub := tmp_path / "hub" / SFACE.repository / "resolve").mkdir(parents=True)
    (hub / "main").symlink_to(SHARED / "models/test-copies")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{mirror.server_port}")
        server, photo = serve("--model", "auto", "--source", long_clip), {"image": COLLINS.read_bytes()}
        assert server.post("/api/people", data={"name": "Collins"}, files=photo).ok
        wait_for(lambda: server.post("/api/identify", files=photo).json()["model"] == "combined")
        mirror.shutdown()
    frames = server.json("/api/cameras")[0]["frames"]
    wait_for(lambda: server.json("/api/cameras")[0]["frames"] > frames + 30)
    assert [visit["left"] for visit in server.json("/api/visits?name=Collins")] == [None]


def test_schemathesis_finds_nothing(serve, start, collins):
    server = serve()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks} --exclude-path /api/events --phases coverage,fuzzing"
    options += " -n 10 --seed 1 --generation-database none"
    command = "-m", "schemathesis.cli", "run", f"{server.address}/openapi.json", "-H", f"Authorization: Bearer {TOKEN}"
    outcome = finish(start(*command, *options.split(), program=[sys.executable]))
    assert outcome.status == 0 and "passed" in outcome.out, outcome.out + outcome.err


def test_the_demo_needs_no_camera_and_stores_nothing(serve, home):
    server = serve("--demo")
    wait_for(lambda: {visit["name"] for visit in server.json("/api/visits")} == {"Eileen Collins", None})
    assert not home.exists()
