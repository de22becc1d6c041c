from pathlib import Path

import numpy as np
import pytest

from training.packs import (
    LABEL_COLUMNS,
    Pack,
    PackError,
    label_slice,
    pack_names,
    read_pack,
    write_pack,
)

SHARED_PACKS = Path(__file__).parents[3] / "shared" / "data" / "packs"


def flat_crops(n):
    colours = np.random.default_rng(0).integers(30, 226, (n, 1, 1, 3), dtype=np.uint8)
    return np.broadcast_to(colours, (n, 80, 80, 3)).copy()


@pytest.mark.parametrize("n", [1, 33, 1030], ids=["one crop", "two rows", "two sheets"])
def test_round_trip_keeps_order_colours_and_labels(tmp_path, n):
    rng = np.random.default_rng(1)
    pack = Pack(
        flat_crops(n),
        [f"Zoë/{i}.jpg" for i in range(n)],
        person=rng.integers(-1, 9, n),
        soft_labels=rng.random((n, 19), dtype=np.float32),
        held_out=rng.random(n) < 0.5,
    )
    write_pack(tmp_path, "mine", pack)
    back = read_pack(tmp_path, "mine")

    assert back.files == pack.files
    np.testing.assert_allclose(back.crops_bgr[:, 40, 40].astype(int), pack.crops_bgr[:, 40, 40], atol=4)
    np.testing.assert_array_equal(back.person, pack.person)
    np.testing.assert_array_equal(back.soft_labels, pack.soft_labels)
    np.testing.assert_array_equal(back.held_out, pack.held_out, strict=True)


def test_rewriting_a_pack_drops_its_old_labels_and_keeps_the_others(tmp_path):
    for name in ("a", "ab"):
        write_pack(tmp_path, name, Pack(flat_crops(2), ["x", "y"], person=np.array([3, 4])))
    write_pack(tmp_path, "a", Pack(flat_crops(1), ["z"]))

    assert pack_names(tmp_path) == ["a", "ab"]
    assert read_pack(tmp_path, "a").person is None
    assert read_pack(tmp_path, "ab").person.tolist() == [3, 4]


@pytest.mark.parametrize("name", ["meta", "", "a.b", "a/b"])
def test_names_that_would_clash_with_the_labels_are_refused(tmp_path, name):
    with pytest.raises(PackError, match="cannot name a pack"):
        write_pack(tmp_path, name, Pack(flat_crops(1), ["x"]))


def test_labels_must_match_the_crops_row_for_row():
    with pytest.raises(PackError, match="person has shape"):
        Pack(flat_crops(2), ["x", "y"], person=np.array([1]))


def test_label_slices_tile_the_columns():
    assert [i for name in LABEL_COLUMNS for i in range(19)[label_slice(name)]] == list(range(19))


@pytest.mark.skipif(not SHARED_PACKS.is_dir(), reason="needs the research data")
def test_a_real_pack_decodes_to_bgr_faces_with_labels():
    pack = read_pack(SHARED_PACKS, "faces94")
    blue, _, red = pack.crops_bgr[:, 30:60, 25:55].mean((0, 1, 2))

    assert red > blue
    assert len(np.unique(pack.person)) == 152
    assert pack.soft_labels is None
