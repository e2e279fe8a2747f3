"""Imported by each worker of the embedded Ray as it starts, while the dispatcher imports Tune."""

import os
from contextlib import suppress

from sweepd.scheduler.processes import importing

# Ray sets this only once the worker has a task, and BLAS would start a thread for every core.
_unset = "OMP_NUM_THREADS" not in os.environ
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Among a script's own packages these may fail, and are not needed. A trial would fail again.
with suppress(Exception), importing():
    from sweepd.ray_backend.worker import warm_up

    warm_up()
if _unset:
    del os.environ["OMP_NUM_THREADS"]
