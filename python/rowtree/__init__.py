"""Fast, exact input pipelines for training, without a framework."""

from rowtree import text, transforms, vision
from rowtree._arrow_sources import from_arrow, read_csv, read_jsonl, read_parquet
from rowtree._config import build_info, set_memory_limit, set_num_threads, set_seed
from rowtree._core import VERSION as __version__
from rowtree._core import DataError, DeviceArray, Error
from rowtree._dataset import Dataset, concat, mix, zip
from rowtree._device import DeviceQueue
from rowtree._feature import Feature
from rowtree._image_folder import read_image_folder
from rowtree._iterator import Iterator
from rowtree._save import finish_save
from rowtree._sources import (
    from_generator,
    from_numpy,
    from_sequence,
    read_mindrecord,
    read_tfrecord,
)
from rowtree._store import set_remote_timeout
from rowtree._table_read import read_table
from rowtree._text_files import read_sequence_file, read_text
from rowtree._vocab import Vocab

__all__ = [
    "DataError",
    "Dataset",
    "DeviceArray",
    "DeviceQueue",
    "Error",
    "Feature",
    "Iterator",
    "Vocab",
    "__version__",
    "build_info",
    "concat",
    "finish_save",
    "from_arrow",
    "from_generator",
    "from_numpy",
    "from_sequence",
    "mix",
    "read_csv",
    "read_image_folder",
    "read_jsonl",
    "read_mindrecord",
    "read_parquet",
    "read_sequence_file",
    "read_table",
    "read_text",
    "read_tfrecord",
    "set_memory_limit",
    "set_num_threads",
    "set_remote_timeout",
    "set_seed",
    "text",
    "transforms",
    "vision",
    "zip",
]
