"""torchvision's transforms, from the folder that `make build/torchvision` fills."""

import importlib
import sys
import types
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "build/torchvision"))
# This module fails unless torch has the same build, with CUDA or without. No transform needs it.
sys.modules["torchvision._meta_registrations"] = types.ModuleType("_meta_registrations")

tv_tensors = importlib.import_module("torchvision.tv_tensors")
v2 = importlib.import_module("torchvision.transforms.v2")
