"""A conversational-QA training input: parse, reshape, shuffle, repeat and batch.

python examples/qa_demo.py
"""

import time
from pathlib import Path

import rowtree as rt

# Written by TensorFlow: eleven features that each hold a raw array.
SAMPLE = Path(__file__).resolve().parent.parent / "tests/samples/tfrecord/qa.tfrecord"
TURNS, PARAGRAPH, QUESTION, CHARS = 3, 20, 6, 4
FIELDS = {
    "context_idxs": ("int32", [PARAGRAPH]),
    "questions_idxs": ("int32", [TURNS, QUESTION]),
    "context_char_idxs": ("int32", [PARAGRAPH + 2, CHARS]),
    "questions_char_idxs": ("int32", [TURNS, QUESTION + 2, CHARS]),
    "starts": ("float32", [TURNS, PARAGRAPH]),
    "ends": ("float32", [TURNS, PARAGRAPH]),
    "em": ("int32", [TURNS, PARAGRAPH]),
    "yes_answers": ("int32", [TURNS]),
    "no_answers": ("int32", [TURNS]),
    "unk_answers": ("int32", [TURNS]),
    "span_flag": ("int32", [TURNS]),
}

features = {name: rt.Feature(dtype, shape, raw=True) for name, (dtype, shape) in FIELDS.items()}
records = rt.read_tfrecord(SAMPLE, features)
batches = records.shuffle(seed=0).repeat().batch(32)

print(f"{records.size()} records in {SAMPLE.name}; each batch holds")
types = batches.output_types()
for name, shape in batches.output_shapes().items():
    print(f"  {name:20} {types[name]:8} {list(shape)}")

start = time.perf_counter()
rows = sum(len(batch["starts"]) for batch in batches.take(20_000))
print(f"{rows:,} rows at {rows / (time.perf_counter() - start):,.0f} rows a second")
