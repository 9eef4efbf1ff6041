"""A real Hugging Face tokenizer, and BERT's own vocab.txt."""

import pickle

import pytest

import rowtree as rt
from checks import assert_mentions, read_until_error, values
from corpora import corpus, texts

tokenizers = pytest.importorskip("tokenizers")
hub = pytest.importorskip("huggingface_hub")

MODEL = "google-bert/bert-base-uncased"
LINES = ["Hello, world!", "", "Naïve tokenizers [MASK] unaffably.", *corpus(2000)]
COMPILES = hasattr(tokenizers.Tokenizer, "compile")  # Version 1.0 changed the interface.


@pytest.fixture
def bert():
    return tokenizers.Tokenizer.from_pretrained(MODEL)


def one_by_one(tokenizer, **options):
    encode = (tokenizer.compile() if COMPILES else tokenizer).encode
    return [encode(line, **options).ids for line in LINES]


def pad(tokenizer, **options):
    if COMPILES:
        tokenizer.padding = tokenizers.Padding(**options)
    else:
        tokenizer.enable_padding(**options)


@pytest.mark.parametrize("special", [True, False])
def test_the_ids_are_the_tokenizers_own(bert, special, threads):
    ds = texts(LINES).map(rt.text.Tokenizer(bert, add_special_tokens=special))
    assert values(ds, "text") == one_by_one(bert, add_special_tokens=special)


def test_it_pickles(bert):
    tokenizer = pickle.loads(pickle.dumps(rt.text.Tokenizer(bert)))
    assert tokenizer("Hello, world!").tolist() == [101, 7592, 1010, 2088, 999, 102]


@pytest.mark.parametrize(
    "options", [{}, {"length": 16}, {"length": 512}, {"pad_to_multiple_of": 8}]
)
def test_padding_does_not_depend_on_other_rows(bert, options):
    pad(bert, **options)
    ds, expected = texts(LINES).map(rt.text.Tokenizer(bert)), one_by_one(bert)
    pad(bert, length=3)  # Too late to count.
    assert values(ds, "text") == expected


@pytest.mark.skipif(not COMPILES, reason="needs tokenizers 1.0")
def test_a_compiled_tokenizer(bert):
    assert values(texts(LINES).map(rt.text.Tokenizer(bert.compile())), "text") == one_by_one(bert)


def test_its_failure_names_the_row():
    strict = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 5}))
    ds = texts(["a"] * 300 + ["b", "a"]).map(rt.text.Tokenizer(strict))
    rows, error = read_until_error(ds, Exception)
    assert values(rows, "text") == [[5]] * 300
    assert_mentions(error, "row 300")


def test_berts_vocab_txt(bert):
    vocab = rt.Vocab.load(hub.hf_hub_download(MODEL, "vocab.txt"))
    theirs = (bert.compile() if COMPILES else bert).get_vocab()
    assert {token: vocab[token] for token in vocab} == theirs
