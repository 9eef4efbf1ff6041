"""Tokenizers, chat templates and models of transformers, and Megatron's token files."""

import importlib.util
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt
from checks import assert_resumes, values
from paths import ROOT

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

import rowtree.torch  # noqa: E402

TEXTS = ["A first text.", "", "Naïve  数据\n", "x" * 300]
PLAIN = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Say: assistant\nOne."},
    {"role": "assistant", "content": "One."},
    {"role": "user", "content": "And next?"},
    {"role": "assistant", "content": "Two, é."},
]
CALL = {"type": "function", "function": {"name": "add_up", "arguments": {"a": 17}}}
WITH_TOOLS = [
    {"role": "user", "content": "Sum it."},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "name": "add_up", "content": "4242"},
    {"role": "assistant", "content": "Done."},
]
PARAMETERS = {"type": "object", "properties": {"a": {"type": "integer", "description": "A term."}}}
TOOL = {"name": "add_up", "description": "Adds numbers.", "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": TOOL}]


@pytest.fixture(scope="module")
def smol():
    return transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


def real_template(name):
    folder = Path(importlib.util.find_spec("trl").origin).with_name("chat_templates")
    return (folder / f"{name}.jinja").read_text()


def learned(tokenizer, row):
    """The text of each run of labels."""
    assert ((row["labels"] == -100) | (row["labels"] == row["input_ids"])).all()
    runs = np.split(row["labels"], np.flatnonzero(np.diff(row["labels"] == -100)) + 1)
    return [tokenizer.decode(run) for run in runs if run[0] != -100]


@pytest.mark.parametrize(
    "name", ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"]
)
def test_a_tokenizer_of_transformers_gives_its_own_ids(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    expected = tokenizer(TEXTS)["input_ids"]
    tokenizer(TEXTS, truncation=True, max_length=3)  # This setting stays in its backend.
    texts = rt.from_numpy({"text": TEXTS})
    ds = texts.map(rt.text.Tokenizer(tokenizer))
    assert values(ds, "text") == values(pickle.loads(pickle.dumps(ds)), "text") == expected
    marked = texts.map(rt.text.Tokenizer(tokenizer, bos=7, eos=9))
    assert values(marked, "text") == [[7, *ids, 9] for ids in expected]
    if tokenizer.eos_token_id in expected[1]:
        once = texts.map(rt.text.Tokenizer(tokenizer, eos=tokenizer.eos_token_id))
        assert values(once, "text") == expected


def test_smollm2_from_a_file(smol, tmp_path):
    chats = [PLAIN, PLAIN[1:3]]
    rt.from_sequence([{"messages": chat} for chat in chats]).save(tmp_path / "a.jsonl")
    ds = rt.read_jsonl(tmp_path).map(rt.text.Chat(smol))
    assert values(ds, "input_ids") == [smol.apply_chat_template(c)["input_ids"] for c in chats]
    assert learned(smol, ds[0]) == ["One.<|im_end|>\n", "Two, é.<|im_end|>\n"]
    assert_resumes(lambda: rt.read_jsonl(tmp_path).map(rt.text.Chat(smol)))


@pytest.mark.parametrize(
    "name", ["llama3", "llama3_1", "qwen2_5", "qwen3", "gemma3", "phi3", "cohere", "deepseekv3"]
)
def test_real_templates_without_marks(smol, name):
    template = real_template(name)
    assert "endgeneration" not in template
    row = rt.text.Chat(smol, chat_template=template)({"messages": PLAIN})
    expected = smol.apply_chat_template(PLAIN, chat_template=template)["input_ids"]
    assert row["input_ids"].tolist() == expected
    first, second = learned(smol, row)
    assert "One." in first and "Two, é." in second
    for turn in (first, second):
        assert not any(word in turn for word in ("Say", "next", "brief", "assistant", "user"))
        assert turn.rpartition(".")[2].strip()  # The mark that ends the turn is learned too.


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3", "llama3_1", "qwen3_training"])
def test_calls_are_learned_and_their_results_are_not(smol, name, tmp_path):
    template = real_template(name)
    chats = [{"messages": WITH_TOOLS, "tools": TOOLS}, {"messages": PLAIN, "tools": None}]
    rt.from_sequence(chats).save(tmp_path / "a.jsonl")
    row = rt.read_jsonl(tmp_path).map(rt.text.Chat(smol, chat_template=template))[0]
    expected = smol.apply_chat_template(WITH_TOOLS, TOOLS, chat_template=template)["input_ids"]
    assert row["input_ids"].tolist() == expected
    call, answer = learned(smol, row)
    assert "add_up" in call and "17" in call and "Done." in answer
    assert "4242" not in call + answer and "Adds numbers" not in call + answer


def test_marks_give_the_mask_of_transformers(smol):
    template = real_template("qwen2_5_training")
    row = rt.text.Chat(smol, chat_template=template)({"messages": PLAIN})
    theirs = smol.apply_chat_template(
        PLAIN, chat_template=template, return_assistant_tokens_mask=True
    )
    assert (row["labels"] != -100).tolist() == list(map(bool, theirs["assistant_masks"]))


def test_what_would_be_masked_wrongly_is_refused(smol):
    with pytest.raises(ValueError, match="generation"):
        rt.text.Chat(smol, chat_template="{{ messages | map(attribute='content') | join(' ') }}")
    with pytest.raises(ValueError, match="leaves out this chat's tool_calls"):
        rt.text.Chat(smol)({"messages": WITH_TOOLS})
    with pytest.raises(ValueError, match="no 'assistant'"):
        rt.text.Chat(smol)({"messages": [{"role": "gpt", "content": "a"}]})


def test_another_tokenizer_makes_another_cache(smol, tmp_path):
    texts = rt.from_numpy({"text": TEXTS})
    texts.map(rt.text.Tokenizer(smol)).cache(tmp_path)
    with pytest.warns(RuntimeWarning, match="another pipeline"):
        ended = texts.map(rt.text.Tokenizer(smol, eos=2)).cache(tmp_path)
    assert ended[1]["text"].tolist() == [2]


def tiny(kind, attention):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(kind, vocab_size=50, initializer_range=0.5, **sizes)
    return transformers.AutoModelForCausalLM.from_config(
        config, attn_implementation=attention
    ).eval()


def examples():
    rng = np.random.default_rng(0)
    ids = [rng.integers(50, size=size, dtype="int32") for size in (9, 4, 14, 6, 11, 3, 8)]
    return [{"input_ids": one, "labels": np.where(one % 4 == 0, -100, one)} for one in ids]


@pytest.mark.parametrize(
    ("kind", "attention"), [("llama", "sdpa"), ("llama", "eager"), ("gpt2", "sdpa")]
)
@pytest.mark.parametrize("packed", [True, False])
def test_the_loss_is_that_of_the_rows_alone(kind, attention, packed):
    model, total, count = tiny(kind, attention), 0, 0
    for row in examples():
        inputs = {name: torch.tensor(row[name]).long()[None] for name in row}
        own = int((row["labels"][1:] != -100).sum())
        total, count = total + model(**inputs).loss.item() * own, count + own
    rows = rt.from_sequence(examples())
    batches = rows.padded_batch(9, pad={"labels": -100})
    if packed:
        batches = rows.pack("input_ids", 24, labels="labels", split=False).batch(5)
    [batch] = rowtree.torch.DataLoader(batches, world_size=1, rank=0, causal_lm=True)
    assert (batch["labels"][-1] == -100).all()  # It is filler.
    assert model(**batch).loss.item() == pytest.approx(total / count, rel=1e-5)


def test_padding_that_would_be_learned_is_refused():
    with pytest.raises(ValueError, match="would count in the loss"):
        rowtree.torch.DataLoader(rt.from_sequence(examples()).padded_batch(2), causal_lm=True)


def test_trainer_takes_packed_batches(tmp_path):
    batches = rt.from_sequence(examples()).project("input_ids").repeat().pack("input_ids", 16)
    loader = rowtree.torch.DataLoader(batches.batch(2), causal_lm=True, lanes=2)
    args = transformers.TrainingArguments(
        tmp_path, max_steps=30, learning_rate=0.02, logging_steps=10, use_cpu=True, report_to=[]
    )
    trainer = rowtree.torch.Trainer(tiny("llama", "sdpa"), args, train_dataset=loader)
    trainer.train()
    first, _, last = (entry["loss"] for entry in trainer.state.log_history[:3])
    assert last < first * 0.7


def test_the_example_learns(tmp_path):
    command = [sys.executable, ROOT / "examples/train_language_model.py", tmp_path]
    log = subprocess.run(command, check=True, capture_output=True, text=True, env=os.environ).stdout
    for phase in ("pretraining", "tuning"):
        losses = [float(line.split()[-1]) for line in log.splitlines() if line.startswith(phase)]
        assert losses[-1] < losses[0] / 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
def test_megatron_reads_ours_and_we_read_its(dtype, tmp_path):
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    documents = [list(range(60_000, 60_001 + size)) for size in range(40)]
    builder = megatron.IndexedDatasetBuilder(str(tmp_path / "theirs.bin"), dtype)
    for ids in documents:
        builder.add_document(ids, [len(ids)])
    builder.finalize(str(tmp_path / "theirs.idx"))
    assert values(rt.read_tokens(tmp_path / "theirs"), "input_ids") == documents

    rows = [{"input_ids": np.array(ids, dtype)} for ids in documents]
    rt.from_sequence(rows).save(tmp_path / "ours.bin")
    ours = megatron.IndexedDataset(str(tmp_path / "ours"))  # Its rows are views of its mapping.
    assert [ids.tolist() for ids in ours[:]] == documents
    for suffix in ("bin", "idx"):
        assert (
            len({(tmp_path / f"{name}.{suffix}").read_bytes() for name in ("ours", "theirs")}) == 1
        )


def test_chats_from_parquet_do_not_gain_each_others_arguments(smol, tmp_path):
    other = {"type": "function", "function": {"name": "add_up", "arguments": {"b": "c"}}}
    chats = [WITH_TOOLS, [WITH_TOOLS[0], {**WITH_TOOLS[1], "tool_calls": [other]}]]
    rt.from_sequence([{"messages": chat} for chat in chats]).save(tmp_path / "a.parquet")
    chat = rt.text.Chat(smol, chat_template=real_template("qwen2_5"))
    found = [row["input_ids"].tolist() for row in rt.read_parquet(tmp_path).map(chat)]
    assert found == [chat(messages)[0].tolist() for messages in chats]


def test_a_pack_that_loses_labels_or_positions_is_refused(smol):
    chats = rt.from_sequence([{"messages": PLAIN}]).map(rt.text.Chat(smol))
    with pytest.raises(ValueError, match="pass labels='labels'"):
        rowtree.torch.DataLoader(chats.pack("input_ids", 64).batch(1), causal_lm=True)
    packed = chats.pack("input_ids", 64, labels="labels").project(["input_ids", "labels"])
    with pytest.raises(ValueError, match="'positions'"):
        rowtree.torch.DataLoader(packed.batch(1), causal_lm=True)
