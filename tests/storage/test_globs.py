"""A glob or a folder never gives fewer rows in silence, on a disk or in a store."""

import json
import os
import pickle
import re
import tempfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import assert_mentions, numbers, run_script, values
from commands import failure, put, rows
from paths import SAMPLES
from rowtree._storage.files import find_files_below


class Tree:
    """Each file holds its own name."""

    def __init__(self, top, filesystem):
        self.top, self.filesystem = top, filesystem

    def add(self, *names):
        for name in names:
            if self.filesystem:
                self.filesystem.pipe_file(f"{self.top}/{name}", name.encode())
            else:
                put(f"{self.top}/{name}", name)

    def read(self, *patterns):
        return self.read_paths([f"{self.top}/{pattern}" for pattern in patterns])

    def read_paths(self, paths):
        return values(rt.read_text(paths, filesystem=self.filesystem), "text")


@pytest.fixture(params=["disk", "store"])
def tree(request, tmp_path):
    return Tree(tmp_path, fsspec.filesystem("memory") if request.param == "store" else None)


def shards(numbers, form="t-{:05}-of-00008.txt"):
    return [form.format(number, f"{number + 1:x}" * 16) for number in numbers]


def last_quoted(error, count=1):
    return re.findall(r"'([^']*)'", str(error))[-count:]


@pytest.mark.parametrize(
    "form, first, lost, shown",
    [
        ("t-{:05}-of-00008.txt", 0, 3, "t-00003-of-00008.txt"),
        ("t-{:05}-of-00008.txt", 0, 0, "t-00000-of-00008.txt"),
        ("t-{:05}-of-00008.txt", 0, 7, "t-00007-of-00008.txt"),
        ("t-{:05}-of-00008.txt", 1, 1, "t-00001-of-00008.txt"),
        ("t.txt-{:05}-of-00008", 1, 7, "t.txt-00007-of-00008"),
        ("t-{:05}-of-00008-{}.txt", 0, 3, "t-00003-of-00008-*.txt"),
        ("t2_{}-of-8.txt", 1, 3, "t2_3-of-8.txt"),
    ],
)
def test_a_missing_shard_is_named(form, first, lost, shown, tree):
    left = shards((number for number in range(first, first + 8) if number != lost), form)
    tree.add(*left)
    for pattern in ("", "t*", "**/*"):
        with pytest.raises(FileNotFoundError) as caught:
            tree.read(pattern)
        assert_mentions(caught.value, f"{tree.top}/{shown}", "as a list")
    assert tree.read(*left) == left
    tree.add(*shards([lost], form))
    assert tree.read("t*") == shards(range(first, first + 8), form)


@pytest.mark.parametrize("first", [0, 1])
def test_a_glob_may_choose_some_shards(first, tree):
    tree.add(*shards(range(first, first + 8)))
    assert tree.read("t-0000[0-3]-*") == shards(range(first, 4))
    assert tree.read("t-0000[4-9]-*") == shards(range(4, first + 8))


def test_a_glob_of_some_shards_misses_only_its_own(tree):
    tree.add(*shards([0, 1, 2, 3, 4, 6]))
    assert tree.read("t-0000[0-3]-of-00008.txt") == shards(range(4))
    with pytest.raises(FileNotFoundError, match="t-00005-of"):
        tree.read("t-0000[4-6]*")


def test_a_glob_may_choose_by_hash(tree):
    tree.add(*(names := shards(range(8), "t-{:05}-of-00008-{}.txt")))
    assert tree.read("t-*-[12]???????????????.txt") == names[:2]


def test_a_set_may_be_spread_over_folders_but_does_not_mend_another(tree):
    tree.add(*(spread := ["a/t-0-of-2", "b/t-1-of-2"]))
    assert tree.read("*/t-*") == tree.read("a", "b") == tree.read("a", spread[1]) == spread
    tree.add("a/t-1-of-2")
    with pytest.raises(FileNotFoundError, match="b/t-0-of-2"):
        tree.read("*/t-*")


def test_two_sets_with_one_name_are_refused(tree):
    one, two = ["t-0-of-1.txt"], ["t-0-of-2.txt", "t-1-of-2.txt"]
    tree.add(*one, *two)
    with pytest.raises(ValueError, match="two sets with one name") as caught:
        tree.read("t-*")
    assert tree.read_paths(last_quoted(caught.value)) == two
    assert tree.read("*-of-1.txt", "*-of-2.txt") == one + two


def test_two_uploads_of_one_shard_are_refused(tree):
    tree.add(*(f"t-0-of-1-{digit * 16}.txt" for digit in "ab"))
    with pytest.raises(ValueError, match="two sets with one name"):
        tree.read("")


def test_sets_that_differ_in_stem_suffix_or_folder_are_read_together(tree):
    names = ["a/t-0-of-1.en", "a/t-0-of-2.de", "a/t-1-of-2.de", "a/u-1-of-1.de", "b/t-0-of-1.de"]
    tree.add(*names, "c/9-of-2")
    assert tree.read("**/*") == [*names, "c/9-of-2"]


@pytest.mark.parametrize("own", [["d[1]/a"], []])
def test_a_folder_with_data_in_subfolders_is_refused_with_two_globs(own, tree):
    nested = ["d[1]/more/deep/b", "d[1]/test/c"]
    tree.add(*own, *nested)
    with pytest.raises(ValueError, match="subfolders, such as") as caught:
        tree.read("d[1]")
    narrow, every = last_quoted(caught.value, 2)
    assert every.endswith("/**/*") and tree.read_paths(every) == own + nested
    assert tree.read_paths(narrow) in ([own] if own else [nested[:1], nested[1:]])


def test_hidden_and_temporary_folders_are_no_data(tree):
    tree.add("a", ".git/b", "_temporary/0/c", "logs/_SUCCESS", "logs/_old/d")
    assert tree.read("") == tree.read("**") == tree.read("**/*") == ["a"]
    assert tree.read("_temporary/*/*") == tree.read("_t*/**") == ["_temporary/0/c"]
    tree.add("_day=3/e")
    assert tree.read("*/*") == ["_day=3/e"]


def test_a_folder_of_partitions_is_read_at_every_depth_where_their_keys_are_kept(tree):
    names = ["d/y=1/m=10/a", "d/y=1/m=2/a", "d/y=1/m=2/b", "d/y=2/a", "d/y=__HIVE_DEFAULT__/m=/a"]
    tree.add(*reversed(names), "d/README.md", "d/_SUCCESS", "d/y=3/_temporary/0/a")
    assert tree.read("d/**/*") == names
    with pytest.raises(ValueError, match="has data in subfolders"):
        tree.read("d")
    found = find_files_below([f"{tree.top}/d", f"{tree.top}/d/y=1/*/b"], tree.filesystem)
    assert [below for _, below in found] == [name[2:] for name in names] + ["m=2/b"]


@pytest.mark.parametrize("other", ["all", "test/a", "y=1/old/a"])
def test_partitions_beside_other_data_are_refused(other, tree):
    tree.add(*(names := sorted(["y=1/a", other])))
    with pytest.raises(ValueError, match="subfolders, such as") as caught:
        tree.read("")
    assert tree.read_paths(last_quoted(caught.value)) == names


COMPANIONS = ["LICENSE", "LICENSE-MIT", "README.md", "README_zh.md", "dataset_info.json"]
COMPANIONS += ["readme.txt", "state.json"]


def test_what_comes_with_a_dataset_is_no_data_unless_it_is_asked_for(tree):
    tree.add(*COMPANIONS, ".gitattributes", "docs/README.md", "train.txt")
    assert tree.read("") == tree.read("*") == tree.read("**") == tree.read("**/*") == ["train.txt"]
    assert tree.read(*COMPANIONS) == COMPANIONS
    assert tree.read("?*") == [*COMPANIONS, "train.txt"]
    assert tree.read("*.md") == ["README.md", "README_zh.md"]


def test_a_state_of_a_run_that_read_the_readme_resumes(tree):
    tree.add("README.md", "a.txt", "b.txt", "c.txt", "d.txt")
    saved = json.loads((SAMPLES / "states" / "readme.json").read_text())
    ds = rt.read_text(tree.top, filesystem=tree.filesystem).shuffle(3, seed=0)
    state, rest = saved["state"], saved["rest"]
    while rest:  # The states of the resumed run resume too.
        iterator = pickle.loads(pickle.dumps(ds)).iter_dicts(2)
        iterator.load_state_dict(state)
        assert next(iterator)["text"] == rest.pop(0)
        state = iterator.state_dict()
    assert sorted(values(ds, "text")) == ["a.txt", "b.txt", "c.txt", "d.txt"]


def test_data_with_a_name_like_a_companion_is_read(tree):
    names = ["README.md", "authors.txt", "intro.md", "license-1.txt", "license.csv", "load.py"]
    tree.add(*(names := [*names, "notice.txt", "readme.jsonl", "state.json"]))
    assert tree.read("") == names


def test_only_a_reader_of_records_leaves_out_scripts_and_pictures(tmp_path):
    (tree := Tree(tmp_path, None)).add("a.parquet", "load.py", "notes.md", "figures/a.png", "b")
    found = find_files_below(tmp_path, suffixes=[".parquet"])
    assert [below for _, below in found] == ["a.parquet", "b"]
    assert len(tree.read("**")) == 5


def test_a_folder_of_parquet_may_have_a_readme(tmp_path):
    Tree(tmp_path, None).add(*COMPANIONS)
    pq.write_table(pa.table({"x": [1, 2]}), tmp_path / "a.parquet")
    assert values(rt.read_parquet(tmp_path), "x") == [1, 2]


def test_a_subfolder_that_may_not_be_read_is_an_error():
    script = """
        from rowtree.mindspore import TextFileDataset
        os.chdir(sys.argv[1])
        if os.geteuid() == 0:  # Root may read anything.
            os.setuid(65534)
        os.mkdir("lost+found", 0)
        print(len(list(rt.read_text("**"))))
        os.mkdir("locked", 0)
        for pattern in ("**", "**/*.txt", "*/*.txt", "*/b.txt", "."):
            try:
                rt.read_text(pattern)
            except PermissionError as error:
                print("locked" in error.filename)
        print(TextFileDataset("**/*.txt").get_dataset_size())  # MindSpore skips it.
    """
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o777)
        put(f"{top}/a.txt", "a")
        assert run_script(script, top).split() == ["1", *["True"] * 5, "1"]


def test_a_link_back_up_gives_no_file_twice(tmp_path):
    (tree := Tree(tmp_path, None)).add("a/b")
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert tree.read("**") == ["a/b"]


@pytest.mark.parametrize("name", ["a.tfrecord", "a.parquet", "a.mindrecord"])
def test_readers_and_commands_refuse_a_saved_set_that_lost_a_shard(name, here):
    first, lost, last = numbers(3).save(name, 3)
    os.remove(lost)
    for pattern in (".", "a*"):
        with pytest.raises(FileNotFoundError, match=lost):
            getattr(rt, f"read_{name[2:]}")(pattern)
        assert lost in failure(3, "convert", pattern, "out")
    assert len(rows(first, last)) == 2


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("{08..10}.txt", ["08", "09", "10"]),
        ("{10..9}.txt", ["10", "9"]),
        ("{b,a}{1..2}.txt", ["b1", "b2", "a1", "a2"]),
        ("{b,a}*.txt", ["b1", "b2", "a1", "a2"]),
        ("{x,y}.txt", ["{x,y}"]),  # A file of that very name comes first.
    ],
)
def test_braces_list_files_as_a_shell_does(here, pattern, expected):
    for name in ["08", "09", "9", "10", "a1", "a2", "b1", "b2", "x", "y", "{x,y}"]:
        (here / f"{name}.txt").write_text(name)
    assert [row["text"] for row in rt.read_text(pattern)] == expected


def test_braces_past_the_limit_are_refused():
    with pytest.raises(ValueError, match="limit of 1,000,000"):
        rt.read_text("{0..9999}-{0..9999}.txt")
