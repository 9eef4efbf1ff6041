import io
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

import rowtree as rt
from checks import assert_mentions, from_values, run_script
from images import assert_same, encode, picture, pillow_rgb, png_chunk, raw_png
from paths import SAMPLES
from rowtree.vision import CenterCrop, Decode

JPEGS = {
    "4:4:4": {"subsampling": 0},
    "4:2:2": {"subsampling": 1},
    "4:2:0": {"subsampling": 2},
    "grey": {"mode": "L"},
    "cmyk": {"mode": "CMYK"},
    "rgb": {"keep_rgb": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 3},
    "coarse": {"quality": 5, "optimize": True},
}


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (17, 5), (16, 32), (75, 101)], ids=str)
@pytest.mark.parametrize("kind", JPEGS)
def test_jpeg_equals_pillow(kind, size):
    data = encode(picture(*size), **JPEGS[kind])
    assert_same(Decode()(data), pillow_rgb(data))


def test_cmyk_with_black_equals_pillow():
    inks = np.random.default_rng(0).integers(0, 256, (200, 200, 4), "uint8")
    data = encode(Image.frombytes("CMYK", (200, 200), inks.tobytes()), quality=100)
    assert_same(Decode()(data), pillow_rgb(data))


@pytest.mark.parametrize("kind", JPEGS)
def test_a_fused_crop_has_the_pixels_of_the_whole_image(kind):
    rng = np.random.default_rng(1)
    for _ in range(12):
        size = rng.integers(1, 90, 2)
        data = encode(picture(*size), **JPEGS[kind])
        crop = rt.vision.RandomCrop(rng.integers(1, size + 1))
        fused = from_values(data).repeat(20).map([Decode(), crop], seed=0)
        apart = from_values(pillow_rgb(data)).repeat(20).map([rt.transforms.Slice(), crop], seed=0)
        for got, wanted in zip(fused, apart, strict=True):
            assert_same(got["x"], wanted["x"])


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *((mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("P", {"bits": 2}),
        ("P", {"transparency": bytes(range(200))}),
        ("RGB", {"transparency": (1, 2, 3)}),
        ("L", {"transparency": 128}),
    ],
)
def test_png_equals_pillow(mode, options):
    image = Image.fromarray(picture(channels=4))
    data = encode(image.convert("RGB") if mode == "P" else image, "PNG", mode, **options)
    assert_same(Decode()(data), pillow_rgb(data))


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_sixteen_bits_keep_their_upper_eight(colour_type, channels):
    values = np.random.default_rng(0).integers(0, 1 << 16, (5, 7, channels)).astype(">u2")
    data = raw_png(5, 7, 16, colour_type, [row.tobytes() for row in values])
    upper = (values >> 8).astype("uint8")
    assert_same(Decode()(data), upper[..., [0, 1, 2] if channels > 2 else [0, 0, 0]])
    if channels > 1:  # Pillow clips plain grey at 255, which turns a picture white.
        assert_same(Decode()(data), pillow_rgb(data))


def test_interlaced_png():
    image = picture(19, 23)
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    lines = [row.tobytes() for y, x, dy, dx in passes for row in image[y::dy, x::dx]]
    assert_same(Decode()(raw_png(19, 23, 8, 2, lines, interlaced=True)), image)


def test_gamma_changes_no_pixel():
    data = encode(picture(), "PNG")
    with_gamma = data[:33] + png_chunk(b"gAMA", struct.pack(">I", 100_000)) + data[33:]
    assert_same(Decode()(with_gamma), picture())


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(10))
def test_orientation(orientation, format, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x010F: "a maker", 0x0112: orientation})
    data = encode(picture(20, 30), format, exif=exif.tobytes())
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert_same(Decode(apply_orientation=True)(data), upright)
    assert_same(Decode()(data), pillow_rgb(data))


def test_cut_exif_means_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    for end in range(6, 25):
        data = encode(picture(8, 16), exif=exif.tobytes()[:end])
        assert Decode(apply_orientation=True)(data).shape == (8, 16, 3)


@pytest.mark.parametrize("least", [(200, 200), (76, 10), (75, 100), (30, 30), (1, 1)], ids=str)
def test_reduced_decoding_equals_pillows_draft(least):
    data = encode(picture(151, 203))
    draft = Image.open(io.BytesIO(data))
    draft.draft("RGB", least[::-1])
    assert_same(Decode(reduce_to=least)(data), np.asarray(draft))
    (row,) = from_values(data).map([Decode(reduce_to=least), CenterCrop(7)])
    assert_same(row["x"], CenterCrop(7)(np.asarray(draft)))


def test_forms_of_bytes():
    data = encode(picture())
    for form in (np.frombuffer(data, "uint8"), np.array([data], object)):
        assert_same(Decode()(form), pillow_rgb(data))
    for wrong in ("a.jpg", picture(), np.array([data, data], object), np.array([], "float32")):
        with pytest.raises(ValueError, match="bytes of one image file"):
            Decode()(wrong)


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"format": "PNG"}, {"format": "WebP"}], ids=str
)
def test_every_cut_of_the_pixels_is_an_error_even_outside_the_crop(options):
    data = encode(picture(48, 16), **options)
    for end in range(len(data) - (22 if options.get("format") == "PNG" else 2)):
        with pytest.raises(rt.DataError):
            from_values(data[:end]).map([Decode(), CenterCrop(2)])[0]


@pytest.mark.parametrize(
    "options", [{}, {"restart_marker_rows": 1}, {"progressive": True}], ids=str
)
def test_damage_has_one_outcome_whatever_the_crop(options):
    def outcome(run):
        try:
            return run().tobytes()
        except rt.DataError:
            return None

    data, rng, found = encode(picture(80, 80), **options), np.random.default_rng(0), 0
    for at in rng.integers(2, len(data), 300):
        bad = data[:at] + rng.bytes(2) + data[at + 2 :]
        fused = from_values(bad).map([Decode(max_pixels=1 << 20), CenterCrop(9)])
        apart = outcome(lambda bad=bad: CenterCrop(9)(Decode(max_pixels=1 << 20)(bad)))
        assert outcome(lambda fused=fused: fused[0]["x"]) == apart, at
        found += apart is None
    assert found > 20


def test_any_flipped_bit_of_a_png_before_its_end_is_an_error():
    data = encode(picture(6, 6), "PNG", dpi=(72, 72))
    length = data.index(b"IDAT") - 4  # A larger one leaves the pixels and their checksum whole.
    for at in [*range(length), *range(length + 4, len(data) - 12)]:
        with pytest.raises(rt.DataError):
            Decode()(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])


def test_quirks_of_cameras_are_no_damage():
    data = encode(picture())
    tables, scan = data.index(b"\xff\xdb"), data.index(b"\xff\xda")
    for quirky in (
        data + b"a trailer, such as a video",
        data[:-2] + bytes(100) + data[-2:],
        data[:tables] + b"junk" + data[tables:],
        data[: scan + 12] + b"\0" + data[scan + 13 :],  # The scan claims no AC terms.
    ):
        assert_same(Decode()(quirky), pillow_rgb(data))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_nothing_after_the_last_pixel_matters(format):
    data = encode(picture(), format)
    body = data[: -2 if format == "JPEG" else -12]
    for ending in (b"", bytes(99), b"<html>", data[len(body) : -1], data[len(body) :] + data):
        assert_same(Decode()(body + ending), pillow_rgb(data))


def test_a_png_may_lack_its_last_checksums():
    data = encode(picture(), "PNG")
    assert_same(Decode()(data[:-20]), picture())


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"save_all": True}], ids=str)
@pytest.mark.parametrize("channels", [3, 4])
def test_webp_equals_pillow(channels, options):
    later = [Image.fromarray(picture(seed=1, channels=channels))] * ("save_all" in options)
    data = encode(picture(channels=channels), "WebP", append_images=later, **options)
    assert_same(Decode()(data), pillow_rgb(data))
    assert_same(Decode(mode="unchanged")(data), np.asarray(Image.open(io.BytesIO(data))))
    assert_same(
        from_values(data).map([Decode(), CenterCrop(9)])[0]["x"], CenterCrop(9)(pillow_rgb(data))
    )


RARE_FORMATS = ["GIF", "BMP", "TIFF", "PPM", "TGA", "ICO", "JPEG2000", "AVIF", "QOI"]


@pytest.mark.parametrize("format", RARE_FORMATS)
def test_rare_formats_equal_pillow_and_have_its_limits(format, threads):
    data = encode(picture(), format)
    for row in from_values(data).repeat(9).map([Decode(), CenterCrop(9)]):
        assert_same(row["x"], CenterCrop(9)(pillow_rgb(data)))
    with pytest.raises(rt.DataError, match="max_pixels"):
        Decode(max_pixels=99)(data)
    with pytest.raises(rt.DataError):
        Decode()(data[: len(data) // 2])


def test_only_the_rare_formats_need_pillow(tmp_path):
    for format in ("WebP", "BMP"):
        (tmp_path / format).write_bytes(encode(picture(), format))
    script = """
        sys.modules["PIL"] = None
        try:
            files = rt.read_files(sys.argv[1:])
            for row in files.map(rt.vision.Decode(), "bytes", on_error="skip"):
                print(row["bytes"].shape)
        except Exception as error:
            print(error)
    """
    said = run_script(script, tmp_path / "WebP", tmp_path / "BMP")
    assert_mentions(said, "(75, 100, 3)", "BMP", "pip install pillow")


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *(("PNG", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        *(("JPEG", mode) for mode in ("L", "RGB")),
        *(("TIFF", mode) for mode in ("1", "P", "I;16", "I", "F")),
        ("GIF", "P"),
    ],
)
def test_unchanged_keeps_what_the_file_stores(format, mode):
    deep = picture()[..., 0].astype("uint16") * 251
    image = Image.fromarray(deep if mode[0] in "IF" else picture(channels=3 + mode.count("A")))
    data = encode(image, format, mode)
    stored = np.asarray(Image.open(io.BytesIO(data)))
    assert_same(
        Decode(mode="unchanged")(data), (stored != 0).astype("u1") if mode == "1" else stored
    )


def test_unchanged_keeps_sixteen_bits_of_colour_and_mixed_types_in_one_column():
    values = np.random.default_rng(0).integers(0, 1 << 16, (5, 7, 4), "uint16")
    deep = raw_png(5, 7, 16, 6, [row.tobytes() for row in values.astype(">u2")])
    grey = picture()[..., 0]
    rows = from_values(deep, encode(grey, "PNG")).repeat(9).map(Decode(mode="unchanged"))
    for row, expected in zip(rows, [values, grey] * 9, strict=True):
        assert_same(row["x"], expected)


def test_records_of_hugging_face(tmp_path):
    (tmp_path / "b.png").write_bytes(data := encode(picture(), "PNG"))
    records = [{"bytes": data, "path": None}, {"bytes": None, "path": str(tmp_path / "b.png")}]
    pq.write_table(pa.table({"image": records}), tmp_path / "a.parquet")
    sources = [rt.read_parquet(tmp_path), rt.from_sequence([{"image": one} for one in records])]
    for ds in sources:
        assert_same(
            np.stack([row["image"] for row in ds.map(Decode(), "image")]), np.stack([picture()] * 2)
        )
    (tmp_path / "b.png").unlink()
    for ds in sources:
        with pytest.raises(rt.DataError, match="b.png"):
            list(ds.map(Decode(), "image"))


def test_what_is_no_image_is_shown():
    with pytest.raises(rt.DataError, match="<html>"):
        Decode()(b"<html>404</html>")


def test_endless_scans_are_refused():
    data = encode(picture(), progressive=True)
    first = data.index(b"\xff\xda")
    scan = bytearray(data[first : data.index(b"\xff\xc4", first)])
    scan[13] = 0  # At full precision, it may be repeated.
    with pytest.raises(rt.DataError, match="100 scans"):
        Decode()(data[:first] + bytes(scan) * 200 + b"\xff\xd9")


def test_the_pixel_limit():
    data = encode(picture(10, 20))
    assert Decode(max_pixels=200)(data).shape == (10, 20, 3)
    with pytest.raises(rt.DataError) as caught:
        Decode(max_pixels=199)(data)
    assert_mentions(caught.value, "10 by 20", 199, "max_pixels")


def test_a_vast_claim_allocates_nothing(tmp_path):
    data = encode(picture(), progressive=True)
    size = data.index(b"\xff\xc2") + 5
    (tmp_path / "a").write_bytes(data[:size] + struct.pack(">HH", 65000, 65000) + data[size + 4 :])
    (tmp_path / "b").write_bytes(raw_png(2**31 - 1, 2**31 - 1, 16, 6, [b""]))
    script = """
        import resource
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (50 << 20),) * 2)
        for path in sys.argv[1:]:
            try:
                rt.vision.Decode()(open(path, "rb").read())
            except rt.DataError as error:
                print(error)
    """
    assert run_script(script, *tmp_path.iterdir()).count("past the limit of 134217728") == 2


@pytest.mark.parametrize("name", ["luma_4x2.jpg", "luma_2x4.jpg"])
@pytest.mark.parametrize("least", [None, 48])
def test_rare_sampling_factors(name, least):
    data = (SAMPLES / "images" / name).read_bytes()
    whole = Decode(reduce_to=least)(data)
    for crop in map(CenterCrop, range(1, len(whole))):
        assert_same(from_values(data).map([Decode(reduce_to=least), crop])[0]["x"], crop(whole))


def test_a_zeroed_tail_is_no_padding():
    data = encode(picture(200, 200), quality=100)
    half = len(data) // 2
    with pytest.raises(rt.DataError):
        Decode()(data[:half] + bytes(4 * half) + data[-2:])


def test_a_wrong_checksum_in_a_chunk_of_its_own():
    data = raw_png(1, 3, 8, 0, [b"abc"])
    pixels = data[41:-16]
    parts = png_chunk(b"IDAT", pixels[:-4]) + png_chunk(b"IDAT", bytes(4))
    with pytest.raises(rt.DataError, match="data check"):
        Decode()(data[:33] + parts + data[-12:])


def test_the_least_size_is_that_of_the_upright_image():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encode(picture(400, 800), exif=exif.tobytes())
    assert Decode(apply_orientation=True, reduce_to=(100, 200))(data).shape == (400, 200, 3)
