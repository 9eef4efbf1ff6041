"""Following the remedy that an error offers."""

import pytest

import rowtree as rt


def with_offered_types(read, *facts):
    """Expects an error, and then passes the `types` that each error offers until all rows come."""
    with pytest.raises(rt.DataError) as caught:
        list(read())
    assert all(fact in str(caught.value) for fact in facts), caught.value
    error, types = caught.value, {}
    for _ in range(3):
        name, offered = error.argument
        assert name == "types"
        types |= offered
        try:
            return list(read(types=types))
        except rt.DataError as again:
            error = again
    raise error
