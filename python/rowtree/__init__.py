"""Fast, exact input pipelines for training, without a framework."""

from rowtree import audio, text, transforms, vision
from rowtree._base.config import build_info, set_memory_limit, set_num_threads, set_seed
from rowtree._base.ragged import Ragged
from rowtree._consumers.device import DeviceQueue
from rowtree._consumers.iterator import Iterator
from rowtree._consumers.save import finish_save
from rowtree._consumers.trace import Origin
from rowtree._core import VERSION as __version__
from rowtree._core import DataError, DeviceArray, Error
from rowtree._dataset import Dataset, concat, mix, zip
from rowtree._formats.feature import Feature
from rowtree._sources.arrow import from_arrow, read_arrow, read_parquet
from rowtree._sources.basic import (
    from_generator,
    from_numpy,
    from_sequence,
    read_mindrecord,
    read_tfrecord,
)
from rowtree._sources.csv import read_csv
from rowtree._sources.image_folder import read_image_folder
from rowtree._sources.jsonl import read_jsonl
from rowtree._sources.table import read_table
from rowtree._sources.text_files import read_sequence_file, read_text
from rowtree._sources.tokens import read_tokens
from rowtree._sources.webdataset import read_webdataset
from rowtree._sources.whole_files import read_files
from rowtree._storage.cache import set_remote_cache
from rowtree._storage.store import set_remote_timeout
from rowtree._vocab import Vocab

__all__ = [
    "DataError",
    "Dataset",
    "DeviceArray",
    "DeviceQueue",
    "Error",
    "Feature",
    "Iterator",
    "Origin",
    "Ragged",
    "Vocab",
    "__version__",
    "audio",
    "build_info",
    "concat",
    "finish_save",
    "from_arrow",
    "from_generator",
    "from_numpy",
    "from_sequence",
    "mix",
    "read_arrow",
    "read_csv",
    "read_files",
    "read_image_folder",
    "read_jsonl",
    "read_mindrecord",
    "read_parquet",
    "read_sequence_file",
    "read_table",
    "read_text",
    "read_tfrecord",
    "read_tokens",
    "read_webdataset",
    "set_memory_limit",
    "set_num_threads",
    "set_remote_cache",
    "set_remote_timeout",
    "set_seed",
    "text",
    "transforms",
    "vision",
    "zip",
]
