"""The random changes of colour and geometry, against Pillow. tests/interop has torchvision."""

import collections
import pickle

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

import rowtree as rt
from checks import CONFIGURATIONS, assert_resumes, assert_rows, configure, from_values
from images import assert_same, jpeg, picture
from rowtree import vision

FILL = (9, 80, 200)
NORMALIZE = vision.Normalize(0.5, 0.25, scale=1 / 255)
ENHANCERS = {
    "brightness": ImageEnhance.Brightness,
    "contrast": ImageEnhance.Contrast,
    "saturation": ImageEnhance.Color,
    "sharpness": ImageEnhance.Sharpness,
}


def outcomes(step, image, count):
    return [row["x"] for row in from_values(image).repeat(count).map(step, seed=0)]


def pillows_operations(image, level, interpolation):
    """What each operation of RandAugment makes of the image, at a level from 0 to 1."""
    how = {
        "resample": Image.Resampling[interpolation.upper()],
        "fillcolor": FILL if image.mode == "RGB" else FILL[0],
    }
    made = {
        "none": image,
        "posterize": ImageOps.posterize(image, round(8 - 4 * level)),
        "solarize": ImageOps.solarize(image, 255 * float(np.float32(1 - level))),
        "autocontrast": ImageOps.autocontrast(image),
        "equalize": ImageOps.equalize(image),
    }
    for sign in (1, -1):
        shear, turn, change = (float(np.float32(sign * level * most)) for most in (0.3, 30, 0.9))
        x, y = (int(sign * level * 150 / 331 * side) for side in image.size)
        for name, matrix in {
            "shear x": (1, shear, 0, 0, 1, 0),
            "shear y": (1, 0, 0, shear, 1, 0),
            "shift x": (1, 0, x, 0, 1, 0),
            "shift y": (1, 0, 0, 0, 1, y),
        }.items():
            made[name, sign] = image.transform(image.size, Image.Transform.AFFINE, matrix, **how)
        made["rotate", sign] = image.rotate(turn, **how)
        for name, enhancer in ENHANCERS.items():
            made[name, sign] = enhancer(image).enhance(1 + change)
    return {name: np.asarray(result) for name, result in made.items()}


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("magnitude", [9, 23, 30])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_each_operation_of_randaugment_equals_pillows(mode, magnitude, interpolation):
    image = Image.fromarray(picture(45, 62) // 2 + 30).convert(mode)
    expected = pillows_operations(image, magnitude / 30, interpolation)
    fill = FILL if mode == "RGB" else FILL[0]
    step = vision.RandAugment(1, magnitude, interpolation=interpolation, fill=fill)
    made = {one.tobytes() for one in outcomes(step, np.asarray(image), 300)}
    assert [name for name, one in expected.items() if one.tobytes() not in made] == []
    assert made == {one.tobytes() for one in expected.values()}


def test_the_operations_are_equally_likely():
    image = picture(30, 40) // 2 + 90
    expected = pillows_operations(Image.fromarray(image), 0.3, "nearest")
    names = {one.tobytes(): np.ravel(name)[0] for name, one in expected.items()}
    made = outcomes(vision.RandAugment(1, fill=FILL), image, 5600)
    counts = collections.Counter(names[one.tobytes()] for one in made)
    assert len(counts) == 14 and all(330 < count < 470 for count in counts.values())


@pytest.mark.parametrize("factor", [0, 0.4, 1.7, 300])
@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation"])
def test_color_jitter_equals_pillow(name, factor):
    expected = ENHANCERS[name](Image.fromarray(picture())).enhance(factor)
    assert_same(vision.ColorJitter(**{name: (factor, factor)})(picture()), np.asarray(expected))


def test_a_third_of_a_turn_of_the_hue_rotates_the_channels():
    assert_same(vision.ColorJitter(hue=(1 / 3, 1 / 3))(picture()), picture()[..., [2, 0, 1]])


def test_grayscale_equals_pillow_as_often_as_asked():
    grey = np.asarray(Image.fromarray(picture(9, 9)).convert("L").convert("RGB"))
    made = collections.Counter(
        one.tobytes() for one in outcomes(vision.RandomGrayscale(), picture(9, 9), 2000)
    )
    assert made.keys() == {grey.tobytes(), picture(9, 9).tobytes()}
    assert 150 < made[grey.tobytes()] < 250


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_blur_is_a_gaussian_over_mirrored_borders(dtype):
    image = picture(20, 31).astype(dtype)
    expected = np.pad(image.astype(float), [(1, 1), (3, 3), (0, 0)], "reflect")
    for axis, reach in enumerate([1, 3]):
        weights = np.exp(-((np.arange(-reach, reach + 1) / 1.5) ** 2) / 2)
        weights /= weights.sum()
        expected = np.apply_along_axis(np.convolve, axis, expected, weights, "valid")
    blurred = vision.GaussianBlur((7, 3), 1.5)(image)
    assert blurred.dtype == dtype
    np.testing.assert_allclose(blurred, expected, atol=0.501 if dtype == "uint8" else 1e-3)


@pytest.mark.parametrize("channels_first", [False, True])
def test_erasing_overwrites_one_rectangle_within_its_bounds(channels_first):
    image = np.zeros((3, 60, 80) if channels_first else (60, 80, 3), "float32")
    step = vision.RandomErasing(0.75, (0.1, 0.2), (1, 2), value=(1, 2, 3))
    erased = [one for one in outcomes(step, image, 400) if one.any()]
    assert 260 < len(erased) < 340 and not image.any()
    for one in erased:
        one = one.transpose(1, 2, 0) if channels_first else one
        rows, columns = one[..., 0].nonzero()
        box = one[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        assert (box == [1, 2, 3]).all() and box.sum() == one.sum()
        assert 0.09 < len(rows) / 4800 < 0.21 and 0.95 < box.shape[0] / box.shape[1] < 2.1


def test_erasing_with_noise():
    made = np.stack(outcomes(vision.RandomErasing(1, value="random"), np.zeros((40, 40), "f4"), 99))
    noise = made[made != 0]
    assert abs(noise.mean()) < 0.03 and abs(noise.std() - 1) < 0.03


def test_random_apply_takes_all_or_none_and_random_choice_one():
    image = picture(8, 8)
    flip, grey = vision.RandomHorizontalFlip(1), vision.RandomGrayscale(1)
    for step, first, second in [
        (vision.RandomApply([flip, grey], 0.25), grey(flip(image)), image),
        (vision.RandomChoice([flip, grey], [1, 3]), flip(image), grey(image)),
    ]:
        made = collections.Counter(one.tobytes() for one in outcomes(step, image, 1000))
        assert made.keys() == {first.tobytes(), second.tobytes()}
        assert 200 < made[first.tobytes()] < 300


def batches(images, labels):
    return rt.from_numpy({"image": images, "label": labels}).batch(len(images))


def mixed(step, images, labels, count=50):
    return list(batches(images, labels).repeat(count).map(step, ["image", "label"], seed=0))


def test_mixup_blends_images_and_labels_by_one_share():
    images = np.random.default_rng(0).random((4, 3, 50, 40), "float32")
    shares = []
    for batch in mixed(vision.MixUp(alpha=0.2, num_classes=5), images, np.arange(4), 600):
        shares.append(share := batch["label"][0, 0])
        for name, plain in {"image": images, "label": np.eye(4, 5, dtype="float32")}.items():
            blend = share * plain + (1 - share) * np.roll(plain, 1, 0)
            np.testing.assert_allclose(batch[name], blend, atol=1e-6, strict=True)
    assert abs(np.mean(shares) - 0.5) < 0.06 and abs(np.var(shares) - 1 / 5.6) < 0.015


@pytest.mark.parametrize("shape", [(3, 20, 30), (20, 30, 3), (20, 30)], ids=str)
def test_cutmix_gives_each_label_the_share_of_its_pixels(shape):
    images = np.stack([np.full(shape, i, "uint8") for i in range(4)])
    made = mixed(vision.CutMix(num_classes=4), images, np.arange(4))
    for batch in made:
        pasted = batch["image"][0] == 3
        assert_same(batch["image"], np.where(pasted, np.roll(images, 1, 0), images))
        counts = [np.bincount(image.ravel(), minlength=4) / image.size for image in batch["image"]]
        np.testing.assert_allclose(batch["label"], counts, atol=1e-6)
    assert len({batch["label"][0, 0] for batch in made}) > 30


def test_a_mix_that_is_not_applied_still_gives_shares():
    never = vision.RandomApply([vision.MixUp(num_classes=3)], p=0)
    (batch,) = mixed(never, images := np.random.default_rng(0).random((2, 5, 5), "f4"), [2, 0], 1)
    assert_rows([batch], [{"image": images, "label": np.float32([[0, 0, 1], [1, 0, 0]])}])


def recipe(rank=None):
    steps = [
        vision.Decode(),
        vision.RandomResizedCrop(24),
        vision.RandomHorizontalFlip(),
        vision.RandAugment(),
        vision.TrivialAugmentWide(interpolation="bilinear"),
        vision.RandomApply([vision.ColorJitter(0.4, 0.4, 0.4, 0.1), vision.GaussianBlur(3)]),
        NORMALIZE,
        vision.HWC2CHW(),
        vision.RandomErasing(value="random"),
    ]
    mix = vision.RandomChoice([vision.MixUp(num_classes=16), vision.CutMix(num_classes=16)])
    rows = rt.from_sequence([{"image": jpeg(i), "label": i} for i in range(16)])
    ds = rows.shuffle(seed=1).map(steps, "image", seed=2).batch(4)
    return (ds if rank is None else ds.distribute(2, rank)).map(mix, ["image", "label"], seed=3)


def test_the_whole_recipe_is_the_same_in_every_configuration_and_after_a_resume():
    rows = assert_resumes(recipe)
    assert len({row["image"].tobytes() for row in rows}) == 8
    assert_rows(pickle.loads(pickle.dumps(recipe())).iter_dicts(2), rows)
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        assert_rows(recipe().iter_dicts(2), rows)


def test_each_rank_mixes_its_own_batch():
    classes = [{*np.concatenate([b["label"] for b in recipe(r)]).nonzero()[1]} for r in range(2)]
    assert classes[0].isdisjoint(classes[1]) and classes[0] | classes[1] == set(range(16))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: vision.RandAugment(magnitude=31), "0 to 30"),
        (lambda: vision.RandAugment(101), "0 to 100"),
        (lambda: vision.TrivialAugmentWide(1), "at least 2"),
        (lambda: vision.ColorJitter(hue=0.6), "hue"),
        (lambda: vision.ColorJitter(-1), "brightness"),
        (lambda: vision.GaussianBlur(4), "odd"),
        (lambda: vision.RandomErasing(2), "0 to 1"),
        (lambda: vision.MixUp(alpha=0), "alpha"),
        (lambda: vision.RandomApply([lambda image: image]), "rowtree.vision"),
        (lambda: vision.RandAugment()(picture().astype("f4")), "before Normalize"),
        (lambda: vision.RandAugment(fill=300)(picture()), "fill"),
        (lambda: vision.GaussianBlur(23)(picture(9, 9)), "smaller kernel_size"),
        (lambda: vision.RandomErasing(value="random")(picture()), "after Normalize"),
        (lambda: vision.RandomApply([NORMALIZE])(picture()), "always"),
        (
            lambda: mixed(vision.MixUp(num_classes=2), np.zeros((2, 5, 5), "u1"), [0, 1]),
            "Normalize",
        ),
        (lambda: mixed(vision.MixUp(), np.zeros((2, 5, 5), "f4"), [0, 1]), "num_classes="),
        (lambda: mixed(vision.CutMix(num_classes=2), np.zeros((2, 5, 5)), [0, 2]), "label 2"),
        (lambda: list(recipe().map(vision.MixUp(), "image")), "images and the labels"),
    ],
)
def test_mistakes_are_named(make, words):
    with pytest.raises((ValueError, TypeError, rt.Error), match=words):
        make()
