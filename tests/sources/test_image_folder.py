import ast
import os
import pickle
import re
import shutil

import numpy as np
import pytest

import rowtree as rt
import rowtree.mindspore as ms
from checks import (
    BAD_ARGUMENT,
    assert_mentions,
    assert_resumes,
    assert_rows,
    numbers,
    read_until_error,
    values,
)
from images import assert_same, encode, jpeg, picture, pillow_rgb, raw_png, write_tree
from rowtree.vision import CenterCrop, Decode, RandomResizedCrop

KEPT = ["cat/10.JPG", "cat/2.png", "cat/deep/er/1.Jpeg", "cat/é.jpg", "cat 2/a.webp", "dog/_1.jpg"]
LEFT_OUT = [
    *("cat/.hidden.jpg", "cat/._2.png", "cat/notes.txt", "dog/Thumbs.db", "dog/.cache/1.jpg"),
    *("__MACOSX/cat/1.jpg", ".ipynb_checkpoints/1.jpg", "labels.csv", "cow/README"),
]
CLASSES = {"cat": 0, "cat 2": 1, "cow": 2, "dog": 3}


@pytest.fixture
def named(tmp_path):
    """Each file holds its own name."""
    return write_tree(tmp_path / "named", {name: name.encode() for name in LEFT_OUT + KEPT[::-1]})


@pytest.fixture
def photos(tmp_path):
    return write_tree(tmp_path / "photos", {f"{'ab'[i // 5]}/{i}.jpg": jpeg(i) for i in range(10)})


def names(ds):
    return [data.decode() for data in values(ds, "image")]


def test_rows(named):
    ds = rt.read_image_folder(named)
    labels = np.int32([0, 0, 0, 0, 1, 3])
    expected = [{"image": n.encode(), "label": i} for n, i in zip(KEPT, labels, strict=True)]
    assert_rows(ds, expected)
    assert_rows(pickle.loads(pickle.dumps(ds)), expected)
    assert_rows([ds[-2]], [expected[-2]])
    assert (len(ds), ds.output_types()) == (6, {"image": "bytes", "label": "int32"})


def test_classes_answer_through_operators(named, photos):
    ds = rt.read_image_folder(named)
    for above in (
        ds.shuffle().map(lambda row: row).filter(bool).cache(freeze=True).batch(2).repeat(),
        ds.split([0.5, 0.5], seed=0)[1],
        rt.zip([ds, numbers(6)]),
        rt.zip([numbers(6), ds]),
        rt.concat([ds, rt.read_image_folder(named)]),
        rt.mix([ds, ds], [1, 1], until="all"),
    ):
        assert (above.num_classes(), above.class_indexing()) == (4, CLASSES)
    stated = [rt.read_image_folder(named, CLASSES), rt.read_image_folder(photos, {"a": 0, "b": 1})]
    disagreeing = rt.concat([*stated, stated[0]])
    assert (disagreeing.num_classes(), disagreeing.class_indexing()) == (None, {})


def pets(folder, *classes, **options):
    return rt.read_image_folder(write_tree(folder, {f"{c}/1.jpg": b"" for c in classes}), **options)


@pytest.mark.parametrize("join", [rt.concat, lambda parts: rt.mix(parts, [1, 1], until="all")])
@pytest.mark.parametrize(
    ("others", "clash"),
    [
        (["cat", "fox"], "label 1 means both 'dog' and 'fox'"),
        (["dog"], "'dog' has the labels 1 and 0"),
    ],
)
def test_folders_whose_labels_clash_are_not_joined(tmp_path, join, others, clash):
    def folders(**options):
        return [
            pets(tmp_path / "a", "cat", "dog", **options),
            pets(tmp_path / "b", *others, **options),
        ]

    with pytest.raises(ValueError, match=f"{clash}.*class_indexing="):
        join([ds.shuffle().map(len, "image") for ds in folders()])
    assert join([ds.project("image") for ds in folders()]).size() == 2 + len(others)
    labels = {"cat": 0, "dog": 1, "fox": 2}
    joined = join(folders(class_indexing=labels))
    assert sorted(values(joined, "label")) == sorted(labels[c] for c in ["cat", "dog", *others])


def test_folders_whose_labels_agree_have_the_classes_of_all(tmp_path):
    joined = pets(tmp_path / "a", "cat") + pets(tmp_path / "b", "cat", "dog")
    assert joined.class_indexing() == {"cat": 0, "dog": 1}
    with pytest.raises(ValueError, match="'dog' and 'fox'"):
        joined + pets(tmp_path / "c", "cat", "fox")


def test_class_indexing_picks_folders(named):
    ds = rt.read_image_folder(named, {"dog": 0, "cat 2": 7, "absent": 1})
    assert (names(ds), values(ds, "label"), ds.num_classes()) == (KEPT[4:], [7, 0], 3)


def test_extensions(named):
    assert names(rt.read_image_folder(named, extensions=["PNG", ".txt"])) == [
        KEPT[1],
        "cat/notes.txt",
    ]
    assert names(rt.read_image_folder(named, extensions=".jpeg")) == [KEPT[2]]


def test_links_and_odd_names(named, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    root = write_tree(tmp_path / "linked", {f"{odd}/{odd}.jpg": b"odd"})
    (root / "dog").symlink_to(named / "dog")
    (root / odd / "up").symlink_to(root)
    (root / odd / "here").symlink_to(root / odd)
    ds = rt.read_image_folder(root)
    assert (names(ds), ds.class_indexing()) == (["odd", KEPT[-1]], {odd: 0, "dog": 1})


def test_labels_alone_open_no_file(named):
    ds = rt.read_image_folder(named)
    shutil.rmtree(named)
    assert values(ds.map(Decode(), "image").project("label"), "label") == [0, 0, 0, 0, 1, 3]
    with pytest.raises(FileNotFoundError, match="10.JPG"):
        ds[0]


def test_wrong_folders_and_arguments(named):
    with pytest.raises(FileNotFoundError, match="absent"):
        rt.read_image_folder(named / "absent")
    with pytest.raises(FileNotFoundError, match="a folder for each class"):
        rt.read_image_folder(named / "dog")
    with pytest.raises(FileNotFoundError, match="class_indexing"):
        rt.read_image_folder(named, {"Dog": 0})
    for wrong in (["cat"], {0: "cat"}, {"cat": "0"}, {"cat": 2**31}):
        with pytest.raises(BAD_ARGUMENT):
            rt.read_image_folder(named, wrong)


def test_the_content_decides(tmp_path):
    root = write_tree(tmp_path, {"a/1.jpg": encode(picture(), "PNG"), "a/2.png": jpeg()})
    first, second = rt.read_image_folder(root).map(Decode(), "image")
    assert_same(first["image"], picture())
    assert_same(second["image"], pillow_rgb(jpeg()))


def test_resuming(photos, tmp_path):
    def build(root=photos):
        steps = [Decode(), RandomResizedCrop(8)]
        return rt.read_image_folder(root).shuffle(seed=0).map(steps, "image", seed=0).batch(3)

    rows = assert_resumes(build)
    iterator = build().iter_dicts()
    next(iterator)
    state, moved = iterator.state_dict(), shutil.copytree(photos, tmp_path / "moved")
    resumed = build(moved).iter_dicts()
    resumed.load_state_dict(state)
    assert_rows(resumed, rows[1:4])

    (moved / "a/3.jpg").write_bytes(jpeg(30))
    with pytest.raises(ValueError, match="3.jpg"):
        build(moved).iter_dicts().load_state_dict(state)
    (photos / "a/4.jpg").rename(photos / "b/4.jpg")
    with pytest.raises(ValueError, match="read_image_folder"):
        build().iter_dicts().load_state_dict(state)


@pytest.mark.parametrize(
    "between",
    [
        lambda ds, other: ds,
        lambda ds, other: ds.shuffle(seed=0).repeat(2).shard(1, 0),
        lambda ds, other: ds.filter(lambda label: label == 1, "label").shuffle(3, seed=0),
        lambda ds, other: ds.cache().shuffle(seed=0),
        lambda ds, other: rt.concat([other, ds]),
        lambda ds, other: rt.zip([numbers(10), ds]),
    ],
)
def test_a_cut_image_is_named(photos, tmp_path, between, threads):
    other = rt.read_image_folder(shutil.copytree(photos, tmp_path / "other"))
    (photos / "b/7.jpg").write_bytes(jpeg()[:-100])
    ds = between(rt.read_image_folder(photos), other).map([Decode(), CenterCrop(8)], "image")
    assert_mentions(read_until_error(ds, rt.DataError)[1], photos / "b/7.jpg", "cut short")


def test_the_file_is_named_after_unbatch(photos):
    (photos / "b/7.jpg").write_bytes(b"")
    ds = rt.read_image_folder(photos).batch(4).unbatch().map(Decode(), "image")
    error = read_until_error(ds, rt.DataError)[1]
    assert_mentions(error, photos / "b/7.jpg", "empty")


@pytest.mark.parametrize("where", ["source", "map"])
def test_skipping(photos, where, threads):
    def build(source="raise", map="raise"):
        ds = rt.read_image_folder(photos, on_error=source)
        return ds.map([Decode(), RandomResizedCrop(8)], "image", seed=0, on_error=map)

    whole = list(build())
    (photos / "a/2.jpg").write_bytes(b"")
    (photos / "b/7.jpg").write_bytes(jpeg()[:-100])
    iterator = build(**{where: "skip"}).iter_dicts()
    with pytest.warns(RuntimeWarning):
        assert_rows(iterator, whole[:2] + whole[3:7] + whole[8:])
    first, second = iterator.skipped
    assert "a/2.jpg" in first and "b/7.jpg" in second


READERS = {
    "tfrecord": lambda files: rt.read_tfrecord(files, {"image": rt.Feature("bytes")}),
    "mindrecord": rt.read_mindrecord,
    "parquet": rt.read_parquet,
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("format", READERS)
def test_images_in_record_files(photos, tmp_path, format, shuffled):
    (photos / "b/7.jpg").write_bytes(jpeg()[:-100])
    files = rt.read_image_folder(photos).project("image").save(tmp_path / f"s.{format}", 2)
    ds = READERS[format](files)
    if shuffled:
        ds = ds.shuffle(4 if format == "parquet" else None, seed=0)
    rows, error = read_until_error(ds.map(Decode(), "image"), rt.DataError)
    assert_mentions(error, f"{files[1]}', row 2")
    if not shuffled:
        assert_rows(rows, [{"image": pillow_rgb(jpeg(i))} for i in range(7)])


def test_a_twin_of_the_same_size_is_not_blamed(photos, tmp_path):
    twin = shutil.copytree(photos, tmp_path / "twin")
    (photos / "b/7.jpg").write_bytes(b"xx" + jpeg(7)[2:])
    ds = rt.concat(map(rt.read_image_folder, [twin, photos])).map(Decode(), "image")
    assert_mentions(read_until_error(ds, rt.DataError)[1], photos / "b/7.jpg")


def test_a_skipping_source_keeps_what_it_cannot_judge(tmp_path):
    files = {"a/1.pgm": b"P2 1 1 1 0", "a/2.png": raw_png(20_000, 20_000, 8, 0, [])}
    ds = rt.read_image_folder(write_tree(tmp_path, files), on_error="skip")
    assert values(ds, "image") == list(files.values())


def remedies(error, argument):
    """The values that a refusal suggests for an argument."""
    return list(map(ast.literal_eval, re.findall(rf"{argument}=([\[{{].*?[\]}}])", str(error))))


@pytest.mark.parametrize("name", ["cover.JPG", "cover"])
def test_an_image_without_a_class_is_refused(photos, name):
    before = rt.read_image_folder(photos).iter_dicts()
    next(before)
    state = before.state_dict()
    write_tree(photos, {name: jpeg(), "README": b"BMW cars", "labels.csv": b"P1 2 3"})
    with pytest.raises(ValueError, match=name) as refusal:
        rt.read_image_folder(photos)
    resumed = rt.read_image_folder(photos, *remedies(refusal.value, "class_indexing")).iter_dicts()
    resumed.load_state_dict(state)
    assert_rows(resumed, list(before))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000"])
def test_a_file_without_a_suffix_is_judged_by_its_content(tmp_path, format):
    image = encode(picture(), format)
    files = {"a/1": image, "a/2.jpg": jpeg(), "a/scan.003": image, "a/z.jxl": b"named so"}
    root = write_tree(tmp_path, files | {"a/README": b"BMW cars", "a/empty": b"", "a/x.dat": b"1"})
    os.mkfifo(root / "a/pipe")
    assert values(rt.read_image_folder(root), "image") == list(files.values())
    assert values(rt.read_image_folder(root, extensions=""), "image") == [image, image]
    assert values(rt.read_image_folder(root, extensions=".jpg"), "image") == [jpeg()]


def test_an_image_with_an_unknown_suffix_is_refused(photos):
    write_tree(photos, {"a/1.jpg.bak": jpeg(), "b/bare": jpeg()})
    with pytest.raises(ValueError, match="1.jpg.bak") as refusal:
        rt.read_image_folder(photos)
    choices = remedies(refusal.value, "extensions")
    assert [len(rt.read_image_folder(photos, extensions=e)) for e in choices] == [12, 11]


def test_listing_opens_no_image_and_no_note(photos, monkeypatch):
    write_tree(photos, {"a/0.txt": b"", "a/0.json": b"", "a/0.XML": b""})
    with monkeypatch.context() as patch:
        patch.delattr("builtins.open")
        ds = rt.read_image_folder(photos)
    assert len(ds) == 10


@pytest.mark.parametrize(
    "classes",
    [{"cat": 0, "dgo": 1}, {"cat": 0, "Dog": 1}, {"cat": 0, "cat 2": 2, "cow": 3, "puppy": 1}],
)
def test_a_misspelt_class_is_refused(named, classes):
    with pytest.raises(ValueError, match="write 'dog': 1"):
        rt.read_image_folder(named, classes)
    (named / list(classes)[-1]).mkdir()
    assert 1 not in values(rt.read_image_folder(named, classes), "label")


def test_a_set_may_lack_classes(named):
    classes = {"cat": 0, "cat 2": 1, "cats": 2, "cow": 3, "dog": 4}
    assert values(rt.read_image_folder(named, classes), "label") == [0, 0, 0, 0, 1, 4]


def test_mindspores_folder_refuses_no_layout(photos):
    write_tree(photos, {"cover.jpg": jpeg(), "a/1.jpg.bak": jpeg()})
    assert ms.ImageFolderDataset(str(photos)).get_dataset_size() == 11
    assert (
        ms.ImageFolderDataset(str(photos), class_indexing={"a": 0, "B": 1}).get_dataset_size() == 6
    )


def test_each_row_can_have_its_path(tmp_path):
    write_tree(tmp_path, {"cat/1.jpg": jpeg(1), "dog/é/2.jpg": jpeg(2)})
    rows = list(rt.read_image_folder(tmp_path, include_paths=True).shuffle(seed=0))
    assert sorted((row["label"], row["path"], row["image"]) for row in rows) == [
        (0, str(tmp_path / "cat/1.jpg"), jpeg(1)),
        (1, str(tmp_path / "dog/é/2.jpg"), jpeg(2)),
    ]
