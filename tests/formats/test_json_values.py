"""read_jsonl against Python's json, and the remedies for what the first MiB does not show."""

import json
import math
import random
import struct

import numpy as np
import pytest

import rowtree as rt
from checks import assert_mentions, read_until_error, values

PAST_SAMPLE = " " * (1 << 20) + "\n"
LETTERS = ' az"\\/\b\f\n\r\t\x00\x1f\x7fé数\u2028\uffff😀[]{},:'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.jsonl"


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices("x" * rng.choice([0, 90]) + LETTERS, k=rng.randrange(40)))

    makers = [
        lambda: rng.choice([None, True, False, math.inf, -math.inf, -0.0, 5e-324]),
        lambda: rng.choice([1, -1]) * (2 ** rng.choice([0, 53, 63, 64, 99]) + rng.randint(-1, 1)),
        lambda: struct.unpack("d", rng.randbytes(8))[0],
        text,
        lambda: [random_value(rng, depth + 1) for _ in range(rng.randrange(4))],
        lambda: {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(4))},
    ]
    return rng.choice(makers[: 6 if depth < 4 else 4])()


def test_random_documents_are_read_as_python_reads_them_and_saved_back(path):
    rng = random.Random(0)
    rows = [{"x": random_value(rng)} for _ in range(1500)]
    lines = [json.dumps(row, ensure_ascii=rng.random() < 0.5) for row in rows]
    expected = repr(values(rows))
    for content in ["\n".join(lines), json.dumps(rows), json.dumps(rows, indent="\t")]:
        path.write_text(content)
        ds = rt.read_jsonl(path)
        assert repr(values(ds)) == expected
        assert repr(values(ds.select(range(1499, -1, -1)))[::-1]) == expected
    ds.save(saved := path.with_name("saved.jsonl"))
    assert repr(values(map(json.loads, saved.read_bytes().splitlines()))) == expected


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
def test_a_damaged_line_is_bad_exactly_if_python_says_so(path):
    rng = random.Random(1)
    lines, expected = [], []
    for _ in range(3000):
        line = list(json.dumps({"x": random_value(rng, 2)}))
        at = rng.randrange(5, len(line))
        line[at : at + rng.randrange(2)] = rng.choices('"\\,:[]{}0-+.eu \t', k=rng.randrange(2))
        lines.append("".join(line))
        try:
            value = json.loads(lines[-1])["x"]
            json.dumps(value, ensure_ascii=False).encode()  # No str holds half a surrogate pair.
            expected.append(value)
        except ValueError:
            pass
    path.write_text("\n".join(lines))
    ds = rt.read_jsonl(path, types={"x": "object"}, on_error="skip", max_skipped=None)
    assert repr(values(ds)) == repr(expected) and 500 < len(expected) < 2500


@pytest.mark.parametrize(
    ("written", "dtype", "expected"),
    [
        (["1", "2.5", "9007199254740992"], "float64", [1.0, 2.5, 2.0**53]),
        (["1.5", "9007199254740993"], "object", [1.5, 2**53 + 1]),
        (["NaN", "9007199254740993"], "int64", [None, 2**53 + 1]),
        (["1", "18446744073709551615"], "uint64", [1, 2**64 - 1]),
        (["-1", "18446744073709551615"], "object", [-1, 2**64 - 1]),
        (["Infinity", "-Infinity", "NaN"], "float64", [math.inf, -math.inf, math.nan]),
        (["1e999", "-1e-999", "0.1e99999999999"], "float64", [math.inf, -0.0, math.inf]),
        (['"a"', "NaN", "null", '""'], "str", ["a", None, None, ""]),
        (['"a"', "1984", "1.50", "-1E3"], "str", ["a", "1984", "1.50", "-1E3"]),
        ([r'"\ud83d\ude00\u00e9\/\u0000"'], "str", ["😀é/\0"]),
        (["true", "1", '"a"', "[]", "{}"], "object", [True, 1, "a", [], {}]),
        (['[0, 5, "name"]'], "object", [[0, 5, "name"]]),
        (['"a", "x": 2', '3, "\\u0078": 4'], "int64", [2, 4]),
        (['[{"a": 1, "b": 2, "a": 3}]'], "object", [[{"a": 3, "b": 2}]]),
        (["[1, null]", "NaN", "[]"], "int64", [[np.int64(1), None], None, []]),
    ],
)
def test_the_dtype_holds_every_value(path, written, dtype, expected):
    path.write_text("".join(f'{{"x": {value}}}\n' for value in written))
    ds = rt.read_jsonl(path)
    assert (ds.output_types(), repr(values(ds))) == ({"x": dtype}, repr(expected))


def test_only_the_uneven_rows_are_lists(path):
    lists = [[[1.5], [2]], [[1], [2, None]], [[3], None], None, [], [[], []]]
    path.write_text("\n".join(json.dumps({"x": x, "n": n}) for n, x in enumerate(lists)))
    ds = rt.read_jsonl(path)
    kinds = [np.ndarray, list, list, type(None), np.ndarray, np.ndarray]
    assert [type(row["x"]) for row in ds] == kinds
    assert (values(ds), values(ds, "n")) == (lists, list(range(6)))


def test_lists_of_records_come_whole_or_by_field(path):
    turns = [{"role": "user"}, {"role": "bot", "calls": [{"f": "add", "args": {"a": 1}}]}]
    late = [{"role": "tool", "new": {"deep": [1]}}]
    path.write_text(json.dumps({"m": turns}) + "\n" + PAST_SAMPLE + json.dumps({"m": late}))
    assert values(rt.read_jsonl(path), "m") == [turns, late]
    fields = rt.read_jsonl(path, ["m.role", "m.calls", "m.calls.f", "m"])
    assert values(fields, "m.role") == [["user", "bot"], ["tool"]]
    assert values(fields, "m.calls") == [[None, turns[1]["calls"]], [None]]
    assert values(fields, "m.calls.f") == [[None, ["add"]], [None]]
    with pytest.raises(ValueError, match=r"'m\.role', but 'm' is read whole.*columns="):
        rt.read_jsonl(path, types={"m.role": "bytes"})
    assert values(rt.read_jsonl(path, ["m.role"], types={"m.role": "bytes"}), "m.role")[1] == [
        b"tool"
    ]


# An early value, a late one, and the column that the remedy makes of the late one.
LATE = [
    ("1", "2.5", {"x": 2.5}),
    ("9007199254740993", "2.5", {"x": 2.5}),
    ("0.5", "9007199254740993", {"x": 2**53 + 1}),
    ("1", "99999999999999999999", {"x": 10**20 - 1}),
    ("18446744073709551615", "-1", {"x": -1}),
    ("1", '"a"', {"x": "a"}),
    ("1", "true", {"x": True}),
    ('"a"', "false", {"x": False}),
    ('"a"', '["b"]', {"x": ["b"]}),
    ('"a"', r'"\ud83d"', {"x": b"\xed\xa0\xbd"}),
    ("null", "7", {"x": 7}),
    ("null", "true", {"x": True}),
    ("null", "[7]", {"x": [7]}),
    ("null", '{"a": 7}', {"x": {"a": 7}}),
    ("NaN", '"a"', {"x": "a"}),
    ("[]", "[7]", {"x": [7]}),
    ("[]", '[{"a": 7}]', {"x": [{"a": 7}]}),
    ("[1]", "7", {"x": 7}),
    ("[1]", "[[7]]", {"x": [[7]]}),
    ("[1]", '["a"]', {"x": ["a"]}),
    ("{}", '{"a": 7}', {"x.a": 7}),
    ('{"a": 1}', '"b"', {"x": "b"}),
    ('{"a": 1}', '[{"a": 7}]', {"x": [{"a": 7}]}),
    ('{"a": {"b": 1}}', '{"a": {"c": [7]}}', {"x.a.c": [7]}),
    ('{"a": 1}', '{"b.c": 7}', {"x.b.c": 7}),
    ('{"a": 1}', '{"a.b": 7}', {"x.a.b": 7}),
    ('{"a": {"b": 1}}', '{"a.b": 7}', {"x.a.b": 7}),
    ("1", '1, "new": "a"', {"new": "a"}),
    ("1", '1, "new.key": {"a": 7}', {"new.key": {"a": 7}}),
]


@pytest.mark.parametrize(("early", "late", "kept"), LATE)
def test_what_comes_late_has_a_remedy_that_keeps_it(path, early, late, kept):
    path.write_text(f'{{"n": 0, "x": {early}}}\n{PAST_SAMPLE}{{"n": 1, "x": {late}}}\n')
    [(name, value)] = kept.items()
    for columns in [None, ["n", "x"]][: 1 + name.startswith("x")]:
        rows, error = read_until_error(rt.read_jsonl(path, columns), rt.DataError)
        assert (len(rows), error.record, error.column) == (1, 3, name)
        ds = rt.read_jsonl(path, columns, **dict([error.argument]))
        assert (values(ds, "n"), repr(values(ds, name)[1])) == ([0, 1], repr(value))


FAULTS = [
    b'"\xff"',
    b'"\\x"',
    b'"a\tb"',
    b"None",
    b"007",
    b"[" * 99 + b"]" * 99,
    b'null, "\xff": 1',
]


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("gap", ["", PAST_SAMPLE], ids=["early", "late"])
def test_a_fault_in_a_column_that_is_not_read_costs_nothing(path, gap, on_error):
    faults = [*FAULTS, *(late.encode() for _, late, _ in LATE)]
    lines = [b'{"x": %s, "n": %d}\n' % (fault, n) for n, fault in enumerate(faults, 1)]
    every = list(range(len(faults) + 1))
    for first in [b'{"n": 0, "x": 1}\n', b'{"n": 0}\n']:
        path.write_bytes(first + gap.encode() + b"".join(lines))
        assert values(rt.read_jsonl(path, ["n"], on_error=on_error), "n") == every
        ds = rt.read_jsonl(path, on_error=on_error)
        assert values(ds.project("n"), "n") == every
        assert sorted(values(ds.shuffle(seed=0).batch(99).project("n"), "n")[0]) == every


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("first", [b"1", b'"a"', b"[1]", b'[{"a": 1}]', b'{"a": 1}'])
def test_a_fault_in_a_column_that_is_read_offers_no_type(path, first, fault):
    path.write_bytes(b'{"x": %s}\n%s{"x": %s}' % (first, PAST_SAMPLE.encode(), fault))
    rows, error = read_until_error(rt.read_jsonl(path), rt.DataError)
    assert (len(rows), error.record) == (1, 3)
    assert error.argument[0] == ("encoding" if b"\xff" in fault else "columns")


def test_a_field_whose_records_are_later_in_a_list(path):
    path.write_text(f'{{"m": {{"x": 1}}}}\n{PAST_SAMPLE}{{"m": "a"}}\n{{"m": [{{"x": 2}}]}}')
    _, error = read_until_error(rt.read_jsonl(path, ["m.x"]), rt.DataError)
    assert values(rt.read_jsonl(path, ["m.x"], **dict([error.argument])), "m.x") == [1, None, [2]]


def test_two_keys_of_one_name(path):
    path.write_text('{"a.b": 1, "a": {"b": 2}}')
    with pytest.raises(rt.DataError) as caught:
        rt.read_jsonl(path)
    assert_mentions(caught.value, "data.jsonl", "'a.b'")
    assert list(rt.read_jsonl(path, **dict([caught.value.argument]))) == [{"a.b": 1, "a": {"b": 2}}]


def test_very_many_keys(path):
    keys = {f"k{n}": n for n in range(20_000)}
    row = json.dumps(keys)[:-1] + ', "k99": -1}'
    path.write_text(f'{{"x": {row}}}\n')
    keys["k99"] = -1
    assert values(rt.read_jsonl(path, types={"x": "object"})) == [keys]
    assert list(rt.read_jsonl(path)) == [{f"x.{key}": n for key, n in keys.items()}]
