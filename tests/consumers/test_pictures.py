"""Images as pictures: in a notebook, and in the command's grid."""

import base64
import re

import numpy as np
import pytest
from PIL import Image

import commands
import rowtree as rt
from checks import Counted, numbers
from images import encode, pillow_rgb, write_tree
from rowtree import vision

COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


@pytest.fixture
def folder(here):
    files = {
        f"{name}/1.png": encode(Image.new("RGB", (40, 30), colour), "PNG")
        for name, colour in zip("abc", COLOURS, strict=True)
    }
    return write_tree(here / "images", files)


def colours_in(page):
    files = map(base64.b64decode, re.findall(r'base64,(.*?)"', page))
    return [tuple(pillow_rgb(file)[0, 0]) for file in files]


def test_a_notebook_shows_files_arrays_and_batches(folder):
    files = rt.read_image_folder(folder)
    steps = [vision.Decode(), vision.Normalize(0.5, 0.5, scale=1 / 255), vision.HWC2CHW()]
    for ds in (files, files.map(steps[0], "image"), files.map(steps, "image").batch(2)):
        assert colours_in(ds._repr_html_()) == COLOURS


def test_text_stays_text():
    row = {"<b>": np.zeros((9, 9, 3), "uint8"), "caption": "<script>"}
    page = rt.from_sequence([row])._repr_html_()
    assert "<img" in page and "<b>" not in page and "<script>" not in page


def test_a_look_runs_no_pipeline_without_images_and_uses_up_no_generator():
    counted = Counted()
    assert numbers(3).map(counted)._repr_html_() is None
    assert rt.from_generator(counted)._repr_html_() is None
    assert counted.calls == 0


def test_an_error_is_shown_and_not_raised(folder):
    (folder / "a/1.png").write_bytes(b"<html>")
    page = rt.read_image_folder(folder).map(vision.Decode(), "image")._repr_html_()
    assert "a/1.png" in page and "<html>" not in page


def test_a_grid(folder):
    rt.read_image_folder(folder).save("a.tar")
    for source in (folder, "a.tar"):
        commands.output("head", source, "--grid", "out.png", "--overwrite")
        assert set(COLOURS) < {colour for _, colour in Image.open("out.png").getcolors()}
    assert "--overwrite" in commands.run("head", folder, "--grid", "out.png").err


def test_a_grid_of_no_image_is_an_error(here):
    outcome = commands.run("head", commands.put("a.csv", "x\n1\n"), "--grid", "out.png")
    assert outcome.status and "no image" in outcome.err and not (here / "out.png").exists()


def test_a_mask_is_stretched_and_a_record_may_have_only_its_path(here):
    commands.put("a.png", encode(np.uint8([[2, 0] * 5] * 9), "PNG"))
    ds = rt.from_sequence([{"seg.bytes": None, "seg.path": "a.png"}])
    assert colours_in(ds._repr_html_()) == [(255, 255, 255)]


def test_a_damaged_image_keeps_its_place_in_the_grid(folder):
    commands.output("head", folder, "--grid", "whole.png")
    (folder / "a/1.png").write_bytes(b"\x89PNG")
    commands.output("head", folder, "--grid", "out.png")
    assert Image.open("out.png").height >= Image.open("whole.png").height
