"""Text of every width reaches Python as the str that Python itself would make."""

import random
import sys

import rowtree as rt
from checks import values


def test_long_text_of_every_width():
    rng = random.Random(0)
    edges = "\x7f\x80\xff\u0100\u07ff\u0800\uffff\U00010000\U0010ffff"
    texts = [
        "".join(rng.choices("a" * plain + edges[:width], k=rng.randrange(10, 600)))
        for width in range(1, len(edges) + 1)
        for plain in (0, 5, 300) * 5
    ]
    read = values(rt.from_sequence([{"x": text} for text in texts]))
    assert read == texts
    assert [text.isascii() for text in read] == [text.isascii() for text in texts]
    assert all(sys.getsizeof(a) <= sys.getsizeof(b) for a, b in zip(read, texts, strict=True))
