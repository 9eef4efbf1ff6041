"""Hash against the xxHash library."""

import numpy as np
import pytest

from rowtree.transforms import Hash

xxhash = pytest.importorskip("xxhash")


@pytest.mark.parametrize("buckets", [1, 2, 3, 1000, 2**20, 2**32 + 1, 2**62 + 1, 2**63 - 1])
def test_hash_is_xxh64_modulo_the_buckets(buckets):
    rng = np.random.default_rng(buckets)
    seed = int(rng.integers(2**63))
    texts = [rng.bytes(length) for length in range(300) for _ in range(3)]
    expected = [xxhash.xxh64_intdigest(text, seed) % buckets for text in texts]
    assert Hash(buckets, seed)(texts).tolist() == expected
