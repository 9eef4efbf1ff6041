"""Steps that would give a wrong image are refused, and each remedy gives the right one."""

import copy

import numpy as np
import pytest

import rowtree as rt
import rowtree.mindspore as ms
from checks import configure, from_values
from images import assert_same, encode, picture
from rowtree.transforms import Cast
from rowtree.vision import (
    HWC2CHW,
    CenterCrop,
    Decode,
    Normalize,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    Resize,
)

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
PHOTO = picture(24, 32)
PLANES = PHOTO.transpose(2, 0, 1)
MASK = (picture(24, 32, seed=1)[..., 0] > 128).astype("uint8") * 9
MOVES = [Resize(8), CenterCrop(2), RandomCrop(2), RandomResizedCrop(8), RandomHorizontalFlip()]


def decoded():
    return rt.from_numpy({"x": np.array([encode(PHOTO, "PNG")], object)}).map(Decode())


def typed(**row):
    return rt.from_numpy({name: value[None] for name, value in row.items()})


def untyped(**row):
    return rt.from_generator(lambda: [row])


def first(ds):
    return next(ds.iter_dicts())


def assert_refused(row, steps, remedy):
    """When the map is added if the types are known, and else at the row, which is not skipped."""
    with pytest.raises(ValueError, match=remedy):
        typed(**row).map(steps, list(row))
    with pytest.raises(rt.Error, match=remedy):
        first(untyped(**row).map(steps, list(row), on_error="skip"))


def test_scale_gives_torchvisions_values():
    wanted = (PHOTO / 255 - MEAN) / STD
    for image, step in [
        (PHOTO, Normalize(MEAN, STD, scale=1 / 255)),
        (PHOTO.astype("float32"), Normalize(MEAN, STD, scale=1 / 255)),
        (PHOTO.astype("uint16") * 257, Normalize(MEAN, STD, scale=1 / 65535)),
        (PHOTO / 255, Normalize(MEAN, STD)),
        (PHOTO / 255, Normalize(MEAN * 255, STD * 255, scale=255)),
        (PHOTO.astype("float32"), Normalize(MEAN * 255, STD * 255)),
    ]:
        np.testing.assert_allclose(step(image), wanted, atol=1e-5)
    twice = decoded().map([Normalize(0, 255), Normalize(MEAN, STD)])
    np.testing.assert_allclose(first(twice)["x"], wanted, atol=1e-5)


def test_a_scale_of_one_keeps_the_pixels_and_the_name_that_states_know():
    step = Normalize(MEAN, STD, scale=1)
    assert_same(step(PHOTO), (PHOTO - np.float32(MEAN)) / np.float32(STD))
    assert repr(step) == "Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])"
    assert repr(Normalize(0, 1, scale=0.5)) == "Normalize([0], [1], scale=0.5)"


def test_statistics_of_another_scale_are_refused():
    for step in (Normalize(MEAN, STD), Normalize(0.5, 0.5), Normalize(MEAN, STD, scale=255)):
        assert_refused({"x": PHOTO}, step, "scale=1/255")
    with pytest.raises(ValueError, match="scale=1/255"):
        decoded().map([Cast("float32"), Resize(8)]).shuffle().map(Normalize(MEAN, STD))
    with pytest.raises(rt.Error, match="scale=1/255"):
        first(typed(x=PHOTO).map([Cast("float32"), Normalize(MEAN, STD)]))
    with pytest.raises(ValueError, match="leave scale out"):
        Normalize(MEAN * 255, STD * 255, scale=1 / 255)
    for step in (Normalize(MEAN * 255, STD * 255), Normalize(MEAN, STD, scale=1 / 255)):
        with pytest.raises(rt.Error, match="0 to 1 already"):
            step(PHOTO / 255)
        assert step((PHOTO > 128).astype("float32")).max() < 0  # It is only dark.


@pytest.mark.parametrize("scale", [0, -1, float("nan"), float("inf"), 1e-300])
def test_a_wrong_scale(scale):
    with pytest.raises(ValueError, match="scale"):
        Normalize(0, 1, scale=scale)


@pytest.mark.parametrize("step", [*MOVES, HWC2CHW()], ids=repr)
def test_channels_first_are_not_taken_for_rows(step):
    with pytest.raises(ValueError, match="channels come first"):
        decoded().map([HWC2CHW(), Cast("float32"), step])
    assert_refused({"x": PLANES}, step, "channels first")
    turned = typed(x=PLANES).map(lambda image: image.transpose(1, 2, 0), "x")
    same = typed(x=PHOTO).map(lambda image: image, "x")
    assert_same(first(turned.map(step, seed=0))["x"], first(same.map(step, seed=0))["x"])


@pytest.mark.parametrize(
    "between",
    [
        lambda ds: ds.shuffle().repeat(2).batch(2).unbatch().cache(freeze=True),
        lambda ds: ds.rename({"x": "y"}).map(Cast("float32"), "y", "x"),
        lambda ds: rt.concat([ds, ds]).split([0.5, 0.5], seed=0, allow_overlap=True)[0],
        lambda ds: rt.zip([ds, typed(y=MASK)]).map(abs, "y").project("x"),
    ],
)
def test_the_plan_tells_channels_first_where_the_shape_does_not(between):
    bands = typed(x=picture(6, 7, channels=13)).map(HWC2CHW())
    with pytest.raises(ValueError, match="channels come first"):
        between(bands).map(RandomHorizontalFlip(), "x")


def test_other_columns_and_functions_are_not_blamed():
    ds = typed(x=PHOTO, y=PHOTO).map(HWC2CHW(), "x").map(RandomHorizontalFlip(1), "y")
    ds = ds.map([lambda image: image.transpose(1, 2, 0), RandomHorizontalFlip(1)], "x")
    for image in first(ds).values():
        assert_same(image, PHOTO[:, ::-1])


def test_normalize_must_agree_with_the_layout():
    with pytest.raises(ValueError, match="channels_first=False"):
        decoded().map(Normalize(MEAN, STD, scale=1 / 255, channels_first=True))
    with pytest.raises(ValueError, match="channels_first=True"):
        decoded().map([HWC2CHW(), Normalize(MEAN, STD, scale=1 / 255)])
    with pytest.raises(ValueError, match="channels come first"):
        untyped(x=PLANES).map([Normalize(MEAN, STD, channels_first=True), CenterCrop(2)])


@pytest.mark.parametrize(
    "coordinates",
    [
        np.float32([[1, 2, 20, 10]]),
        np.uint8([[1, 2, 20, 10, 3]] * 2),
        np.ones((17, 2), "int64"),
        np.ones((2, 17, 3), "float32"),
    ],
    ids=["boxes", "boxes with classes", "points", "points of several"],
)
@pytest.mark.parametrize(
    "step", [RandomHorizontalFlip(), CenterCrop(2), Resize(8, interpolation="nearest")], ids=repr
)
def test_coordinates_are_not_moved_as_pixels(coordinates, step):
    assert_refused({"image": PHOTO, "boxes": coordinates}, step, "boxes or points")


def test_boxes_in_a_map_of_their_own():
    assert_refused({"x": np.float32([[1, 2, 20, 10]])}, RandomHorizontalFlip(), "boxes or points")


def test_the_rows_before_a_refused_one_are_delivered():
    rows = [{"a": PHOTO, "b": b} for b in (MASK, MASK, np.uint8([[1, 2]]))]
    iterator = rt.from_sequence(rows).map(RandomHorizontalFlip(1), ["a", "b"]).iter_dicts()
    for _ in range(2):
        assert_same(next(iterator)["b"], MASK[:, ::-1])
    with pytest.raises(rt.Error, match="column 'b'"):
        next(iterator)


@pytest.mark.parametrize("resize", [Resize, RandomResizedCrop])
def test_a_mask_is_not_blended(resize):
    row = {"image": PHOTO, "mask": MASK}
    for steps in (copy.deepcopy(resize(50)), [lambda *pair: pair, resize(50)]):
        with pytest.raises(ValueError, match="interpolation='nearest'"):
            untyped(**row).map(steps, list(row))
    assert_refused(row, resize(50, interpolation="bicubic"), "interpolation='nearest'")
    ds = untyped(**row).map(resize(50, interpolation="nearest"), list(row), seed=0)
    assert set(np.unique(first(ds)["mask"])) == {0, 9}


@pytest.mark.parametrize("photo", [PHOTO, PHOTO[..., 0]], ids=["colour", "grey"])
def test_two_photos_are_transformed_alike(photo):
    crop = RandomResizedCrop(16, interpolation="bilinear")
    assert repr(crop) == repr(RandomResizedCrop(16))
    row = first(untyped(left=photo, right=photo).map([RandomCrop(20), crop], ["left", "right"]))
    assert_same(row["left"], row["right"])


@pytest.mark.parametrize("disabled", [[], ["fuse"]])
def test_a_pair_of_two_scales_is_flipped_but_not_cropped_by_pixels(disabled):
    configure(disabled=disabled)
    row = {"low": PHOTO, "high": PHOTO.repeat(2, 0).repeat(2, 1)}
    assert_refused(row, RandomCrop(8), "two scales")
    files = rt.from_sequence([{name: encode(image, "PNG") for name, image in row.items()}])
    images = files.map(Decode(), list(row))
    with pytest.raises(rt.Error, match="two scales"):
        first(images.map(CenterCrop(8), list(row)))
    flipped = first(images.map(RandomHorizontalFlip(1), list(row)))
    assert_same(flipped["high"][::2, ::2], flipped["low"])


def test_branches_share_a_geometry_and_not_an_interpolation():
    ds = typed(image=PHOTO, mask=MASK).repeat(8)

    def cropped(columns, interpolation):
        steps = [RandomResizedCrop(40, interpolation=interpolation), RandomHorizontalFlip()]
        return ds.project(columns).map(steps, columns, seed=0)

    both = rt.zip([cropped("image", "bilinear"), cropped("mask", "nearest")])
    for row, blocky in zip(both, cropped(["image", "mask"], "nearest"), strict=True):
        assert_same(row["mask"], blocky["mask"])
        assert 0 < np.abs(row["image"] / 1 - blocky["image"]).mean() < 12


def test_columns_do_not_draw_apart_between_functions():
    steps = [lambda *pair: pair, RandomHorizontalFlip(), lambda *pair: pair]
    with pytest.raises(ValueError, match="a map of its own"):
        typed(image=PHOTO, mask=MASK).map(steps, ["image", "mask"])


def test_a_deep_mask_does_not_turn_black():
    ds = from_values(encode(MASK.astype("uint16"), "PNG"))
    with pytest.raises(ValueError, match="mode='unchanged'"):
        first(ds.map(Decode()))
    unchanged = ds.map(Decode(mode="unchanged"))
    assert (first(unchanged)["x"] == MASK).all()


def test_mindspores_transforms_refuse_none_of_this():
    flip, boxes = ms.vision.HorizontalFlip(), np.float32([[1, 2, 20, 10]])
    assert ms.vision.Normalize(MEAN, STD)(PHOTO).max() > 1000
    assert_same(flip(boxes), boxes[:, ::-1])
    assert not ms.vision.Decode()(encode(MASK.astype("uint16"), "PNG")).any()
    ds = ms.NumpySlicesDataset({"image": PHOTO[None], "mask": MASK[None]})
    ds = ds.map([ms.vision.Resize((8, 8)), ms.vision.HWC2CHW(), flip], ["image", "mask"])
    assert ds.output_shapes() == [[3, 8, 8], [8, 8]]


def test_a_mask_in_a_map_of_its_own_is_not_blended_unasked():
    ds = typed(image=PHOTO, mask=MASK)
    with pytest.raises(ValueError, match="interpolation='nearest'"):
        ds.map(Resize(5), "image").map(Resize(5), "mask")
    with pytest.raises(ValueError, match="interpolation='nearest'"):
        rt.zip([ds.project(c).map(RandomResizedCrop(5), seed=0) for c in ("image", "mask")])
    [row] = ds.map(Resize(5), "image").map(Resize(5, interpolation="nearest"), "mask")
    assert set(row["mask"].flat) <= set(MASK.flat)
    assert len(typed(grey=MASK, label=np.int32(1)).map(Resize(5), "grey")) == 1


def test_a_batch_of_grey_images_is_not_taken_for_one_image():
    batches = typed(mask=MASK).repeat(3).batch(3).rename({"mask": "x"})
    with pytest.raises(ValueError, match="batch last"):
        batches.map(RandomHorizontalFlip(1), "x")
    for one in (batches.unbatch().take(1), batches.map(lambda x: x[0], "x")):
        assert_same(next(iter(one.map(RandomHorizontalFlip(1), "x")))["x"], MASK[:, ::-1])
