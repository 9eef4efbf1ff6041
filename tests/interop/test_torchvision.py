"""Each augmentation against torchvision's own, at fixed parameters."""

import inspect

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision_peer import tv_tensors, v2

import rowtree as rt
from checks import from_values
from images import assert_same, picture
from rowtree import vision

IMAGE = picture(45, 62) // 2 + 30
NAMES = [
    "RandAugment",
    "TrivialAugmentWide",
    "ColorJitter",
    "RandomGrayscale",
    "GaussianBlur",
    "RandomErasing",
    "RandomApply",
    "RandomChoice",
    "MixUp",
    "CutMix",
]


def tensor(image):
    return torch.from_numpy(image.copy()).permute(2, 0, 1)


@pytest.mark.parametrize("name", NAMES)
def test_arguments_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(side, name)).parameters for side in (vision, v2))
    names = [name for name in theirs if name != "labels_getter"]  # A map names its columns.
    assert list(ours)[: len(names)] == names
    for name in names:
        assert ours[name].default == getattr(theirs[name].default, "value", theirs[name].default)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandAugment", {"num_ops": 1}),
        ("RandAugment", {"num_ops": 1, "magnitude": 25}),
        ("TrivialAugmentWide", {"num_magnitude_bins": 5}),
    ],
)
def test_the_same_images_can_come_out(name, options, interpolation):
    options = {**options, "interpolation": v2.InterpolationMode(interpolation), "fill": 77}
    torch.manual_seed(0)
    step = getattr(v2, name)(**options)
    theirs = {step(Image.fromarray(IMAGE)).tobytes() for _ in range(1500)}
    rows = from_values(IMAGE).repeat(1500).map(getattr(vision, name)(**options), seed=0)
    assert {row["x"].tobytes() for row in rows} == theirs


@pytest.mark.parametrize("hue", [-0.5, -0.1, 0.02, 0.3])
def test_hue(hue):
    theirs = v2.functional.adjust_hue(tensor(picture()) / 255, hue) * 255
    ours = tensor(vision.ColorJitter(hue=(hue, hue))(picture()))
    assert (ours - theirs).abs().max() < 0.51


@pytest.mark.parametrize(("kernel", "sigma"), [(3, 0.1), ((9, 5), 1.3), (23, 2.0)])
def test_blur(kernel, sigma):
    theirs = v2.GaussianBlur(kernel, sigma)(tensor(IMAGE).float())
    assert (tensor(vision.GaussianBlur(kernel, sigma)(IMAGE)) - theirs).abs().max() < 0.501


def test_erased_rectangles_have_torchvisions_sizes():
    def sizes(images):
        return np.array([[one.any(1).sum(), one.any(0).sum()] for one in images])

    torch.manual_seed(0)
    theirs = sizes(v2.RandomErasing(value=1)(torch.zeros(1, 40, 90))[0] for _ in range(4000))
    rows = from_values(np.zeros((40, 90))).repeat(4000).map(vision.RandomErasing(value=1), seed=0)
    ours = sizes(row["x"] for row in rows)
    for statistic in (np.mean, np.std):
        np.testing.assert_allclose(statistic(ours, 0), statistic(theirs, 0), rtol=0.07)


@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_mixes_pair_the_same_images_by_the_same_shares(name):
    images, labels = np.arange(3, dtype="f4").repeat(3 * 20 * 30).reshape(3, 3, 20, 30), [0, 1, 2]
    torch.manual_seed(0)
    step = getattr(v2, name)(alpha=0.7, num_classes=3)
    theirs = [step(torch.tensor(images), torch.tensor(labels))[1] for _ in range(3000)]
    batches = rt.from_numpy({"x": images, "y": labels}).batch(3).repeat(3000)
    step = getattr(vision, name)(alpha=0.7, num_classes=3)
    ours = [batch["y"] for batch in batches.map(step, ["x", "y"], seed=0)]
    for statistic in (np.mean, np.std):
        np.testing.assert_allclose(statistic(ours, 0), statistic(np.stack(theirs), 0), atol=0.025)


def test_boxes_and_masks():
    boxes = np.float32([[8, 10, 30, 28], [0, 0, 3, 3], [44, 30, 60, 44]])
    mask = picture(45, 62)[..., 0] // 40
    theirs = v2.Compose([v2.RandomHorizontalFlip(1), v2.Resize((90, 124)), v2.CenterCrop(70)])(
        tv_tensors.Image(tensor(IMAGE)),
        tv_tensors.Mask(mask),
        tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=(45, 62)),
    )
    steps = [vision.RandomHorizontalFlip(1), vision.Resize((90, 124)), vision.CenterCrop(70)]
    row = {"image": IMAGE, "mask": mask, "boxes": boxes}
    (ours,) = rt.from_sequence([row]).map(steps, {name: name for name in row})
    assert_same(ours["mask"], theirs[1].numpy())
    assert_same(ours["boxes"], theirs[2].numpy())
