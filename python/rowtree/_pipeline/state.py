"""Saved states: a position, and the identity of the pipeline that it belongs to."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base import check
from rowtree._pipeline import contents, weights
from rowtree._pipeline.identity import Identity
from rowtree._pipeline.plan import Plan, rebuild

VERSION = 2
_MOST_ROWS = 2**62  # The engine can count on from here without overflow.

_FORM: dict[str, Any] = {
    "first_epoch": int,
    "epoch": int,
    "rows": int,
    "finished": bool,
    "seeds": list,
    "pipeline": {
        "steps": int,
        "step_digests": str,
        "first_steps": list,
        "files": int,
        "file_digests": str,
    },
}

States = Mapping[str, Any] | Sequence[Mapping[str, Any]]  # One state, or those of several ranks.


class Position(NamedTuple):
    first_epoch: int  # The run started in this epoch.
    epoch: int
    rows: int  # It counts the rows delivered in `epoch`, and the skipped rows among them.
    finished: bool
    cursor: str = ""  # It spares the engine reading up to `rows`; see engine/plan/trail.h.


def save_state(plan: Plan, position: Position) -> dict[str, Any]:
    state = {
        "version": VERSION,
        **position._asdict(),
        "seeds": [f"{seed:x}" for seed in plan.drawn_seeds()],  # JSON's numbers may lose bits.
        "pipeline": _identity_of(plan).summary(),
        **({"streams": len(streams)} if (streams := plan.streams()) else {}),
        **({"choices": choices} if (choices := plan.choices()) else {}),
        **({"mixes": mixes} if (mixes := weights.describe(plan)) else {}),
    }
    return _with_cursor(state, position.cursor)


def merge_states(states: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Returns one state that has the cursors of all these, which ranks took at one step."""
    return _with_cursor(states[0], _joined_cursors(states))


def load_state(plan: Plan, states: States, weights_changed: bool = False) -> tuple[Plan, Position]:
    """Checks the states, and returns the plan with their seeds and choices, and the position."""
    wanted, may_change = weights.weights_of(plan), check.flag("weights_changed", weights_changed)
    plan, position = _load_all(plan, states)
    if (saved := weights.weights_of(plan)) == wanted:
        return plan, position
    if not may_change:
        then, now = next(pair for pair in zip(saved, wanted, strict=True) if pair[0] != pair[1])
        raise ValueError(
            f"the state is from another pipeline: its mix had the weights {then}, and this one has "
            f"{now}. Pass weights_changed=True to go on with the new ones"
        )
    return weights.change(plan, wanted, position.epoch, position.rows, position.cursor), position


def _load_all(plan: Plan, states: States) -> tuple[Plan, Position]:
    if not isinstance(states, list | tuple) or not states:
        return _load_one(plan, states)
    plan, position = _load_one(plan, states[0])
    return plan, position._replace(cursor=_joined_cursors(states))


def _joined_cursors(states: Sequence[Mapping[str, Any]]) -> str:
    position = _position_of(states[0])
    for number, state in enumerate(states[1:], 1):
        other = _position_of(state)
        if (other.epoch, other.rows) != (position.epoch, position.rows):
            raise ValueError(
                f"state {number} is at row {other.rows} of epoch {other.epoch}, and state 0 at row "
                f"{position.rows} of epoch {position.epoch}: take all ranks' states at one step"
            )
        if _owner_of(state) != _owner_of(states[0]):
            raise ValueError(
                f"state {number} is from another pipeline or seed than state 0: pass the states "
                "of one run's ranks, or only one state"
            )
    return " ".join(dict.fromkeys(" ".join(map(_checked_cursor, states)).split()))


def _position_of(state: Any) -> Position:
    """Checks the state's form, and returns its position without the cursor."""
    if not isinstance(state, Mapping):
        raise check.wrong_type("state", "a dict from state_dict(), or a list of them", state)
    _check_form(state, {"version": int})
    if not 1 <= state["version"] <= VERSION:
        raise ValueError(
            f"the state has version {state['version']}, and this rowtree reads versions 1 to "
            f"{VERSION}: upgrade rowtree"
        )
    _check_form(state, _FORM if state["version"] == 1 else _FORM | {"cursor": str})
    position = Position(state["first_epoch"], state["epoch"], state["rows"], state["finished"])
    if position.epoch >= _core.ENDLESS or position.rows > (0 if position.finished else _MOST_ROWS):
        verb = "ends at" if position.finished else "gets to"
        raise _damaged(f"no run {verb} row {position.rows} of epoch {position.epoch}")
    return position


def _load_one(plan: Plan, state: Any) -> tuple[Plan, Position]:
    position = _position_of(state)
    plan = _with_saved_files(plan, state["pipeline"]["files"])
    try:
        plan = weights.as_saved(plan, state.get("mixes", []))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise _damaged(f"its mixes do not fit the pipeline ({error})") from error
    identity = _identity_of(plan)
    try:
        seeds = [int(seed, 16) % 2**64 for seed in state["seeds"]]
        difference = identity.difference(state["pipeline"])
        if difference is not None and (chosen := _as_chosen(plan, state)):
            plan, identity, difference = chosen, _identity_of(chosen), None
    except (TypeError, ValueError) as error:
        raise _damaged("its seeds or digests are malformed") from error
    if difference is None and len(seeds) != (drawn := len(plan.drawn_seeds())):
        difference = f"it had {len(seeds)} steps without a seed, and this one has {drawn}"
    if difference is None and state.get("streams", 0) not in (0, len(plan.streams())):
        difference = "its joined maps took their seed from set_seed, and so drew apart"
    if difference is not None:
        raise ValueError(
            f"the state is from another pipeline: {difference}. Build the pipeline as it was, or "
            "start without the state"
        )
    reseeded = _with_saved_choices(plan, state.get("choices", {})).with_drawn_seeds(seeds)
    if "streams" not in state:  # The saved run's maps shared one random stream, so these must.
        alike = {step: seed._replace(stream=0) for step, seed in reseeded.streams().items()}
        [reseeded] = rebuild([reseeded], alike)
    reseeded.identity = identity
    return reseeded, position._replace(cursor=_checked_cursor(state))


def _owner_of(state: Mapping[str, Any]) -> list[object]:
    """Returns all in a state that decides which rows there are, and so what its cursor means."""
    digests = [state["pipeline"].get(f"{part}_digests") for part in ("step", "file", "content")]
    return [*digests, state["seeds"], *map(state.get, ("streams", "choices", "mixes"))]


def _with_cursor(state: Mapping[str, Any], cursor: str) -> dict[str, Any]:
    """The digest shares the cursor's field, since a checkpointer may mix the fields of ranks."""
    text = json.dumps([cursor, *_owner_of(state)], sort_keys=True, default=repr)
    return {**state, "cursor": cursor and f"{zlib.crc32(text.encode()):08x}:{cursor}"}


def _checked_cursor(state: Mapping[str, Any]) -> str:
    """The engine cannot tell a cursor with a wrong number from a right one, so the digest must."""
    saved: str = "" if state["version"] == 1 else state["cursor"]
    cursor = saved.partition(":")[2]
    if saved != _with_cursor(state, cursor)["cursor"]:
        raise ValueError(
            "the state is damaged, as its cursor was changed or belongs to another state: pass "
            "what state_dict() gave, or set its 'cursor' to '' to resume more slowly"
        )
    return cursor


def _with_saved_files(plan: Plan, count: int) -> Plan:
    """Puts back each README that `read_text` leaves out, if that gives the saved count."""
    whole = {
        step: files
        for step in plan.walk()
        if step.builder == "read_text" and (files := getattr(step.args[0], "with_companions", None))
    }
    if not whole or _identity_of(plan).summary()["files"] >= count:
        return plan
    changes = {step: Plan(step.builder, [], files, *step.args[1:]) for step, files in whole.items()}
    [former] = rebuild([plan], changes)
    return former if _identity_of(former).summary()["files"] == count else plan


def _as_chosen(plan: Plan, state: Mapping[str, Any]) -> Plan | None:
    """Returns the plan with the state's choices, if they give it the state's columns and steps."""
    try:
        chosen = _with_saved_choices(plan, state.get("choices", {}))
    except (ValueError, _core.DataError):
        return None
    return None if _identity_of(chosen).difference(state["pipeline"]) else chosen


def _with_saved_choices(plan: Plan, saved: object) -> Plan:
    def form(values: object) -> list[type] | None:
        return [type(value) for value in values] if isinstance(values, list) else None

    own = plan.choices()
    if not isinstance(saved, Mapping) or any(
        form(saved.get(name, values)) != form(values) for name, values in own.items()
    ):
        raise _damaged(f"'choices' is {saved!r:.50}")
    try:
        return plan.with_choices(saved)
    except ValueError as error:
        raise ValueError(
            f"the state was saved with {saved or 'an earlier rowtree'}, whose order cannot be "
            f"repeated here ({error}). Read the files from where they were, such as a local disk, "
            "or start without the state"
        ) from error


def _identity_of(plan: Plan) -> Identity:
    if plan.identity is None:
        plan.identity = Identity(plan.node, contents.of_plan(plan))
    return plan.identity


def _check_form(state: Mapping[str, Any], form: dict[str, Any]) -> None:
    for key, kind in form.items():
        value = state.get(key)
        if isinstance(kind, dict) and isinstance(value, Mapping):
            _check_form(value, kind)
        elif type(value) is not kind or (kind is int and not 0 <= state[key] < 2**63):
            raise _damaged(f"{key!r} is {value!r:.50}" if key in state else f"it lacks {key!r}")


def _damaged(fault: str) -> ValueError:
    return ValueError(f"the state is damaged, as {fault}: pass what state_dict() gave, unchanged")
