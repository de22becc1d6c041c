import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage.data import astronaut
from typer.testing import CliRunner

from livefaces.features.networks import Network, shipped_file
from training.packs import Pack, PackError, label_slice, read_pack, write_pack

torch = pytest.importorskip("torch")

from safetensors.torch import save_file  # noqa: E402

from training.networks.__main__ import app  # noqa: E402
from training.networks.attributes import train_attributes_student, train_attributes_teacher  # noqa: E402
from training.networks.augment import Augmenter  # noqa: E402
from training.networks.crops import embed, pack_tensor  # noqa: E402
from training.networks.identity_teacher import train_identity_teacher  # noqa: E402
from training.networks.people import load_people  # noqa: E402
from training.networks.settings import FineTuning, IdentityTeacherSettings, Run  # noqa: E402
from training.networks.student import ATTRIBUTES_SHAPE, IDENTITY_SHAPE, load_student  # noqa: E402
from training.networks.verification import load_tests, score_tests  # noqa: E402

SHARED_MODELS = Path(__file__).parents[3] / "shared" / "models"


def command(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def patterns(n, seed):
    knots = np.random.default_rng(seed).integers(60, 200, (n, 5, 5, 3), dtype=np.uint8)
    return np.stack([cv2.resize(image, (80, 80)) for image in knots])


def names(n):
    return [f"{i}.jpg" for i in range(n)]


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """A random one-layer DINOv2 of width 16, in the layout of the real one's files."""
    width, layer = 16, "encoder.layer.0."
    matrices = {
        "embeddings.patch_embeddings.projection": (width, 3, 4, 4),
        **{f"{layer}attention.attention.{part}": (width, width) for part in ("query", "key", "value")},
        **{layer + part: (width, width) for part in ("attention.output.dense", "mlp.fc1", "mlp.fc2")},
    }
    torch.manual_seed(0)
    weights = {f"{name}.weight": 0.2 * torch.randn(shape) for name, shape in matrices.items()}
    weights |= {f"{name}.weight": torch.ones(width) for name in (f"{layer}norm1", f"{layer}norm2", "layernorm")}
    weights |= {name.removesuffix("weight") + "bias": torch.zeros(width) for name in weights}
    weights |= {f"{layer}layer_scale{i}.lambda1": torch.ones(width) for i in (1, 2)}
    weights["embeddings.cls_token"] = torch.randn(1, 1, width)
    weights["embeddings.position_embeddings"] = torch.randn(1, 1 + 4 * 4, width)
    folder = tmp_path_factory.mktemp("backbone")
    save_file(weights, folder / "model.safetensors")
    config = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    """24 people with two photos each, four of them held out; and 32 photos where glasses are a dark band."""
    folder = tmp_path_factory.mktemp("packs")
    person = np.arange(24).repeat(2)
    write_pack(folder, "people", Pack(patterns(24, 0)[person], names(48), person, held_out=person >= 20))
    crops, wears, labels = patterns(32, 1), np.arange(32) % 2, np.zeros((32, 19), np.float32)
    crops[wears == 1, 20:45] = 0
    labels[:, label_slice("glasses")] = np.eye(2)[wears]
    write_pack(folder, "glasses", Pack(crops, names(32), soft_labels=labels, held_out=np.arange(32) >= 24))
    return folder


def test_identity_trains_exports_and_loads_in_the_product(tmp_path, packs, backbone):
    teacher, student, exported = tmp_path / "teacher.pt", tmp_path / "new" / "student.pt", tmp_path / "a.onnx"
    common = ["--packs", packs, "--backbone", backbone, "--steps", 3]
    command("teacher", "identity", teacher, *common, "--batch-size", 40)
    command("student", "identity", student, *common, "--batch-size", 4, "--bank", 16, "--teacher", teacher)
    command("export", "identity", student, exported)

    pack = read_pack(packs, "glasses")
    expected = embed(load_student(student, IDENTITY_SHAPE), pack_tensor(pack, "cpu")).numpy()
    actual = Network(exported).embed(pack.crops_bgr[:, 8:72, 8:72])
    assert actual.shape == (32, 128)
    np.testing.assert_allclose(actual, expected, atol=0.05 * expected.std(0).mean())
    assert exported.stat().st_size < 5.5e6  # 2.6 million weights of two bytes
    assert b"student.py" not in exported.read_bytes()


def test_both_attribute_stages_learn(tmp_path, packs, backbone):
    teacher, student = tmp_path / "teacher.pt", tmp_path / "student.pt"
    teacher_losses = train_attributes_teacher(Run(packs, backbone, 100, 16), FineTuning(3e-3), teacher)
    student_losses = train_attributes_student(Run(packs, backbone, 30, 8), teacher, student)

    for losses in (teacher_losses, student_losses):
        assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:5])
    assert load_student(student, ATTRIBUTES_SHAPE)(torch.zeros(1, 3, 64, 64)).shape == (1, 64)


def test_the_seed_decides_a_run(tmp_path, packs, backbone):
    def losses(seed):
        run = Run(packs, backbone, steps=2, batch_size=40, seed=seed)
        return train_identity_teacher(run, FineTuning(), IdentityTeacherSettings(), tmp_path / "teacher.pt")

    assert losses(1) == losses(1) != losses(2)


def test_held_out_people_and_benchmarks_are_scored_and_not_trained_on(tmp_path, packs, backbone):
    people = read_pack(packs, "people")
    write_pack(tmp_path, "people", people)
    write_pack(tmp_path, "ymu", Pack(people.crops_bgr[:6], names(6), 100 + people.person[:6]))
    write_pack(tmp_path, "overlap", Pack(patterns(2, 2), names(2), np.array([-1, -1])))
    run = Run(tmp_path, backbone, steps=1, batch_size=40)

    assert load_people(run, balance=0.5).count.tolist() == [2] * 20
    tests = load_tests(run)
    assert [len(test.crops) for test in tests] == [8, 6]
    assert list(score_tests(tests, lambda crops: crops.flatten(1) - 128.0).values()) == [1, 1]


def test_balance_draws_a_rare_group_more_often(tmp_path, backbone):
    files = [f"30_0_{int(i >= 8)}_{i}.jpg" for i in range(10)]
    write_pack(tmp_path, "utk", Pack(patterns(10, 0), files))
    run = Run(tmp_path, backbone, steps=1, batch_size=40)

    assert load_people(run, balance=0).shares()[8:].sum() == pytest.approx(0.2)
    assert load_people(run, balance=1).shares()[8:].sum() == pytest.approx(0.5)


def test_too_few_people_is_explained(tmp_path, packs, backbone):
    write_pack(tmp_path, "people", read_pack(packs, "people"))
    with pytest.raises(PackError, match="lower --single"):
        command("teacher", "identity", tmp_path / "teacher.pt", "--packs", tmp_path, "--backbone", backbone)


def test_views_differ_are_standardised_and_leave_the_input_alone():
    torch.manual_seed(0)
    faces = pack_tensor(Pack(patterns(1, 0), names(1)), "cpu").repeat(16, 1, 1, 1) / 255
    before = faces.clone()
    views = Augmenter("cpu").view(faces, cosmetics=1, borrow=1)

    assert views.shape == (16, 3, 64, 64)
    assert torch.equal(faces, before)
    assert torch.pdist(views.flatten(1)).min() > 1
    np.testing.assert_allclose(views.mean((1, 2, 3)), 0, atol=1e-4)
    np.testing.assert_allclose(views.std((1, 2, 3)), 1, atol=0.1)


@pytest.mark.skipif(not SHARED_MODELS.is_dir(), reason="needs the shipped networks' checkpoints")
@pytest.mark.parametrize("task", ["identity", "attributes"])
def test_exporting_the_shipped_checkpoint_gives_the_shipped_network(tmp_path, task):
    command("export", task, SHARED_MODELS / f"{task}.pt", tmp_path / "again.onnx")
    crops = patterns(4, 0)[:, 8:72, 8:72]
    shipped = Network(shipped_file(f"{task}.onnx")).embed(crops)
    np.testing.assert_allclose(Network(tmp_path / "again.onnx").embed(crops), shipped, atol=0.005)


def write_portraits(folder, files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / file), astronaut()[:256, 100:356, ::-1])


def test_packing_people_skips_bad_photos_and_numbers_after_other_packs(tmp_path, caplog):
    photos, packs = tmp_path / "photos", tmp_path / "packs"
    write_portraits(photos, ["Ann/1.png", "Ann/2.png", "Bo/1.png"])
    (photos / "Bo" / "broken.jpg").write_text("not a photo")
    cv2.imwrite(str(photos / "Bo" / "wall.png"), np.full((99, 99), 128, np.uint8))
    for name in ("first", "second"):
        command("pack", photos, name, "--packs", packs)

    assert read_pack(packs, "first").files == ["Ann/1.png", "Ann/2.png", "Bo/1.png"]
    assert read_pack(packs, "second").person.tolist() == [2, 2, 3]
    assert "broken.jpg" in caplog.text
    assert "wall.png" in caplog.text


def test_packing_labels_keeps_each_person_on_one_side_of_the_split(tmp_path):
    write_portraits(tmp_path / "photos", [f"{label}/{who}/1.png" for label in ("no", "yes") for who in "abcd"])
    command("pack", tmp_path / "photos", "mine", "--packs", tmp_path, "--attribute", "makeup", "--held-out", 0.5)
    pack = read_pack(tmp_path, "mine")

    assert pack.soft_labels.nonzero()[1].tolist() == [17] * 4 + [18] * 4
    assert pack.held_out.sum() == 4
    assert pack.held_out[:4].tolist() == pack.held_out[4:].tolist()


def test_a_folder_that_is_not_a_label_is_refused(tmp_path):
    write_portraits(tmp_path, ["maybe/1.png"])
    with pytest.raises(PackError, match="Name the folders: no, yes"):
        command("pack", tmp_path, "mine", "--packs", tmp_path, "--attribute", "glasses")
