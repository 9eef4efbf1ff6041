"""States that the last release saved of CSV files, which it numbered by other rules."""

import json
from pathlib import Path

import pytest

import rowtree as rt

SAVED = Path(__file__).parents[1] / "samples" / "states" / "csv.json"

PLAIN = "x,t\n" + "".join(f'{n},"a\n{n}"\n' for n in range(12))
GAPS = "x,t\n" + "".join(f"{n},w{n}\n" + ",\n" * (n % 3 == 0) for n in range(12))
STRAY = "t\tx\n" + "".join(f'"a\t{n}\nb"\t{n}\n' for n in range(12))


def read_table(path):
    return rt.read_table(path, "x:int:1,t:str:1", fill_null=-1)


SOURCES = {
    "plain": (PLAIN, rt.read_csv),
    "options": (
        PLAIN,
        lambda path: rt.read_csv(
            path, ["t", "x"], {"x": "int8"}, ",", header=True, decimal=".", fill_null={"x": 1}
        ),
    ),
    "empty rows": (GAPS, rt.read_csv),
    "quoted empty rows": (GAPS.replace("\n,\n", '\n"",""\n'), rt.read_csv),
    "empty rows of a table": (GAPS, read_table),
    "bad rows": (GAPS.replace("w2", '"w2'), lambda path: rt.read_csv(path, on_error="skip")),
    "header as a title": ("tags\n" + "".join(f"a{n}|b{n}\n" for n in range(12)), rt.read_csv),
    "padded header as a title": ("t,\n" + "".join(f"a {n},b\n" for n in range(12)), rt.read_csv),
    "title that is now stated": (
        "Staff list,\nname,city\n" + "".join(f"a{n},b\n" for n in range(12)),
        lambda path: rt.read_csv(path, skip_lines=1),  # The state's run had no skip_lines.
    ),
    "title that was stated": ("Staff\n" + GAPS, lambda path: rt.read_csv(path, skip_lines=1)),
    "joined rows": (STRAY, rt.read_csv),
    "joined rows of a table": (STRAY, read_table),
}
STEPS = {
    "in order": lambda ds: ds,
    "buffer": lambda ds: ds.shuffle(5, seed=1).repeat(2),
    "large buffer": lambda ds: ds.shuffle(100, seed=1),
    "shard": lambda ds: ds.shard(2, 1).repeat(2),
}


def start(folder, source, steps):
    content, read = SOURCES[source]
    if not (path := folder / "a.csv").exists():
        path.write_text(content)
    return iter(STEPS[steps](read(path)))


def texts(rows):
    return [" ".join(map(str, row.values())) for row in rows]


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("source", SOURCES)
def test_an_old_state_resumes_at_the_same_record(tmp_path, source, steps):
    state, rest = json.loads(SAVED.read_text())[f"{source}, {steps}"]
    resumed = start(tmp_path, source, steps)
    resumed.load_state_dict(state)
    assert texts([next(resumed)]) == rest[:1]
    again = start(tmp_path, source, steps)
    again.load_state_dict(resumed.state_dict())
    assert texts(again) == texts(resumed) == rest[1:]
