"""Pretrains a tiny language model on Parquet files, and then tunes it on chats.

    python examples/train_language_model.py FOLDER

It makes up its documents and chats, and takes only the tokenizer from the Hugging Face hub.
"""

import argparse
import random
from pathlib import Path

import torch
import transformers

import rowtree as rt
import rowtree.torch

LENGTH = 64
ANIMALS = {"cat": "milk", "dog": "bones", "horse": "hay", "mouse": "cheese", "bird": "seeds"}


def write_data(folder):
    dice = random.Random(0)
    facts = [dice.choices(list(ANIMALS.items()), k=dice.randint(1, 9)) for _ in range(1000)]
    texts = [" ".join(f"The {animal} likes {food}." for animal, food in some) for some in facts]
    rt.from_numpy({"text": texts}).save(folder / "web.parquet", num_files=4, overwrite=True)
    chats = [
        {
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": f"What does the {animal} like?"},
                {"role": "assistant", "content": f"The {animal} likes {food}."},
            ]
        }
        for (animal, food), *_ in facts[:200]
    ]
    rt.from_sequence(chats).save(folder / "chats.jsonl", overwrite=True)


def documents(folder, tokenizer):
    texts = rt.read_parquet(folder / "web-*.parquet").shuffle(seed=0)
    ids = texts.map(rt.text.Tokenizer(tokenizer, eos=tokenizer.eos_token_id), "text", "input_ids")
    return ids.repeat().pack("input_ids", LENGTH).batch(2)


def chats(folder, tokenizer):
    ids = rt.read_jsonl(folder / "chats.jsonl").shuffle(seed=0).map(rt.text.Chat(tokenizer))
    return ids.repeat().pack("input_ids", LENGTH, labels="labels", split=False).batch(2)


def train(name, model, batches):
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.02)
    for step, batch in enumerate(rowtree.torch.DataLoader(batches, causal_lm=True)):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 10 == 0:
            print(f"{name}, step {step}: loss {loss.item():.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the data")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=41, help="of each phase")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    write_data(args.folder)

    tokenizer = transformers.AutoTokenizer.from_pretrained(args.tokenizer)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    model = transformers.LlamaForCausalLM(config)
    train("pretraining", model, documents(args.folder, tokenizer).take(args.steps))
    train("tuning", model, chats(args.folder, tokenizer).take(args.steps))
