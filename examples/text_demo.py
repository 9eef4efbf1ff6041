"""The whole text job: read, tokenize, build a vocabulary, look up ids, then bucket or pack.

python examples/text_demo.py [FILE ...]
"""

import sys
from pathlib import Path

import rowtree as rt

files = sys.argv[1:] or Path(__file__).resolve().parent.parent / "docs/*.md"
tokens = rt.read_text(files).map(rt.text.WhitespaceTokenizer())

vocab = tokens.build_vocab(min_freq=2, top_k=30_000, special_tokens=["<pad>", "<unk>"])
print(f"{len(vocab)} tokens, starting with {vocab.tokens()[:5]}")

ids = tokens.map(rt.text.Lookup(vocab, unknown="<unk>"), "text", "ids").shuffle(10_000, seed=0)

# One line a row, among lines of like length. Both ways pad with 0, which is <pad>.
bucketed = ids.bucket_by_length("ids", boundaries=[8, 16], batch_sizes=[64, 32, 16])
# Lines end to end, in rows of 128, with `segment_ids` and `positions` to tell them apart.
packed = ids.pack("ids", 128).batch(8)

for name, batches in {"bucketed": bucketed, "packed": packed}.items():
    real = places = 0
    for batch in batches:
        real += (batch["ids"] != vocab["<pad>"]).sum()
        places += batch["ids"].size
    print(f"{name}: {real} ids in {places} places")
