"""States that version 0.1.0 saved while it read JSON Lines."""

import bz2
import json

import pytest

import rowtree as rt
from paths import SAMPLES


def flat(n):
    return {"n": n, "text": f"é{n}", "score": n / 2 if n % 2 else n, "ok": n > 3, "none": None}


def nested(n):
    meta = {"url": "a", "size": {"w": n, "h": [1.5]}, "nothing": {}}
    return {"meta": meta, "n": n, "grid": [[n], [2]], "empty": [], "big": 2**63, "a.b": 1}


def chat(n):
    calls = [{"name": "add", "args": {"a": 1}}]
    return {"n": n, "messages": [{"role": "user", "calls": calls}, {"role": "bot", "calls": calls}]}


def past_the_sample(n):
    """The last key first appears in the line that crosses the end of the first MiB."""
    return {"n": n, "m": {"pad": "x" * 200_000, **({f"k{n}": None} if n < 6 else {})}}


def noise(n, rng):
    return int(n) * 1000 + int(rng.integers(1000))


CASES = {
    "flat": (flat, {}),
    "nested": (nested, {}),
    "chat": (chat, {}),
    "sample": (past_the_sample, {"columns": ["m", "n"]}),
    "fields": (chat, {"columns": ["messages.calls", "n", "messages.role"]}),
    "stated": (nested, {"types": {"meta.size.w": "uint8", "meta.new.x": "str", "z": "float32"}}),
    "filled": (flat, {"fill_null": {"none": "-", "n": 0}, "encoding": "latin-1"}),
    "skipping.bz2": (flat, {"on_error": "skip"}),
}


def pipeline(folder, case):
    make, options = CASES[case]
    lines = [json.dumps(make(n)) + "\n" * (1 + n % 2) for n in range(12)]
    if "on_error" in options:
        lines[2] = "{\n"
    paths = [folder / f"{part}.{case}" for part in range(2)]
    for path, part in zip(paths, [lines[:8], lines[8:]], strict=True):
        data = "".join(part).encode()
        path.write_bytes(bz2.compress(data) if case.endswith(".bz2") else data)
    ds = rt.read_jsonl(paths, **options)
    return ds.shuffle(4, seed=1).map(noise, "n", rng=True, seed=2)


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
@pytest.mark.parametrize("case", CASES)
def test_a_state_resumes_at_the_same_row_with_the_same_draws(tmp_path, case):
    saved = json.loads((SAMPLES / "states/json.json").read_text())[case]
    iterator = iter(pipeline(tmp_path, case))
    iterator.load_state_dict(saved["state"])
    assert [row["n"] for row in iterator] == saved["rest"]
