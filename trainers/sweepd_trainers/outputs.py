"""What a model said of some rows, by row id, so that it never depends on how rows were ordered."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from sweepd_trainers.calibration import Calibration
from sweepd_trainers.contract import Array

_ABOUT = TypeAdapter(tuple[bool, int | None, tuple[Calibration, ...]])


@dataclass(frozen=True)
class ClassScores:
    row: Array
    """Positions in the data set."""
    task: Array
    """Positions among the tasks of all parts, in order."""
    scores: Array
    """(rows, classes), in the order of the problem's classes."""
    predicted: Array
    """Class indices: the largest score's, unless the objective moves the threshold."""


def joined(parts: Sequence[tuple[int, ClassScores]]) -> ClassScores:
    """The scores of several parts, each given with the position of its first task, as stored."""
    return ClassScores(
        np.concatenate([scores.row for _, scores in parts], dtype=np.int32),
        np.concatenate([first + scores.task for first, scores in parts], dtype=np.int32),
        np.concatenate([scores.scores for _, scores in parts], dtype=np.float32),
        np.concatenate([scores.predicted for _, scores in parts], dtype=np.int32),
    )


@dataclass(frozen=True)
class Outputs:
    test: ClassScores
    held_out: ClassScores | None = None
    """Of labelled rows that the model did not train on, other than the test rows."""
    calibrated: bool = False
    """Whether the scores are probabilities."""
    step: int | None = None
    """The step of training that gave them."""
    calibrations: tuple[Calibration, ...] = ()
    """Each part's, where they are one trial's. With `step`, all that a refit takes over."""

    def to_bytes(self) -> bytes:
        arrays = {
            f"{side}.{field.name}": np.ascontiguousarray(getattr(scores, field.name))
            for side, scores in (("test", self.test), ("held_out", self.held_out))
            for field in (fields(scores) if scores else ())
        }
        about = _ABOUT.dump_json((self.calibrated, self.step, self.calibrations))
        return safetensors.numpy.save(arrays | {"about": np.frombuffer(about, np.uint8)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError if the content is damaged."""

        def side(name: str) -> ClassScores:
            return ClassScores(*(arrays[f"{name}.{field.name}"] for field in fields(ClassScores)))

        try:
            arrays = safetensors.numpy.load(content)
            held_out = side("held_out") if "held_out.row" in arrays else None
            return cls(side("test"), held_out, *_ABOUT.validate_json(arrays["about"].tobytes()))
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise ValueError(f"the stored outputs are damaged: {error}") from error
