from sweepd_rosenbrock import ROSENBROCK
from sweepd_softmax import SOFTMAX

from sweepd_trainers.testing import TrainerContract


class TestSoftmax(TrainerContract):
    declaration = SOFTMAX


class TestRosenbrock(TrainerContract):
    declaration = ROSENBROCK
