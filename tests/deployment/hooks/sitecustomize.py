"""Loaded by every Python on a test node: records the files it uses, and can spoil its sweepd,
or make its declared GPUs pass for real ones."""

import os
import sys
from importlib.util import spec_from_file_location
from pathlib import Path

FOLDER = Path(os.environ["PROBE_FOLDER"])
_record = os.open(FOLDER / "paths", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _audit(event, arguments):
    uses_a_path = event in ("open", "os.mkdir", "os.listdir", "os.scandir", "os.chdir")
    if uses_a_path and not (path := str(arguments[0])).startswith((sys.prefix, sys.base_prefix)):
        os.write(_record, f"{path}\n".encode())


class _Spoiler:
    def find_spec(self, name, path, target=None):
        if name == "sweepd" and (FOLDER / "missing").exists():
            raise ModuleNotFoundError("No module named 'sweepd'", name=name)
        if name == "sweepd.ray_backend" and (FOLDER / "different").exists():
            sys.modules["sweepd"].__version__ = "0.0.1"
        if name == "sweepd_trainers.gpus" and os.getenv("PROBE_GPUS") == "work":
            return spec_from_file_location(name, Path(__file__).with_name("working_gpus.py"))
        return None


sys.addaudithook(_audit)
sys.meta_path.insert(0, _Spoiler())
