"""The files and the names that a few of the manual's pages take for granted."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image

import images
import rowtree as rt
import sequence_files
from commands import put

ROWS = 40


def records():
    ids = np.arange(ROWS * 128).reshape(ROWS, 128)
    return rt.from_numpy({"input_ids": ids, "label_id": np.arange(ROWS).reshape(ROWS, 1)})


def set_up(page):
    """Writes the page's files to the working directory, and returns its names."""
    return _BY_PAGE.get(page.stem, dict)() or {}


def _images():
    images.write_tree(Path("train"), {"cat/1.jpg": images.jpeg(), "dog/1.jpg": images.jpeg(1)})


def _masks():
    classes = Image.fromarray(np.uint8(images.picture()[..., 0] > 128) * 9)
    classes.putpalette(bytes(range(30)))
    files = {"photo": images.encode(images.picture()), "seg": images.encode(classes, "PNG")}
    rt.from_sequence([{**files, "bbox": [[10, 10, 50, 40]]}] * 4).save("scenes.parquet")


def _audio():
    import soundfile

    for name, seconds in {"a": 1, "b": 2}.items():
        soundfile.write(file := io.BytesIO(), np.zeros((44100 * seconds, 2)), 44100, format="FLAC")
        put(f"speech/{name}.flac", file.getvalue())


def _moving():
    """`steps` lists the calls of `train_step`."""
    records().save("train-data.tfrecord", num_files=2)
    records().save("train.mindrecord")
    steps = []
    return {
        "my_dataset": list(records().iter_tuples()),
        "steps": steps,
        "train_step": lambda *values: steps.append(values),
    }


def _text():
    model = {"type": "WordLevel", "vocab": {"[UNK]": 0, "good": 1}, "unk_token": "[UNK]"}
    put("tokenizer.json", json.dumps({"version": "1.0", "added_tokens": [], "model": model}))


def _text_files():
    Path("spark-output").mkdir()
    sequence_files.write(Path("spark-output/part-00000"), [{"key": 7, "value": "a line"}])


def _tiny_model(**batch):
    """It imports transformers only when an example calls it."""
    import transformers

    config = transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1, n_positions=128)
    return transformers.GPT2LMHeadModel(config)(**batch)


def _pretraining():
    for name in ("web", "code"):
        Path(name).mkdir()
        texts = [f"{name} page {n} " * (1 + n % 3) for n in range(400)]
        rt.from_numpy({"text": texts}).save(f"{name}/part.parquet", num_files=4)
    return {"model": _tiny_model}


def _fine_tuning():
    turns = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello!"}]
    rt.from_sequence([{"messages": turns}] * 9).save("chats.jsonl")
    return {"model": _tiny_model}


_BY_PAGE = {
    "fine-tuning": _fine_tuning,
    "pretraining": _pretraining,
    "images": _images,
    "masks": _masks,
    "audio": _audio,
    "webdataset": _images,
    "moving": _moving,
    "text": _text,
    "text-files": _text_files,
}
