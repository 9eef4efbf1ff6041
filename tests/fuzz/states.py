"""Fuzzes saved states with atheris: `states.py CORPUS [libFuzzer's flags]`.

An input is a byte that picks a pipeline and a consumer, and then the JSON of a state.
"""

import functools
import itertools
import json
import random
import sys
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["rowtree"]):
    import rowtree as rt

EPOCHS = 3
ODD_VALUES = [None, True, 0, 1, 2, -1, 0.5, 2**31, 2**63 - 1, 2**63, 2**64, "", "f" * 40, [], {}]
CONSUMERS = [
    iter,
    lambda ds: ds.iter_dicts(EPOCHS),
    lambda ds: ds.iter_dicts(None),
    lambda ds: ds.to_device(epochs=EPOCHS),
]


def pipelines():
    rows = rt.from_numpy({"x": np.arange(12)})
    return [
        rows.shuffle().batch(5),
        rows.shuffle(4).repeat(2).filter(lambda x: x % 3, "x").batch(2),
        rows.shuffle(seed=1).repeat().batch(4).distribute(2, 1),
    ]


@functools.cache
def cases():
    return list(itertools.product(pipelines(), CONSUMERS))


def seeds():
    for number, (ds, consume) in enumerate(cases()):
        with consume(ds) as run:
            next(run)
            yield bytes([number]) + json.dumps(run.state_dict()).encode()


def go_on(ds, consume, state):
    with consume(ds) as run:
        run.load_state_dict(state)
        saved = run.state_dict()
        return saved, [np.from_dlpack(row["x"]).tolist() for row in itertools.islice(run, 3)]


def check(data):
    """A state is refused with a remedy, or else leads to one that goes on in the same way."""
    try:
        state = json.loads(data[1:])
    except (ValueError, RecursionError):
        return
    ds, consume = cases()[data[0] % len(cases())]
    ds.epoch = 0
    try:
        saved, rows = go_on(ds, consume, state)
    except TypeError:
        assert not isinstance(state, dict)
    except ValueError as error:
        assert "the state " in str(error), error
    else:
        assert go_on(ds, consume, saved)[1] == rows


def change_a_value(data, dice):
    """Flipped bytes seldom leave valid JSON."""
    state = json.loads(data[1:])
    holder = dice.choice([state, state, state["pipeline"], state["seeds"]])
    key = dice.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = dice.choice([*ODD_VALUES, dice.getrandbits(dice.randrange(64)), [holder[key]]])
    return data[:1] + json.dumps(state).encode()


def main():
    def mutate(data, most_bytes, seed):
        try:
            if seed % 2:
                return change_a_value(data, random.Random(seed))[:most_bytes]
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        return atheris.Mutate(data, most_bytes)

    for number, seed in enumerate(seeds()):
        Path(sys.argv[1], f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
