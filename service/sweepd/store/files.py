"""Where one experiment's files lie, and reading those that it cannot do without."""

import io
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sweepd.config.home import Home
from sweepd.data.splits.splits import Splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict
from sweepd_trainers.outputs import Outputs

T = TypeVar("T")

MODEL, OUTPUTS, CHECKPOINT = "model.zip", "outputs.safetensors", "checkpoint.safetensors"


class ExperimentFiles:
    def __init__(self, home: Home, experiment: str) -> None:
        self._root = home.root
        self.folder = home.experiments / experiment
        self.splits = self.folder / "splits.npz"
        self.code = self.folder / "code.zip"

    def of_trial(self, number: int, kind: str) -> Path:
        return self.folder / f"{number}.{kind}"

    def of_result(self, number: int, kind: str) -> Path:
        return self.folder / "results" / f"{number}.{kind}"

    def trials_with(self, kind: str) -> set[int]:
        return {int(path.name.partition(".")[0]) for path in self.folder.glob(f"[0-9]*.{kind}")}

    def read_splits(self, datasets: DatasetStore, name: str) -> Splits:
        dataset = datasets.open(name)
        return self._read(self.splits, lambda content: Splits.from_bytes(content, dataset))

    def read_code(self) -> bytes:
        def whole(content: bytes) -> bytes:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if archive.testzip():
                    raise ValueError("a file in it has changed")
            return content

        return self._read(self.code, whole)

    def read_outputs(self, path: Path) -> Outputs:
        return self._read(path, Outputs.from_bytes)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _read(self, path: Path, parse: Callable[[bytes], T]) -> T:
        named = f"the file {path.relative_to(self._root)} in the server's home"
        fix = "restore it from a backup, or fork the experiment"
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise Conflict(f"{named} is missing; {fix}") from None
        try:
            return parse(content)
        except MemoryError:
            raise
        except Exception as error:
            raise Conflict(f"{named} is damaged; {fix}") from error
