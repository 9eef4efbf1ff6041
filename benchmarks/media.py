"""Other libraries of images and sound. Usage and output: see make_data.py."""

import itertools
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import make_data as md
from torch_peer import loader, random_box

sys.path.append(str(Path(__file__).parents[1] / "tests/interop"))


def torchvision_recipe(data, workers, decoder):
    """The batches are mixed in the workers, as torchvision's reference script does it."""
    import torch
    from PIL import Image
    from torchvision_peer import v2

    steps = [
        v2.RandomResizedCrop(md.IMAGE_SIZE),
        v2.RandomHorizontalFlip(),
        v2.RandAugment(),
        v2.ToImage(),
        v2.ToDtype(torch.float32),
        v2.Normalize(md.IMAGE_MEAN, md.IMAGE_STD, inplace=True),
        v2.RandomErasing(inplace=True),
        v2.ToPureTensor(),
    ]
    prepare = v2.Compose([v2.ToImage()] * (decoder == "tensors") + steps)
    mix = v2.RandomChoice([v2.MixUp(num_classes=1000), v2.CutMix(num_classes=1000)])
    paths = md.image_files(data)

    class Folder:
        def __getitem__(self, i):
            with Image.open(paths[i]) as image:
                return prepare(image), int(paths[i].split("/")[-2])

    def collate(rows):
        return mix(*torch.utils.data.default_collate(rows))

    order = torch.utils.data.RandomSampler(paths, num_samples=1 << 40)
    options = {"batch_size": md.IMAGE_BATCH, "sampler": order, "collate_fn": collate}
    batches = iter(loader(Folder(), workers, **options))
    return lambda: md.count_rows(itertools.islice(batches, md.IMAGE_ROWS // md.IMAGE_BATCH), 0)


def opencv_images(data, threads):
    """Its resize has no antialiasing, which is less work than the others do."""
    import cv2
    import numpy as np
    import simplejpeg

    cv2.setNumThreads(0)
    paths, pool = md.image_files(data), ThreadPoolExecutor(threads)
    mean, std = (np.float32(values)[:, None, None] for values in (md.IMAGE_MEAN, md.IMAGE_STD))

    def make_batch(_):
        batch = np.empty((md.IMAGE_BATCH, 3, md.IMAGE_SIZE, md.IMAGE_SIZE), "float32")
        for out in batch:
            image = simplejpeg.decode_jpeg(Path(random.choice(paths)).read_bytes())
            left, top, right, bottom = random_box(*image.shape[1::-1])
            image = cv2.resize(image[top:bottom, left:right], out.shape[1:])
            out[:] = cv2.split(cv2.flip(image, 1) if random.random() < 0.5 else image)
            out -= mean
            out /= std
        return batch

    return lambda: sum(map(len, pool.map(make_batch, range(md.IMAGE_ROWS // md.IMAGE_BATCH))))


def soundfile_audio(data, threads):
    import soundfile

    paths, pool = sorted(data.glob("sounds/*")), ThreadPoolExecutor(threads)
    return lambda: sum(1 for _ in pool.map(partial(soundfile.read, dtype="float32"), paths))


if __name__ == "__main__":
    md.main(
        None,
        {
            "recipe": {
                f"torchvision-{decoder}-workers{workers}": partial(
                    torchvision_recipe, workers=workers, decoder=decoder
                )
                for decoder, workers in [("pillow", 2), ("pillow", 3), ("tensors", 2)]
            },
            "images": {f"opencv-threads{n}": partial(opencv_images, threads=n) for n in (2, 3)},
            "audio": {f"soundfile-threads{n}": partial(soundfile_audio, threads=n) for n in (2, 3)},
        },
    )
