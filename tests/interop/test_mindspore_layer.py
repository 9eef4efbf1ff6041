"""The same programs on real MindSpore and on rowtree.mindspore."""

import inspect
from concurrent import futures

import loky
import numpy as np
import pytest

import mindspore_programs
import rowtree.mindspore as ours
from images import encode, picture

ms = pytest.importorskip("mindspore")
theirs = pytest.importorskip("mindspore.dataset")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    mindspore_programs.write_files(folder := tmp_path_factory.mktemp("sources"))
    return folder


def outcome_on_mindspore(root, seed):
    """From another process, since on a few programs MindSpore fails, crashes or hangs."""
    call = loky.get_reusable_executor(1, timeout=60).submit(
        mindspore_programs.outcome, "mindspore.dataset", root, seed
    )
    try:
        return call.result(timeout=30)
    except (RuntimeError, futures.TimeoutError) as error:
        print(f"MindSpore could not run program {seed}: {error!r}")
        if not call.done():
            loky.get_reusable_executor(1, timeout=60).shutdown(kill_workers=True)
        return None


@pytest.mark.parametrize("first_seed", range(0, 1250, 25))
def test_random_programs(root, first_seed):
    compared = 0
    for seed in range(first_seed, first_seed + 25):
        actual = mindspore_programs.outcome("rowtree.mindspore", root, seed)
        if expected := outcome_on_mindspore(root, seed):
            assert actual == expected, seed
            compared += 1
    assert compared >= 20


def rows_of(data):
    rows = data.create_dict_iterator(1, output_numpy=True)
    return [[(name, *mindspore_programs.describe(v)) for name, v in row.items()] for row in rows]


def assert_alike(build):
    assert rows_of(build(ours)) == rows_of(build(theirs))


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    plain = [p for p in listed if p.kind is p.POSITIONAL_OR_KEYWORD and p.name != "self"]
    return [(p.name, getattr(p.default, "value", p.default)) for p in plain]


@pytest.mark.parametrize("module", ["", "vision", "text", "transforms"])
def test_signatures(module):
    mine, real = (getattr(ds, module) if module else ds for ds in (ours, theirs))
    for name in set(mine.__all__) - {"Dataset", "BatchInfo", "Vocab", "Lookup"}:
        made = getattr(mine, name)
        if hasattr(made, "__members__"):
            members = [
                {k: v.value for k, v in e.__members__.items()} for e in (made, getattr(real, name))
            ]
            assert members[0] == members[1]
        elif inspect.isclass(made):
            assert parameters(made.__init__) == parameters(getattr(real, name).__init__), name


def test_methods_and_settings():
    for name, method in inspect.getmembers(ours.Dataset, inspect.isfunction):
        if not name.startswith("_"):
            assert parameters(method) == parameters(getattr(theirs.Dataset, name)), name
    for name in theirs.config.__all__:
        assert name.startswith("_") or hasattr(ours.config, name)


@pytest.mark.parametrize("shard", range(3))
def test_padding_for_shards(root, shard):
    options = {"shuffle": False, "num_shards": 5, "shard_id": shard + 2, "num_padded": 3}
    assert_alike(
        lambda ds: ds.MindDataset(
            str(root / "mind0"), ["i", "s"], padded_sample={"i": -1, "s": "pad"}, **options
        )
    )

    def joined(ds):
        data = ds.NumpySlicesDataset({"x": np.arange(5)}, shuffle=False)
        data += ds.PaddedDataset([{"x": np.array(-1)}] * 2)
        data.use_sampler(ds.DistributedSampler(3, shard, shuffle=False))
        return data

    assert_alike(joined)


def test_cifar(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "test_batch.bin").write_bytes(rng.bytes(10_000 * 3073))
    assert_alike(lambda ds: ds.Cifar10Dataset(str(tmp_path), "test", sampler=[0, 9999]))
    (tmp_path / "test_batch.bin").unlink()
    (tmp_path / "test.bin").write_bytes(rng.bytes(10_000 * 3074))
    assert_alike(lambda ds: ds.Cifar100Dataset(str(tmp_path), "test", sampler=[0, 9999]))


def test_batch_samplers_flat_maps_and_buckets():
    rows = [(i, np.arange(i + 1)) for i in range(5)]

    def collate(numbers, lists):
        return np.array(numbers) * 2, np.array([len(x) for x in lists])

    def source(ds, **options):
        return ds.GeneratorDataset(rows, ["a", "b"], **(options or {"shuffle": False}))

    assert_alike(lambda ds: source(ds, batch_sampler=[[1, 1], [4]]))
    assert_alike(lambda ds: source(ds, batch_sampler=[[0, 1], [4, 2, 3]], collate_fn=collate))
    assert_alike(
        lambda ds: source(ds).flat_map(lambda a, b: ds.NumpySlicesDataset(b, shuffle=False))
    )
    options = {"pad_info": {"b": ([None], -1)}, "pad_to_bucket_boundary": True}
    assert_alike(lambda ds: source(ds).bucket_batch_by_length(["b"], [8], [2, 2], len, **options))


def test_saved_files_read_back_alike(tmp_path):
    row = (
        np.array(b"ab"),
        "hé",
        True,
        np.uint8(3),
        np.float16([1, 2]),
        np.uint32([[5]]),
        1.5,
        np.uint8([1, 2]),
    )

    def saved(ds):
        path = str(tmp_path / ds.__name__)
        ds.GeneratorDataset([row] * 2, list("hgfedcba"), shuffle=False).save(path)
        return ds.MindDataset(path, shuffle=False)

    assert_alike(saved)


def test_vocabularies(root, tmp_path):
    (tmp_path / "vocab.txt").write_text("a,1\nb,2\n\nc,3\n")

    def vocabs(ds):
        lines = ds.TextFileDataset(str(root / "lines.txt")).map(ds.text.WhitespaceTokenizer())
        made = ds.text.Vocab
        return [
            made.from_dataset(lines, "text", (2, None), 4, ["<pad>"], False),
            made.from_file(str(tmp_path / "vocab.txt"), ",", None, ["<pad>"]),
            made.from_file(str(tmp_path / "vocab.txt"), vocab_size=2),
            made.from_dict({"a": 5, "b": 2}),
        ]

    for mine, real in zip(vocabs(ours), vocabs(theirs), strict=True):
        assert mine.vocab() == real.vocab()
        assert mine.tokens_to_ids(["a", "?"]) == real.tokens_to_ids(["a", "?"])
        assert mine.ids_to_tokens([2]) == real.ids_to_tokens([2])


IMAGE, TABLE = picture(30, 50), np.arange(6).reshape(2, 3)


@pytest.mark.parametrize(
    ("make", "value", "tolerance"),
    [
        (lambda ds: ds.vision.Decode(), np.frombuffer(encode(IMAGE, "PNG"), "uint8"), 0),
        (lambda ds: ds.vision.Resize(13), IMAGE, 1),
        (lambda ds: ds.vision.Resize((64, 70)), IMAGE, 1),
        (lambda ds: ds.vision.RandomCrop((32, 56), (3, 1), fill_value=(1, 2, 3)), IMAGE, 0),
        (
            lambda ds: ds.vision.RandomCrop((34, 54), 2, padding_mode=ds.vision.Border.REFLECT),
            IMAGE,
            0,
        ),
        (lambda ds: ds.vision.CenterCrop((33, 47)), IMAGE, 0),
        (lambda ds: ds.vision.ToTensor(), IMAGE, 1e-7),
        (lambda ds: ds.vision.Normalize([1.0] * 30, [3.0] * 30, is_hwc=False), IMAGE / 2, 1e-5),
        (lambda ds: ds.transforms.TypeCast(ms.float16), TABLE, 0),
        (lambda ds: ds.transforms.TypeCast(ms.bool_), TABLE, 0),
        (lambda ds: ds.transforms.Slice(-1, [0, 2]), TABLE, 0),
        (lambda ds: ds.transforms.Slice(slice(0, 2), slice(1, 3)), TABLE, 0),
        (lambda ds: ds.transforms.OneHot(3, 0.3), np.array([1]), 1e-7),
        (
            lambda ds: ds.text.Lookup(ds.text.Vocab.from_dict({"a": 5, "b": 2})),
            np.array(["b", "a"]),
            0,
        ),
    ],
)
def test_transforms_of_one_value(make, value, tolerance):
    mine, real = make(ours)(value), make(theirs)(value)
    assert (mine.dtype, mine.shape) == (real.dtype, real.shape)
    assert np.abs(mine.astype(float) - real).max() <= tolerance


def test_a_model_trains_to_the_same_weights():
    x = np.random.default_rng(0).random((64, 4), "float32")

    def train(ds):
        data = ds.NumpySlicesDataset({"x": x, "y": x.sum(1, keepdims=True)}, shuffle=False).batch(8)
        net = ms.nn.Dense(4, 1, weight_init="zeros", bias_init="zeros")
        model = ms.Model(net, ms.nn.MSELoss(), ms.nn.SGD(net.trainable_params(), 0.1), {"mse"})
        model.train(3, data, dataset_sink_mode=False)
        return net.weight.asnumpy().tolist(), model.eval(data, dataset_sink_mode=False)["mse"]

    weights, error = train(ours)
    assert (weights, error) == train(theirs) and error < 0.1


def test_what_a_script_still_takes_from_mindspore(monkeypatch):
    class Evens(theirs.Sampler):
        def __iter__(self):
            return iter(range(0, self.dataset_size, 2))

    assert_alike(lambda ds: ds.NumpySlicesDataset(np.arange(9), sampler=Evens()))
    monkeypatch.setattr(ours.config, "_seed", None)
    data = ours.NumpySlicesDataset(np.stack([IMAGE] * 9)).map(theirs.vision.RandomCrop(2))
    ms.set_seed(3)
    assert ours.config.get_seed() == 3
    ours.config.set_seed(4)
    assert theirs.config.get_seed() == 4 and data.output_shapes() == [[2, 2, 3]]
