"""Photos and videos as people have them."""

import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import ffmpeg, finish, limited, names_in, needs_linux, needs_program
from faces import COLLINS, HOPPER, save, scene
from PIL import Image

import livefaces
from livefaces.sources.photos import photos_by_folder, photos_in, read_photo
from livefaces.sources.video import VideoFile

PICTURE = scene((COLLINS, 200, 180, 110))
IMAGE = Image.fromarray(PICTURE[..., ::-1])
GREY = np.asarray(IMAGE.convert("L"))
VARIANTS = {
    **{
        f"plain.{suffix}": IMAGE
        for suffix in ("JPG", "png", "webp", "heic", "avif", "bmp", "tiff", "gif", "ppm", "jp2")
    },
    "alpha.png": IMAGE.convert("RGBA"),
    "palette.png": IMAGE.quantize(),
    "grey.jpg": IMAGE.convert("L"),
    "grey-alpha.png": IMAGE.convert("LA"),
    "cmyk.jpg": IMAGE.convert("CMYK"),
    "cmyk.tiff": IMAGE.convert("CMYK"),
    "16-bit.png": Image.fromarray(GREY.astype(np.uint16) * 257),
    "float.tiff": Image.fromarray(GREY.astype(np.float32) / 255),
    "사진 café 100%d.jpg": IMAGE,
}


def only_face(path):
    ((face,),) = (result.faces for result in livefaces.identify(path))
    return face


def test_every_format_gives_the_result_of_the_plain_jpeg(collins, subtests):
    plain = only_face(save(Path("plain.jpg"), PICTURE))
    for name, image in VARIANTS.items():
        with subtests.test(name):
            image.save(name)
            face = only_face(name)
            assert face.name == "Collins" and face.box == pytest.approx(plain.box, abs=3)


@pytest.mark.parametrize("suffix", ["jpg", "heic", "webp", "png", "tiff", "avif"])
@pytest.mark.parametrize(
    ("orientation", "turn"), [(6, "ROTATE_90"), (8, "ROTATE_270"), (3, "ROTATE_180"), (2, "FLIP_LEFT_RIGHT")]
)
def test_exif_orientation_is_applied(suffix, orientation, turn):
    exif, small = Image.Exif(), IMAGE.crop((100, 60, 420, 300))
    exif[0x0112] = orientation
    small.transpose(Image.Transpose[turn]).save(f"phone.{suffix}", exif=exif.tobytes())
    assert np.abs(read_photo(f"phone.{suffix}")[..., ::-1].astype(int) - np.asarray(small)).mean() < 4


def test_folders_pass_over_stray_files_and_links_that_loop(tmp_path):
    for name in ("a/Ada.jpg", "a/Bo/deep/1.PNG", "a/.hidden/2.jpg", "a/__MACOSX/Bo/._1.jpg"):
        save(tmp_path / name, PICTURE[:8])
    (tmp_path / "a/.DS_Store").touch()
    (tmp_path / "a/Bo/back").symlink_to(tmp_path / "a")
    assert photos_by_folder(tmp_path / "a") == {"Ada": [tmp_path / "a/Ada.jpg"], "Bo": [tmp_path / "a/Bo/deep/1.PNG"]}


@needs_linux
def test_identify_goes_on_past_a_bad_photo_and_reports_photos_without_faces(cli, collins, tmp_path):
    save(tmp_path / "in/a.jpg", scene())
    (tmp_path / "in/b\x1b[2J.jpg").write_bytes(save(tmp_path / "in/c.jpg", PICTURE).read_bytes()[:3000])
    outcome = cli("identify", "in", "--jsonl", "-")
    assert outcome.refused("truncated") and "\x1b" not in outcome.err
    assert [(line["source"], names_in(line)) for line in outcome.lines] == [("in/a.jpg", []), ("in/c.jpg", ["Collins"])]
    assert cli("identify", "missing.jpg").refused("does not exist")


@needs_linux
def test_50_megapixels_work_and_more_is_refused_under_a_memory_cap(collins, start):
    header = b"IHDR" + struct.pack(">IIBBBBB", 13_000, 13_000, 8, 2, 0, 0, 0)
    chunks = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in (header, b"IDAT"))
    Path("huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    IMAGE.resize((8160, 6120), Image.Resampling.BILINEAR).save("large.jpg")
    outcome = finish(start("identify", "huge.png", "large.jpg", "--jsonl", "-", **limited("RLIMIT_DATA", 1500 << 20)))
    assert outcome.refused("120 megapixels")
    (face,) = outcome.lines[0]["faces"]
    assert face["name"] == "Collins" and face["box"][2] == pytest.approx(110 * 12.75, rel=0.1)


@needs_program("ffmpeg")
def test_a_phones_rotation_metadata_is_applied(collins, clip):
    ffmpeg("-i", clip, "-vf", "transpose=1", "-frames:v", "8", "-q:v", "2", "-c:v", "mpeg4", "sideways.mp4")
    data = bytearray(Path("sideways.mp4").read_bytes())
    matrix = data.index(b"tkhd") + 44  # written by hand, as ffmpeg's option for it differs between releases
    data[matrix : matrix + 20] = struct.pack(">5i", 0, -65536, 0, 65536, 0)
    Path("phone.mp4").write_bytes(data)
    named = [face for face in list(livefaces.run("phone.mp4"))[-1].faces if face.name]
    assert [face.box[:2] for face in named] == [pytest.approx((102, 160), abs=12)]


@needs_program("ffmpeg")
def test_a_variable_frame_rate_keeps_every_frame_and_its_time(clip):
    ffmpeg("-i", clip, "-vf", r"select=lt(n\,3)+eq(n\,15)+eq(n\,27)", "-vsync", "vfr", "vfr.mp4")
    times = [frame.time_s for frame in VideoFile.open(Path("vfr.mp4"))]
    assert times == pytest.approx([0, 1 / 30, 2 / 30, 0.5, 0.9], abs=0.002)


@needs_linux
@pytest.mark.parametrize("name", ["영상 é.avi", "tcp:clip.avi", "100%d.avi"])
def test_a_videos_name_is_only_a_name(clip, name):
    shutil.copy(clip, name)
    assert len(list(VideoFile.open(Path(name)))) == 30


@needs_linux
def test_what_is_not_a_video_is_refused(cli, tmp_path):
    Path("empty.mp4").touch()
    Path("\udcff.mp4").write_bytes(HOPPER.read_bytes())
    for source, cause in (
        ("empty.mp4", "not a video"),
        ("no.mp4", "does not exist"),
        (".", "not a file"),
        ("\udcff.mp4", "UTF-8"),
    ):
        assert cli("run", "--source", source, "--no-window").refused(cause)


def test_folders_that_link_to_each_other_list_each_photo_once(tmp_path):
    photos = [save(tmp_path / f"all/{name}/1.jpg", PICTURE[:8]) for name in "ab"]
    (tmp_path / "all/a/to-b").symlink_to(tmp_path / "all/b")
    (tmp_path / "all/b/to-a").symlink_to(tmp_path / "all/a")
    assert photos_in(tmp_path / "all") == photos


def test_every_picture_file_in_a_folder_is_read_or_reported_and_raw_is_refused_by_name(cli, collins):
    Path("in").mkdir()
    IMAGE.save("in/a.mpo", save_all=True, append_images=[IMAGE])
    IMAGE.save("in/b.dng", "TIFF")
    IMAGE.save("in/c.tiff", tiffinfo={50706: b"\1\4\0\0"})
    Path("in/d.jxl").write_bytes(b"\xff\x0a" + bytes(50))
    outcome = cli("identify", "in", "--jsonl", "-")
    assert [names_in(line) for line in outcome.lines] == [["Collins"]]
    assert outcome.refused("d.jxl is not a photo") and outcome.err.count("RAW file") == 2


@needs_program("ffmpeg")
def test_pixels_that_are_not_square_give_the_square_result(collins, clip):
    ffmpeg("-i", clip, "-vf", "scale=320:480,setsar=2", "-q:v", "2", "-c:v", "mpeg4", "squeezed.mp4")
    square, squeezed = (list(livefaces.run(path))[-1].faces for path in (clip, "squeezed.mp4"))
    assert {face.name: face.box for face in squeezed} == {face.name: pytest.approx(face.box, abs=5) for face in square}


@needs_program("ffmpeg")
@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "ts"), ("mjpeg", "mjpeg")])
def test_a_file_that_changes_size_is_not_stretched(clip, codec, suffix):
    for name, crop in (("a", "640:480"), ("b", "320:480")):
        ffmpeg("-i", clip, "-vf", f"crop={crop}", "-frames:v", "10", "-c:v", codec, f"{name}.{suffix}")
    Path(f"both.{suffix}").write_bytes(b"".join(Path(f"{name}.{suffix}").read_bytes() for name in "ab"))
    assert [frame.image_bgr.shape[1] for frame in VideoFile.open(Path(f"both.{suffix}"))] == [640] * 10 + [320] * 10


@needs_program("ffmpeg")
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_video_that_is_cut_short_says_so_after_the_frames_that_it_has(cli, clip, suffix):
    ffmpeg("-i", clip, "-g", "1", "-c:v", "mpeg4", "-movflags", "+faststart", whole := Path(f"whole.{suffix}"))
    Path(f"half.{suffix}").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    assert cli("run", "--source", whole, "--no-window").status == 0
    outcome = cli("run", "--source", f"half.{suffix}", "--jsonl", "-")
    assert outcome.refused("cut short") and 5 < len(outcome.lines) < 25


def test_run_points_to_serve_for_a_second_source(cli, clip):
    assert cli("run", "--source", clip, "--source", clip).refused("livefaces serve")
