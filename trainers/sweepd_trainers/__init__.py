"""The learning: trainers, the trial loop and model files. Needs neither Ray nor a server."""

from sweepd_trainers.contract import Array, Context, Shape, State, Trainer, TrainingData
from sweepd_trainers.model import Model

__all__ = ["Array", "Context", "Model", "Shape", "State", "Trainer", "TrainingData"]
