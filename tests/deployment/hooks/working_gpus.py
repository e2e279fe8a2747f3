"""In place of `sweepd_trainers.gpus`, on a test node whose GPUs are only declared."""

from collections import namedtuple


def probe_gpus(count):
    return [namedtuple("Probe", "name memory_gb")("A declared card", 16)] * count


def reset_gpu_peak():
    pass


def gpu_use():
    return {}
