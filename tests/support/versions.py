"""What the oldest pyarrow, which `make test-oldest` installs, cannot do for a test."""

import pyarrow
import pytest

IS_OLDEST_PYARROW = pyarrow.cpp_version_info.major == 16


def unless_oldest_pyarrow(fault):
    return pytest.mark.skipif(IS_OLDEST_PYARROW, reason=f"pyarrow 16 {fault}")
