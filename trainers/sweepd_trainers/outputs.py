"""What a model said of some rows, by row id, so that it never depends on how rows were ordered."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import safetensors.numpy

from sweepd_trainers.contract import Array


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

    def to_bytes(self) -> bytes:
        arrays = {
            f"{side}.{field.name}": np.ascontiguousarray(getattr(scores, field.name))
            for side, scores in (("test", self.test), ("held_out", self.held_out))
            for field in (fields(scores) if scores else ())
        }
        return safetensors.numpy.save(arrays | {"calibrated": np.array([self.calibrated])})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError if the content is damaged."""
        try:
            return cls._of(safetensors.numpy.load(content))
        except (safetensors.SafetensorError, KeyError) as error:
            raise ValueError(f"the stored outputs are damaged: {error}") from error

    @classmethod
    def _of(cls, arrays: dict[str, Array]) -> Self:
        def side(name: str) -> ClassScores:
            return ClassScores(*(arrays[f"{name}.{field.name}"] for field in fields(ClassScores)))

        held_out = side("held_out") if "held_out.row" in arrays else None
        return cls(side("test"), held_out, bool(arrays["calibrated"][0]))
