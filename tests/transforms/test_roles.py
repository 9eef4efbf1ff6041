"""Images, masks and boxes in one map."""

import numpy as np
import pytest
from PIL import Image

import rowtree as rt
from checks import CONFIGURATIONS, assert_resumes, assert_rows, configure
from images import assert_same, encode, picture
from rowtree import vision

ROLES = {"photo": "image", "seg": "mask", "bbox": "boxes"}
BOXES = np.array([[8, 10, 30, 28], [44, 30, 60, 44]])
GEOMETRY = {
    "flip": [vision.RandomHorizontalFlip()],
    "crop": [vision.RandomCrop(32, padding=4)],
    "resize": [vision.Resize((96, 32)), vision.CenterCrop(40)],
    "resized crop": [vision.RandomResizedCrop(64), vision.RandomHorizontalFlip()],
    "by chance": [vision.RandomApply([vision.RandomCrop(24), vision.Resize(48)])],
}


def scene():
    """Each box holds the pixels of one class."""
    mask = np.zeros((48, 64), "uint8")
    for label, (x0, y0, x1, y1) in zip([7, 15], BOXES, strict=True):
        mask[y0:y1, x0:x1] = label
    return {"photo": picture(48, 64), "seg": mask, "bbox": BOXES, "label": 3}


def mapped(steps, count=60, **changes):
    return rt.from_sequence([scene() | changes]).repeat(count).map(steps, ROLES, seed=0)


def box_around(pixels):
    rows, columns = pixels.nonzero()
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def area(box):
    return (box[2] - box[0]) * (box[3] - box[1])


@pytest.mark.parametrize("kind", GEOMETRY)
def test_boxes_stay_around_their_pixels(kind):
    for row in mapped(GEOMETRY[kind]):
        assert row["seg"].shape == row["photo"].shape[:2] and row["label"] == 3
        assert set(np.unique(row["seg"])) <= {0, 7, 15}
        assert row["bbox"].shape == (2, 4) and row["bbox"].dtype == "float32"
        for label, box in zip([7, 15], row["bbox"], strict=True):
            if (row["seg"] == label).any():
                np.testing.assert_allclose(box, box_around(row["seg"] == label), atol=0.51)
            else:
                assert area(box) == 0


def test_a_turned_box_holds_its_pixels_and_the_mask_has_its_own_fill():
    step = vision.RandAugment(1, 20, interpolation="bilinear", fill={"image": 0, "mask": 255})
    rows = list(mapped(step, 200))
    assert set(np.unique([row["seg"] for row in rows])) == {0, 7, 15, 255}
    for row in rows:
        for label, box in zip([7, 15], row["bbox"], strict=True):
            if (row["seg"] == label).any():
                around = box_around(row["seg"] == label)
                assert (box[:2] - 1 < around[:2]).all() and (around[2:] < box[2:] + 1).all()


def test_the_image_moves_as_its_mask_does():
    mask = scene()["seg"]
    steps = [vision.RandomResizedCrop(40, interpolation="nearest"), vision.RandomCrop(30, 3)]
    for row in mapped(steps, photo=np.stack([mask] * 3, axis=-1)):
        assert_same(row["photo"][..., 1], row["seg"])


def test_colours_go_to_the_image_alone():
    steps = [
        vision.ColorJitter(0.5, 0.5),
        vision.GaussianBlur(5),
        vision.Normalize(0.5, 0.25, scale=1 / 255),
        vision.HWC2CHW(),
        vision.RandomErasing(1),
    ]
    (row,) = mapped(steps, 1)
    assert row["photo"].shape == (3, 48, 64) and row["photo"].dtype == "float32"
    assert_same(row["seg"], scene()["seg"])
    assert_same(row["bbox"], BOXES.astype("float32"))


def test_decode_gives_a_mask_its_class_numbers():
    mask = Image.fromarray(scene()["seg"])
    mask.putpalette(list(range(255, 0, -1)))
    files = {"photo": encode(scene()["photo"], "PNG"), "seg": encode(mask, "PNG")}
    assert_rows(mapped([vision.Decode()], 1, **files), mapped([vision.CenterCrop((48, 64))], 1))


@pytest.mark.parametrize("nothing", [[], None])
def test_no_boxes_and_no_mask(nothing):
    (row,) = mapped(GEOMETRY["resized crop"], 1, bbox=nothing, seg=None)
    assert row["bbox"].shape == (0, 4) and row["seg"] is None


def test_boxes_of_any_kind_of_number_are_clipped_and_make_one_batch(here):
    listed = [[[1, 2, 30, 40]], None, [[-5, 2.5, 300, 40], [0, 0, 1, 1]], []]
    rows = rt.from_sequence([{"png": encode(picture(48, 64), "PNG"), "json": b} for b in listed])
    rows.save("a.tar")
    steps = [vision.Decode(), vision.RandomHorizontalFlip(0)]
    for ds in (rows, rt.read_webdataset("a.tar")):
        (batch,) = ds.map(steps, {"png": "image", "json": "boxes"}).batch(4, ragged=["json"])
        expected = np.float32([[1, 2, 30, 40], [0, 2.5, 64, 40], [0, 0, 1, 1]])
        assert_same(batch["json"].values, expected)
        assert batch["json"].offsets.tolist() == [0, 1, 1, 3, 3]


def test_the_draws_are_the_same_in_every_configuration_and_after_a_resume():
    def build():
        return mapped([*GEOMETRY["resized crop"], vision.RandAugment()], 6).batch(2)

    rows = assert_resumes(build)
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        assert_rows(build().iter_dicts(2), rows)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"bbox": [[30, 20, 10, 10]]}, "as in COCO"),
        ({"bbox": [[0.1, 0.2, 0.5, 0.6]]}, "shares of the image"),
        ({"bbox": [[0, 0.2, 0.5, 1]]}, "shares of the image"),
        ({"bbox": [[0, 0, np.nan, 9]]}, "not finite"),
        ({"bbox": [{"x0": 1}]}, "gives each as x0"),
        ({"bbox": [[1, 2, 3, 4, 5]]}, r"'bbox'.*\[N, 4\]"),
        ({"seg": np.zeros((24, 32), "uint8")}, "one height and width"),
    ],
)
def test_what_cannot_move_together_is_refused(changes, words):
    with pytest.raises((ValueError, rt.Error), match=words):
        list(mapped(GEOMETRY["flip"], **changes))


@pytest.mark.parametrize(
    ("steps", "roles", "words"),
    [
        (GEOMETRY["flip"], {"seg": "mask"}, "the role 'image'"),
        (GEOMETRY["flip"], {"photo": "picture"}, "'boxes'"),
        (lambda image: image, ROLES, "rowtree.vision"),
        (rt.transforms.Cast("float32"), ROLES, "a map of its own"),
        (vision.ColorJitter(0.5), ["photo", "seg"], "role"),
        (GEOMETRY["flip"], ["photo", "bbox"], "role"),
    ],
)
def test_mistakes_with_roles_are_named(steps, roles, words):
    with pytest.raises((ValueError, TypeError, rt.Error), match=words):
        list(rt.from_sequence([scene()]).map(steps, roles))
