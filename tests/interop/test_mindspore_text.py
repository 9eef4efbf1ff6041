"""Real MindSpore builds the same vocabularies, ids and n-grams."""

import numpy as np
import pytest

import rowtree as rt
from checks import values
from corpora import corpus, tokenized

md = pytest.importorskip("mindspore.dataset")

LINES = [line for line in corpus(1000) if line]


@pytest.fixture
def their_tokens(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(LINES), "utf-8")
    lines = md.TextFileDataset(str(path), num_parallel_workers=1, shuffle=False)
    return lines.map(md.text.WhitespaceTokenizer(), num_parallel_workers=1)


@pytest.mark.parametrize(
    ("least", "most", "top_k", "specials", "first"),
    [
        (1, None, None, [], True),
        (2, 9, None, ["<pad>", "<unk>"], True),
        (1, 20, 150, ["<unk>", "<pad>"], False),
        (10**6, None, None, [], True),
    ],
)
def test_from_dataset(their_tokens, least, most, top_k, specials, first):
    theirs = md.text.Vocab.from_dataset(their_tokens, "text", (least, most), top_k, specials, first)
    ours = tokenized(LINES).build_vocab("text", least, most, top_k, specials, first)
    assert {token: ours[token] for token in ours} == theirs.vocab()


def test_lookup(their_tokens):
    options = {"top_k": 100, "special_tokens": ["<unk>"]}
    their_vocab = md.text.Vocab.from_dataset(their_tokens, **options)
    theirs = their_tokens.map(md.text.Lookup(their_vocab, "<unk>"), num_parallel_workers=1)
    ours = tokenized(LINES).map(rt.text.Lookup(tokenized(LINES).build_vocab(**options), "<unk>"))
    assert values(ours, "text") == values(theirs.create_dict_iterator(1, True), "text")


@pytest.mark.parametrize("n", [1, 2, [4, 2, 3]])
@pytest.mark.parametrize("widths", [(0, 0), (1, 0), (2, 9)])
def test_ngram(n, widths):
    tokens = np.array(["a", "語", "b c", "é", "z"])
    options = {"left_pad": ("^", widths[0]), "right_pad": ("$", widths[1]), "separator": "-"}
    theirs = md.text.Ngram(n, **options)(tokens)
    assert rt.text.Ngram(n, **options)(tokens).tolist() == theirs.tolist()
