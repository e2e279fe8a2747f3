"""An epoch's steps as CUDA graphs. A small network otherwise leaves a GPU waiting for Python.

A graph repeats the kernels of one call on the same memory. So a step must not read a value from
the device or send one to it, and must change its state in place. Each epoch is recorded anew, which
leaves everything else free to change between epochs.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby

import torch
from torch import Tensor

from sweepd_trainers.devices import cause

Step = Callable[[Tensor, Tensor], None]
"""Takes the indices of a batch's rows, and the learning rate."""
Recorder = Callable[[Callable[[], None]], Callable[[], None]]

WARM_UP = 2
"""Steps that run as usual, so that the libraries choose and load their kernels unrecorded."""
WORTH_RECORDING = 16
"""The fewest steps of one size that are taken to repay recording them."""


def replay(step: Step, batches: Sequence[tuple[Tensor, float]], record: Recorder) -> str | None:
    """Call `step` on each batch, in order, through one recording for each run of equal sizes.

    If a recording fails, the remaining steps run as usual, and the cause is returned.
    """
    failure = None
    for _, group in groupby(batches, key=lambda batch: len(batch[0])):
        run = list(group)
        rows = torch.empty_like(run[0][0])
        lr = torch.zeros((), device=rows.device)
        call: Callable[[], None] = partial(step, rows, lr)
        for i, (indices, rate) in enumerate(run):
            if i == WARM_UP and len(run) >= WORTH_RECORDING and not failure:
                try:
                    call = record(call)
                except RuntimeError as error:  # recording runs no kernel, so nothing has changed
                    failure = cause(error)
            rows.copy_(indices)
            lr.fill_(rate)
            call()
    return failure


def replay_on_gpu(step: Step, batches: Sequence[tuple[Tensor, float]]) -> str | None:
    stream = _stream(batches[0][0].device)
    graphs: list[torch.cuda.CUDAGraph] = []  # alive until their kernels have run

    def record(call: Callable[[], None]) -> Callable[[], None]:
        generator = torch.cuda.default_generators[stream.device_index]
        unrecorded = generator.clone_state()
        # One recording has had its last replay before the next starts, so they can share memory.
        pool = graphs[0].pool() if graphs else None
        graphs.append(graph := torch.cuda.CUDAGraph())
        try:
            with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                call()
        except RuntimeError:
            generator.graphsafe_set_state(unrecorded)  # or it refuses to draw outside a graph
            raise
        return graph.replay

    stream.wait_stream(torch.cuda.current_stream(stream.device))
    with torch.cuda.stream(stream):
        failure = replay(step, batches, record)
    stream.synchronize()
    return failure


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """The default stream cannot be recorded, and cuBLAS keeps a workspace for every other one."""
    return torch.cuda.Stream(device)
