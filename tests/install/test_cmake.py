"""The C++ library, as `cmake --install` leaves it."""

import gzip
import json

from environments import ROOT, run

SAMPLES = ROOT / "tests/samples/tfrecord"


def test_another_project_finds_and_links_it(tmp_path):
    run("cmake", "--install", ROOT / "build/dev", "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "moved")
    build = tmp_path / "build"
    run("cmake", "-S", ROOT / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)

    with gzip.open(SAMPLES / "ragged_zlib.jsonl.gz") as lines:
        lengths = [len(json.loads(line).get("tokens", [])) for line in lines]
    printed = run(build / "count_tokens", SAMPLES / "ragged_zlib.tfrecord.zz")
    assert printed.splitlines() == [f"{len(lengths)} rows", *[f"{sum(lengths)} tokens"] * 2]
