"""The Dataset: its operators and its consumers."""

from __future__ import annotations

import functools
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from rowtree import _core, _vocab
from rowtree._base import check, config, skipping
from rowtree._base.progress import progress_bar
from rowtree._consumers import save, write_table
from rowtree._consumers.device import DeviceQueue
from rowtree._consumers.iterator import Iterator, Loop, RankLoop, took_all
from rowtree._operators import pairing
from rowtree._operators.map import MapOptions, add_map, roles_of
from rowtree._pipeline import user_code
from rowtree._pipeline.outline import outline
from rowtree._pipeline.plan import Choice, Plan
from rowtree._storage.files import Path, locate
from rowtree._storage.urls import beside
from rowtree._tables.odps_client import Keys, Service


class Dataset:
    """A lazy, immutable plan for making rows. Sources such as `read_tfrecord` make one.

    A row is a dict of NumPy arrays and scalars, `str`, `bytes`, None, and lists and dicts. Building
    a plan runs no user code. It can be part of many pipelines at once, and it pickles.
    """

    def __init__(self, plan: Plan) -> None:
        if not isinstance(plan, Plan):
            raise TypeError("make a Dataset with a source, such as rt.from_numpy")
        self._plan = plan
        self._epoch = 0

    def _then(self, builder: str, *args: Any) -> Dataset:
        return Dataset(Plan(builder, [self._plan], *args))

    def _take_plan(self, plan: Plan) -> None:
        if plan is not self._plan:
            self._plan = plan
            vars(self).pop("_getter", None)

    def __getstate__(self) -> dict[str, Any]:
        return {"_plan": self._plan, "_epoch": self.epoch}

    def __repr__(self) -> str:
        return outline(self._plan, self._getter.known_length())

    def _repr_html_(self) -> str | None:
        from rowtree._consumers import notebook  # Importing it would slow every start.

        return notebook.as_html(self._plan, repr(self))

    # Operators

    def map(
        self,
        fn: Callable[..., Any] | Sequence[Callable[..., Any]],
        inputs: check.Columns | Mapping[str, str] | None = None,
        outputs: check.Columns | None = None,
        *,
        batched: bool = False,
        batch_size: int = 1024,
        workers: int | None = None,
        processes: bool = False,
        rng: bool = False,
        seed: int | None = None,
        on_error: str = "raise",
        max_skipped: int | None = skipping.MAX_SKIPPED,
    ) -> Dataset:
        """Changes each row. Calls may be reordered or left out, so `fn` should be pure.

        Args:
            fn: A callable, a native transform, or a list of them.
            inputs: The columns that `fn` takes. Without them it takes the row and returns a dict.
                For transforms of images, a dict gives each its role: "image", "mask" or "boxes".
            outputs: The columns that it returns, several as a tuple; by default, the inputs. As
                many as the inputs take their places, and any other number come first.
            batched: `fn` takes `batch_size` consecutive rows, stacked, and returns as many.
            workers: Threads that call `fn`. More than one helps if it waits or releases the GIL.
            processes: The workers are processes, by default one for each core. It is for heavy
                functions of pure Python, which are pickled, lambdas too.
            rng: Also passes `rng=`, a NumPy generator of that row and epoch, made from `seed`.
            on_error: "skip" leaves out each row that `fn` fails at, up to `max_skipped` of them,
                and lists it in the iterator's `skipped`.
        """
        group = check.integer("batch_size", batch_size, least=1)
        if check.flag("processes", processes) and workers is None:
            workers = _core.build_info()["threads"]
        options = MapOptions(
            check.optional_names("inputs", inputs),
            check.optional_names("outputs", outputs),
            group if check.flag("batched", batched) else None,
            check.integer("workers", 1 if workers is None else workers, least=1),
            bool(processes),
            check.flag("rng", rng),
            config.resolve_seed(seed),
            skipping.skip_limit(on_error, max_skipped),
            roles_of(inputs),
        )
        return Dataset(add_map(self._plan, fn, options))

    def filter(
        self,
        fn: Callable[..., Any],
        inputs: check.Columns | None = None,
        *,
        batched: bool = False,
        batch_size: int = 1024,
    ) -> Dataset:
        """Keeps the rows for which `fn(row)`, or `fn` of the `inputs` columns, is true.

        With `batched`, `fn` takes `batch_size` consecutive rows, stacked, and returns a bool for
        each: `ds.filter(lambda score: score > 1, "score", batched=True)`.
        """
        code, names = user_code.function("fn", fn), check.optional_names("inputs", inputs)
        group = check.integer("batch_size", batch_size, least=1)
        return self._then("filter", code, names, group if check.flag("batched", batched) else None)

    def flat_map(self, fn: Callable[[dict[str, Any]], Iterable[Mapping[str, Any]]]) -> Dataset:
        """Replaces each row by the dicts that `fn(row)` yields."""
        return self._then("flat_map", user_code.function("fn", fn))

    def batch(
        self, size: int, drop_remainder: bool = False, *, ragged: check.Columns | None = None
    ) -> Dataset:
        """Stacks each `size` rows, whose shapes and dtypes must agree.

        The arrays of the `ragged` columns may differ in their first length. Each such column
        becomes a `Ragged`, which holds them end to end, without padding.
        """
        drop = check.flag("drop_remainder", drop_remainder)
        empty = isinstance(ragged, list | tuple) and not ragged
        names = None if empty else check.optional_names("ragged", ragged)
        return self._then("batch", check.integer("size", size), drop, names)

    def padded_batch(
        self, size: int, pad: Mapping[str, Any] | None = None, drop_remainder: bool = False
    ) -> Dataset:
        """As `batch`, padding each dimension to the batch's longest with 0, "" or `pad[name]`."""
        drop = check.flag("drop_remainder", drop_remainder)
        return self._then("padded_batch", check.integer("size", size), _pad_values(pad), drop, None)

    def bucket_by_length(
        self,
        column: str,
        boundaries: Iterable[int],
        batch_sizes: Iterable[int],
        pad: Mapping[str, Any] | None = None,
        drop_remainder: bool = False,
        *,
        axis: int | None = None,
    ) -> Dataset:
        """Makes padded batches of rows whose `column` is of like length.

        Boundaries `[10, 20]` make three buckets, each with its batch size: below 10, 10 to 19, and
        the rest. A bucket leaves when it is full, and those left at the end leave in order.
        Where a value has several dimensions, `axis` says which is its length.
        """
        return self._then(
            "bucket_by_length",
            check.name("column", column),
            check.integers("boundaries", boundaries),
            check.integers("batch_sizes", batch_sizes),
            _pad_values(pad),
            check.flag("drop_remainder", drop_remainder),
            None,
            check.optional_integer("axis", axis),
        )

    def pack(
        self,
        column: check.Columns,
        length: int,
        pad: Any = 0,
        *,
        split: bool = True,
        too_long: str = "raise",
        labels: str | None = None,
    ) -> Dataset:
        """Lays the 1-D values of `column` end to end, and cuts them into rows of `length`.

        Only that column (or those of a list) is kept, with `segment_ids` and `positions`.
        `[5, 6], [7, 8, 9]` at length 3 give `[5, 6, 7], [8, 9, 0]`, with the segment ids
        `[1, 1, 2], [1, 1, 0]` and the positions `[0, 1, 0], [0, 1, 0]`.

        Args:
            pad: One value for all the columns, or a dict with values for some.
            split: If False, no row is cut, and each goes where it fits best among its neighbours.
            too_long: What `split=False` does with a longer row: "raise", "truncate" or "drop".
            labels: A column that is packed too, with -100 as each segment's first label, so that
                none is predicted across a boundary. Its padding is -100, unless a dict says not.
        """
        ways = ("raise", "truncate", "drop")
        way = ways.index(check.choice("too_long", too_long, *ways))
        if check.flag("split", split) and way:
            raise ValueError("pack: no row is too long if it may be cut: pass split=False too")
        if isinstance(pad, Mapping):
            pad = _pad_values(pad)
        elif type(pad) is int and pad == 0:
            pad = None  # Which is "" in text.
        return self._then(
            "pack",
            check.names("column", column),
            check.integer("length", length),
            pad,
            None if labels is None else check.name("labels", labels),
            None if split else way,
        )

    def unbatch(self) -> Dataset:
        """Makes a row of each slice along the first axis."""
        return self._then("unbatch")

    def shuffle(
        self,
        buffer_size: int | None = None,
        seed: int | None = None,
        *,
        reshuffle: bool | None = None,
        method: Literal["rows", "blocks"] | None = None,
    ) -> Dataset:
        """Gives a new random order in each epoch and repeat.

        With no `buffer_size` it permutes all the rows where they are indexed, and otherwise mixes
        blocks from all over the files. `method` pins that choice.
        `reshuffle=False` keeps one order for all epochs. `skip` and `select` may follow only if
        `reshuffle` is stated, since on a changing order they pick other rows in each epoch.
        """
        size = check.optional_integer("buffer_size", buffer_size)
        order = config.order_seed(seed, reshuffle, "shuffle", size)
        if method not in (None, "rows", "blocks"):
            raise ValueError(f"shuffle: method must be 'rows' or 'blocks', not {method!r}")
        if size is not None and method is not None:
            raise ValueError("shuffle: a buffer is a method of its own: pass buffer_size or method")
        if size is not None:
            return self._then("shuffle", size, order)
        method = method or ("blocks" if _core.prefers_block_shuffle(self._plan.node) else "rows")
        return self._then("shuffle_all", Choice("shuffle", method, former="rows"), order)

    def repeat(self, count: int | None = None) -> Dataset:
        """Reads the input `count` times in each epoch, or for ever."""
        return self._then("repeat", check.optional_integer("count", count))

    def take(self, n: int) -> Dataset:
        """Keeps the first `n` rows; -1 is all. After a shuffle they vary by epoch: see `split`."""
        count = check.integer("n", n)
        return Dataset(self._plan) if count == -1 else self._then("take", count, False)

    def skip(self, n: int) -> Dataset:
        """Drops the first `n` rows. To hold out a test set, see `split`."""
        return self._then("skip", check.integer("n", n))

    def shard(self, count: int, index: int) -> Dataset:
        """Keeps every `count`-th row, from row `index`. A shuffle before it needs a seed."""
        return self._then("shard", check.integer("count", count), check.integer("index", index))

    def distribute(
        self, world_size: int, rank: int, mask: str = "valid", *, lanes: int | None = None
    ) -> Dataset:
        """Keeps this rank's contiguous part of each batch: `ceil(size / world_size)` rows.

        Every rank takes the same steps, and each row reaches just one. A short part is filled with
        a repeated row, which is False in the `mask` column. Call it right after `batch`, so that a
        rank reads only its own rows. A shuffle before it needs a seed.

        With `lanes`, the steps before the batch run that many times, each over its own share of
        every source, and a rank runs only the lanes of its rows. The batches then depend on
        `lanes`, which must divide the batch size, and never on `world_size`.
        """
        plan = self._plan
        if plan.node.skips_by_chance:
            # Ranks that skipped different rows could take different numbers of steps.
            plan = pairing.with_common_seeds(plan)
        part = (
            check.integer("world_size", world_size),
            check.integer("rank", rank),
            check.name("mask", mask),
        )
        if lanes is None:
            return Dataset(plan)._then("distribute", *part)
        return Dataset(plan)._then("distribute_in_lanes", *part, check.integer("lanes", lanes))

    def split(
        self, sizes: Iterable[float], seed: int | None = None, *, allow_overlap: bool = False
    ) -> tuple[Dataset, ...]:
        """Divides the rows into parts that never overlap: at random with a `seed`, else in order.

        `sizes` are counts that sum to the size, or fractions that sum to 1. Split first, and then
        shuffle or repeat the parts. An input with copies of its rows needs `allow_overlap`.
        """
        wanted = "a list of counts or of fractions"
        listed = check.ordered("sizes", wanted, sizes)
        if not all(isinstance(size, numbers.Real) for size in listed):
            raise check.wrong_type("sizes", wanted, sizes)
        counts = all(isinstance(size, numbers.Integral) for size in listed)
        listed = [check.integer("a size", size) if counts else float(size) for size in listed]
        stated = None if seed is None else config.resolve_seed(seed)
        overlap = check.flag("allow_overlap", allow_overlap)
        return tuple(map(Dataset, Plan.parts("split", [self._plan], listed, stated, overlap)))

    def select(self, indices: Iterable[int] | Dataset) -> Dataset:
        """Picks the rows of an indexed dataset by number, in the order given. They may repeat.

        `indices` may be a dataset of one integer column, which is read anew in each pass:
        `ds.select(rt.from_generator(sampler, "index"))` follows a torch sampler.
        """
        if isinstance(indices, Dataset):
            return Dataset(Plan("select_by", [self._plan, indices._plan]))
        return self._then("select", check.vector("indices", indices, "int64"))

    def sample(
        self,
        count: int,
        weights: Iterable[float] | None = None,
        *,
        replace: bool = True,
        seed: int | None = None,
        reshuffle: bool | None = None,
    ) -> Dataset:
        """Draws `count` rows of an indexed dataset at random, anew in each epoch and repeat.

        `weights` has one for each row, and a row of weight 0 is never drawn. With `replace=False`,
        no row is drawn twice. `reshuffle` is as for `shuffle`.
        """
        return self._then(
            "sample",
            check.integer("count", count),
            None if weights is None else check.vector("weights", weights, "float64"),
            check.flag("replace", replace),
            config.order_seed(seed, reshuffle, "sample"),
        )

    def project(self, columns: check.Columns) -> Dataset:
        """Keeps these columns, in this order. The others are not even read."""
        return self._then("project", check.names("columns", columns))

    def rename(self, names: Mapping[str, str]) -> Dataset:
        """Renames columns by `{old: new}`. They keep their places."""
        if not isinstance(names, Mapping):
            raise check.wrong_type("rename's argument", "a dict of {old: new}", names)
        old, new = check.names("the old names", names), check.names("the new names", names.values())
        return self._then("rename", old, new)

    def fill_null(self, value: Any) -> Dataset:
        """Replaces nulls by `{column: value}`, or by one value in every column that it fits."""
        if value is None:
            raise check.wrong_type("value", "a value, or a dict of {column: value}", value)
        return self._then("fill_null", check.fills("value", value))

    def cache(
        self, path: Path | None = None, *, freeze: bool = False, version: str | None = None
    ) -> Dataset:
        """Keeps the rows of epoch 0, so that the steps before it run once, and indexes them.

        Args:
            path: A local folder, which ranks and later runs share. The rows are written there by
                this call, unless it has those of the same files, steps and functions. Without a
                path they are held in memory, once they have all been read.
            freeze: Keeps the first draws of a random step for good. Otherwise that is refused.
            version: Stands for what rowtree cannot see, such as a database that a function asks.
                Another version makes another cache.
        """
        frozen = check.flag("freeze", freeze)
        if path is not None:
            from rowtree._cache.folder import cache_on_disk  # Importing it would slow every start.

            stated = None if version is None else check.text("version", version)
            return Dataset(cache_on_disk(self._plan, path, frozen, stated))
        if version is not None:
            raise ValueError("cache: a version tells caches on disk apart: pass a path too")
        return self._then("cache", frozen)

    def __add__(self, other: Dataset) -> Dataset:
        return concat([self, other]) if isinstance(other, Dataset) else NotImplemented

    # Consumers

    _steps = 0  # After `distribute`, the last loop took this many steps of `_epoch`.

    @property
    def epoch(self) -> int:
        """The epoch that the next `for` loop reads. No other consumer looks at it.

        Starting a loop advances it; after `distribute`, only taking all its steps does.
        """
        if took_all(self, self._steps):
            self.epoch = self._epoch + 1
        return self._epoch

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self._epoch, self._steps = check.integer("epoch", epoch, least=0), 0

    def __iter__(self) -> Iterator:
        return RankLoop(self) if self._plan.node.filler_masks else Loop(self)

    def iter_dicts(
        self, epochs: int | None = 1, start_epoch: int = 0, *, start: int = 0
    ) -> Iterator:
        """Rows as dicts, straight through `epochs`; for ever if that is None.

        It begins after the first `start` steps of those epochs, by seeking where the plan allows.
        """
        return Iterator(self._plan, "dicts", epochs, start_epoch, start)

    def iter_tuples(
        self, epochs: int | None = 1, start_epoch: int = 0, *, start: int = 0
    ) -> Iterator:
        """As `iter_dicts`, with each row a tuple of values."""
        return Iterator(self._plan, "tuples", epochs, start_epoch, start)

    def iter_pairs(
        self, epochs: int | None = 1, start_epoch: int = 0, *, start: int = 0
    ) -> Iterator:
        """As `iter_dicts`, with each row a list of (name, value)."""
        return Iterator(self._plan, "pairs", epochs, start_epoch, start)

    def to_device(
        self,
        device: Any = "cpu",
        epochs: int | None = 1,
        depth: int = 2,
        *,
        start_epoch: int = 0,
        start: int = 0,
    ) -> DeviceQueue:
        """A queue of rows, usually batches, as dicts of arrays for any library's `from_dlpack`.

        Args:
            device: "cpu", "cuda" for the current GPU, or "cuda:N". Every column must hold numbers.
            epochs: It runs straight through these, from `start_epoch`; for ever if this is None.
            depth: How many batches are kept ready on the device.
        """
        return DeviceQueue(self._plan, device, epochs, start_epoch, depth, start)

    @functools.cached_property
    def _getter(self) -> _core.DatasetSizeGetter:
        getter = _core.DatasetSizeGetter()
        getter.init(self._plan.node)
        return getter

    def size(self, estimate: bool = False) -> int:
        """The rows in an epoch, by a dry run of any part that needs one.

        With `estimate`, a reader counts at most eight files and scales by their bytes.
        """
        return self._getter.size(check.flag("estimate", estimate))

    def __len__(self) -> int:
        return self._getter.length()

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> dict[str, Any]:
        """A row of epoch 0."""
        with skipping.warning(self._getter):
            return self._getter.row(check.integer("a dataset's index", index))

    def __getitems__(self, indices: Iterable[int]) -> list[dict[str, Any]]:
        """Fetches the rows of a batch. torch's own `DataLoader` calls it."""
        self._check_same_rows_in_each_epoch("write rowtree.torch.DataLoader(ds.batch(size))")
        return [self[index] for index in indices]

    def _check_same_rows_in_each_epoch(self, remedy: str) -> None:
        """A caller that reads by index chooses the order itself, so only the values count."""
        if self._plan.node.values_vary_by_epoch:
            raise ValueError(
                "the dataset has a random step, and reading it by index would repeat the draws of "
                f"epoch 0 for ever: {remedy}, or call cache(freeze=True) to keep those draws"
            )

    def column_names(self) -> list[str]:
        """In their order. After a Python function, those of the first row."""
        return self._getter.column_names()

    def output_types(self) -> dict[str, str]:
        """Each column's dtype. After a Python function, that of the first row."""
        return dict(self._getter.output_types())

    def output_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """Each column's shape, with None where it can vary. After a function, the first row's."""
        return {name: check.public_shape(shape) for name, shape in self._getter.output_shapes()}

    def batch_size(self) -> int:
        """The size of the last `batch`, or 1."""
        return self._getter.batch_size()

    def repeat_count(self) -> int:
        """The count of the last `repeat`, or 1; -1 if it is endless."""
        return self._getter.repeat_count()

    def num_classes(self) -> int | None:
        """How many classes the source has, if it knows."""
        count = self._getter.num_classes()
        return None if count < 0 else count

    def class_indexing(self) -> dict[str, int]:
        """The label of each of the source's classes."""
        return {os.fsdecode(name): label for name, label in self._getter.class_indexing().items()}

    def save(
        self,
        path: Path,
        num_files: int = 1,
        format: str | None = None,
        overwrite: bool = False,
        *,
        progress: bool | None = None,
        filesystem: Any = None,
    ) -> list[str]:
        """Writes epoch 0 to disk, all or nothing, and returns the paths of the files.

        Args:
            path: A file or its URL. Several are named `NAME0`, `NAME1`... for MindRecord, and
                `stem-00000-of-00004.suffix` otherwise.
            num_files: From 1 to 1,000. They hold contiguous runs that differ by one row at most.
            format: "mindrecord", unless this or the suffix says "parquet", "arrow", "jsonl",
                "tfrecord", "tokens" or "webdataset". A further suffix such as `.gz` compresses.
            overwrite: Replaces what an earlier save to `path` made, however many files that was.
            progress: Shows a bar; by default, on a terminal.
            filesystem: One of pyarrow or fsspec, in which `path` lies.
        """
        files, replaces = check.integer("num_files", num_files), check.flag("overwrite", overwrite)
        located = locate(path, filesystem)
        target = save.save_target(located, files, format, replaces)
        bar = progress_bar("save", progress, self._getter)
        saving = located.storage.saving(target, self._plan.node)
        with saving as saver, skipping.warning(saver), bar as update:
            names = saver.save(update)
        return [beside(located.given, os.fsdecode(name)) for name in names]

    def build_vocab(
        self,
        columns: check.Columns | None = None,
        min_freq: int = 1,
        max_freq: int | None = None,
        top_k: int | None = None,
        special_tokens: Iterable[str] = (),
        special_first: bool = True,
        *,
        progress: bool | None = None,
    ) -> _vocab.Vocab:
        """Counts the tokens of epoch 0, and gives them ids: by falling count, then by UTF-8 bytes.

        Args:
            columns: Each of their elements is a token, and must be a str. By default, all columns.
            min_freq: Drops the tokens that occur less often, and `max_freq` those that occur more.
            top_k: Keeps so many of the rest, beside the special tokens.
            special_tokens: They come first, or last without `special_first`, whatever their counts.
            progress: Shows a bar; by default, on a terminal.
        """
        options = _vocab.options(min_freq, max_freq, top_k, special_tokens, special_first)
        builder = _vocab.builder(self._plan.node, check.optional_names("columns", columns), options)
        builder.validate_params()
        with (
            skipping.warning(builder),
            progress_bar("build_vocab", progress, self._getter) as update,
        ):
            return _vocab.Vocab(builder.start(update))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Epoch 0 as an Arrow stream, for polars, DuckDB, pandas and pyarrow. Arrays are lists."""
        return _core.ArrowExport(self._plan, skipping.warn_skipped).__arrow_c_stream__(
            requested_schema
        )

    def write_table(
        self,
        target: Path,
        columns: check.Columns | None = None,
        slice_id: int = 0,
        slice_count: int = 1,
        overwrite: bool = False,
        *,
        progress: bool | None = None,
        endpoint: str | None = None,
        tunnel_endpoint: str | None = None,
        access_id: str | None = None,
        secret_access_key: str | None = None,
        sts_token: str | None = None,
        timeout: float = 300,
    ) -> None:
        """Writes epoch 0 as a table, all or nothing, with a row for each example of each batch.

        Args:
            target: An `odps://` table that exists, or a local file: TSV, unless it ends in `.csv`.
            columns: Those to write, in order.
            slice_id, slice_count: Which of several workers this is. Each adds its own rows, and
                locally its own file, `stem-00000-of-00004.suffix`.
            overwrite: Replaces the table's rows, or the file. Only a single writer may.
            endpoint, tunnel_endpoint, access_id, secret_access_key, sts_token, timeout: As for
                `read_table`.
        """
        service = Service(
            endpoint, tunnel_endpoint, Keys(access_id, secret_access_key, sts_token), timeout
        )
        write_table.write_table(
            self._plan, target, columns, slice_id, slice_count, overwrite, progress, service
        )

    def explain(self) -> str:
        """The plan as it is written and as it runs."""
        return _core.explain(self._plan.node)


def zip(datasets: Iterable[Dataset], *, strict: bool = True) -> Dataset:
    """Joins rows side by side.

    The inputs that end must have one length. With `strict=False` their rows need not be partners,
    and it ends with the shortest.
    """
    plans = _plans_of(datasets)
    if strict := check.flag("strict", strict):
        pairing.check_zipped(plans)
    return Dataset(Plan("zip", pairing.draw_apart(plans, same_rows_only=False), strict))


def concat(datasets: Iterable[Dataset]) -> Dataset:
    """Joins datasets end to end. Their columns must agree in name, order, dtype and rank."""
    return Dataset(Plan("concat", pairing.draw_apart(_plans_of(datasets), same_rows_only=True)))


def mix(
    datasets: Iterable[Dataset],
    weights: Iterable[float],
    seed: int | None = None,
    *,
    until: str | None = None,
    by: str | None = None,
    reshuffle: bool | None = None,
) -> Dataset:
    """Takes each row from a dataset drawn by its weight. Their columns must agree.

    Args:
        until: When it ends, which must be stated unless the datasets are endless. With "all", one
            that runs out is dropped, so every row comes once. "first" stops there instead.
        by: A column of tokens. The weights are then shares of its elements, and not of the rows.
        reshuffle: As for `Dataset.shuffle`.
    """
    listed = check.ordered("weights", "a list of numbers", weights)
    if not all(isinstance(weight, numbers.Real) for weight in listed):
        raise check.wrong_type("weights", "a list of numbers", weights)
    plans = pairing.draw_apart(_plans_of(datasets), same_rows_only=True)
    drawn = config.order_seed(seed, reshuffle, "mix")
    to_end = None if until is None else check.choice("until", until, "all", "first") == "all"
    column = None if by is None else check.name("by", by)
    return Dataset(Plan("mix", plans, list(map(float, listed)), drawn, to_end, column, [], None))


def _pad_values(pad: Mapping[str, Any] | None) -> dict[str, Any]:
    if pad is not None and not isinstance(pad, Mapping):
        raise check.wrong_type("pad", "a dict of {column: value}", pad)
    return {check.name("a key of pad", name): value for name, value in (pad or {}).items()}


def _plans_of(datasets: Iterable[Dataset]) -> list[Plan]:
    wanted = "a list of datasets"
    if isinstance(datasets, Dataset):
        raise check.wrong_type("datasets", wanted, datasets)
    listed: list[Dataset] = check.ordered("datasets", wanted, datasets)
    if not all(isinstance(dataset, Dataset) for dataset in listed):
        raise check.wrong_type("datasets", wanted, datasets)
    return [dataset._plan for dataset in listed]
