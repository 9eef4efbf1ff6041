"""torch DataLoader; TFRecord through the `tfrecord` package. Usage and output: see make_data.py."""

import itertools
import random
from functools import partial
from importlib import import_module

import make_data as md


def loader(dataset, workers, **options):
    import torch

    torch.set_num_threads(1)
    return torch.utils.data.DataLoader(
        dataset, num_workers=workers, persistent_workers=workers > 0, **options
    )


def numpy_batches(batches):
    return ({name: tensor.numpy() for name, tensor in batch.items()} for batch in batches)


def shuffled(items, size):
    buffer = list(itertools.islice(items, size))
    for item in items:
        i = random.randrange(size)
        yield buffer[i]
        buffer[i] = item
    random.shuffle(buffer)
    yield from buffer


def stream(read, shuffle, batch, workers):
    """read(part, parts) yields one worker's rows. The workers share the shuffle budget."""
    from torch.utils.data import IterableDataset, get_worker_info

    parts = max(workers, 1)

    class Rows(IterableDataset):
        def __iter__(self):
            part = get_worker_info().id if workers else 0
            while True:
                yield from shuffled(read(part, parts), shuffle // parts)

    return numpy_batches(loader(Rows(), workers, batch_size=batch))


def qa(data, workers):
    import numpy as np
    from tfrecord import example_pb2, reader

    def read(part, parts):
        records = reader.tfrecord_iterator(str(data / "qa.tfrecord"))
        for record in itertools.islice(records, part, None, parts):
            fields = example_pb2.Example.FromString(record).features.feature
            yield {
                name: np.frombuffer(fields[name].bytes_list.value[0], dtype).reshape(shape)
                for name, (dtype, shape) in md.QA_FIELDS.items()
            }

    batches = stream(read, md.QA_SHUFFLE, md.QA_BATCH, workers)
    return lambda: md.count_rows(itertools.islice(batches, md.QA_ROWS // md.QA_BATCH), "em")


def bert_batches(data, workers):
    from tfrecord.reader import tfrecord_loader

    kinds = dict.fromkeys((*md.BERT_LISTS, "label_id"), "int")

    def read(part, parts):
        for path in md.bert_files(data)[part::parts]:
            yield from tfrecord_loader(path, None, kinds)

    return stream(read, md.BERT_SHUFFLE, md.BATCH, workers)


def bert(data, workers):
    batches = bert_batches(data, workers)
    return lambda: md.count_rows(itertools.islice(batches, 200), "label_id")


class InMemory:
    def __init__(self, data, function=None):
        self.x, self.y = md.memory_rows(data)
        self.function = function

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        return {"x": self.function(self.x[i]) if self.function else self.x[i], "y": self.y[i]}


def unchanged(row):
    return row


def stack(items):
    import numpy as np

    return {name: np.array([item[name] for item in items]) for name in items[0]}


def rows(data, workers):
    items = loader(
        InMemory(data),
        workers,
        batch_size=None,
        collate_fn=unchanged,
        sampler=range(10_000) if workers else None,
    )
    return lambda: sum(1 for _ in items)


def pymap(data, workers, collate):
    batches = loader(
        InMemory(data, md.row_function), workers, batch_size=md.BATCH, collate_fn=collate
    )
    return lambda: md.count_rows(batches if collate else numpy_batches(batches), "x")


def random_box(width, height):
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = (4 / 3) ** random.uniform(-1, 1)
        across, down = round((area * ratio) ** 0.5), round((area / ratio) ** 0.5)
        if across <= width and down <= height:
            left, top = random.randint(0, width - across), random.randint(0, height - down)
            return left, top, left + across, top + down
    return 0, 0, width, height


def images(data, workers, by_batch):
    """With `by_batch`, the workers send bytes, a quarter the size, and the loop normalises."""
    import numpy as np
    import torch
    from PIL import Image

    paths = md.image_files(data)
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (md.IMAGE_MEAN, md.IMAGE_STD))

    def normalised(pixels):
        return pixels.to(torch.float32, memory_format=torch.contiguous_format).sub_(mean).div_(std)

    class Folder:
        def __getitem__(self, i):
            with Image.open(paths[i]) as file:
                size = [md.IMAGE_SIZE] * 2
                image = file.resize(size, Image.Resampling.BILINEAR, random_box(*file.size))
            if random.random() < 0.5:
                image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)
            return pixels if by_batch else normalised(pixels), int(paths[i].split("/")[-2])

    order = torch.utils.data.RandomSampler(paths, num_samples=1 << 40)
    batches = iter(loader(Folder(), workers, batch_size=md.IMAGE_BATCH, sampler=order))
    if by_batch:
        batches = ((normalised(pixels), labels) for pixels, labels in batches)
    return lambda: md.count_rows(itertools.islice(batches, md.IMAGE_ROWS // md.IMAGE_BATCH), 0)


def startup(data):
    return md.measure_startup(
        lambda: (import_module("torch"), import_module("tfrecord")),
        lambda: next(bert_batches(data, 0)),
    )


def grid(setup, suffix="", **options):
    return {f"workers{w}{suffix}": partial(setup, workers=w, **options) for w in (0, 2)}


if __name__ == "__main__":
    md.main(
        "torch",
        {
            "qa": grid(qa),
            "bert": grid(bert),
            "rows": grid(rows),
            "pymap": {**grid(pymap, collate=None), **grid(pymap, "-numpy-collate", collate=stack)},
            "images": {
                f"workers{workers}{'-by-batch' * by_batch}": partial(
                    images, workers=workers, by_batch=by_batch
                )
                for workers in (0, 2, 3, 4)
                for by_batch in (False, True)
            },
            "startup": {"bert": startup},
        },
    )
