import io

import numpy as np
import pyarrow as pa
import pytest
import soundfile
import soxr

import rowtree as rt
from checks import assert_mentions, from_values
from images import assert_same
from rowtree.audio import Decode

ENCODINGS = [
    *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW")),
    ("FLAC", "PCM_16"),
    ("FLAC", "PCM_24"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


def sound(format="WAV", subtype=None, channels=1, frames=8000, rate=16000):
    waves = np.sin(np.arange(frames)[:, None] / (5 + np.arange(channels))) / 2
    waves += np.random.default_rng(0).normal(0, 0.02, waves.shape)
    soundfile.write(out := io.BytesIO(), waves, rate, subtype, format=format)
    return out.getvalue()


def soundfiles(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0].T


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("format", "subtype"), ENCODINGS)
def test_it_equals_soundfile(format, subtype, channels):
    data = sound(format, subtype, channels, 70_000)
    # soundfile brings its own builds of the lossy codecs, which may round differently.
    error = 1e-4 if format in ("OGG", "MP3") else 0
    np.testing.assert_allclose(Decode()(data), soundfiles(data), 0, error, strict=True)


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_mixing_down_and_resampling_equal_soxr(rate, channels):
    data = sound(channels=channels, rate=rate, frames=9001)
    waves = soundfiles(data)
    mean = waves.mean(0) if channels > 1 else waves
    for mono, plain in [(False, waves), (True, mean)]:
        expected = soxr.resample(plain.T, rate, 16000).T
        np.testing.assert_allclose(Decode(16000, mono)(data), expected, 0, 1e-5, strict=True)


def test_files_of_any_length_and_channels_in_one_column(threads):
    files = [sound(channels=1 + i % 3 // 2, frames=100 * i) for i in range(40)]
    for row, data in zip(from_values(*files).map(Decode()), files, strict=True):
        assert_same(row["x"], soundfiles(data))
    assert from_values(*files).map(Decode(mono=True)).padded_batch(40)[0]["x"].shape == (40, 3900)


def test_a_column_of_hugging_face(tmp_path):
    (tmp_path / "b.flac").write_bytes(data := sound("FLAC"))
    records = [{"bytes": data, "path": "a.flac"}, {"bytes": None, "path": str(tmp_path / "b.flac")}]
    for row in rt.from_arrow(pa.table({"audio": records})).map(Decode(), "audio"):
        assert_same(row["audio"], soundfiles(data))


@pytest.mark.filterwarnings("ignore:a bad row")
@pytest.mark.parametrize("format", ["WAV", "RF64", "AIFF", "FLAC", "OGG", "MP3"])
def test_a_cut_file_is_an_error_that_names_it(here, format):
    data = sound(format, frames=40_000)
    for end in np.linspace(0, len(data) - 2, 40, dtype=int):
        with pytest.raises(rt.DataError):
            Decode()(data[:end])
    (here / "cut.x").write_bytes(data[: len(data) // 2])
    (here / "whole.x").write_bytes(data)
    with pytest.raises(rt.DataError) as caught:
        list(rt.read_files("*.x").map(Decode(), "bytes"))
    assert_mentions(caught.value, "cut.x", "on_error='skip'")
    assert len(list(rt.read_files("*.x").map(Decode(), "bytes", on_error="skip"))) == 1


@pytest.mark.parametrize("format", ["FLAC", "OGG"])
def test_damage_within_a_file_that_has_checksums_is_an_error(format):
    data = sound(format, frames=200_000)
    for at in np.linspace(len(data) // 4, len(data) - 1, 20, dtype=int):
        with pytest.raises(rt.DataError):
            Decode()(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])


def test_a_wav_that_was_written_to_a_pipe():
    data = sound()
    assert_same(Decode()(data[:40] + b"\xff" * 4 + data[44:]), soundfiles(data))


@pytest.mark.parametrize("format", ["OGG", "FLAC", "MP3"])
def test_chained_streams_are_not_cut_to_the_first(format):
    with pytest.raises(rt.DataError, match="chain"):
        Decode()(sound(format) * 2)


def test_a_missing_page_is_an_error():
    pages = sound("OGG", frames=200_000).split(b"OggS")
    with pytest.raises(rt.DataError, match="page is missing"):
        Decode()(b"OggS".join(pages[:3] + pages[4:]))


def test_a_format_whose_cuts_would_go_unnoticed_is_refused():
    with pytest.raises(rt.DataError, match="convert it"):
        Decode()(sound("AU"))


def test_the_limit_counts_every_channel_before_and_after_resampling():
    data = sound(channels=2, frames=100)
    assert Decode(max_samples=200)(data).shape == (2, 100)
    for step in (Decode(max_samples=199), Decode(32000, max_samples=200)):
        with pytest.raises(rt.DataError, match="max_samples"):
            step(data)


def test_what_is_no_sound_is_shown():
    with pytest.raises(rt.DataError, match="<html>"):
        Decode()(b"<html>404</html>")
