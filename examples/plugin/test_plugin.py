from sweepd_coral_params import CORAL
from sweepd_rosenbrock import ROSENBROCK
from sweepd_softmax import SOFTMAX

from sweepd_trainers.testing import TrainerContract


class TestSoftmax(TrainerContract):
    declaration = SOFTMAX


class TestCoral(TrainerContract):
    declaration = CORAL


class TestRosenbrock(TrainerContract):
    declaration = ROSENBROCK
