"""Run the unfinished jobs of a folder in worker processes of one thread each."""

import os
import signal
import threading
import time
import warnings
from concurrent.futures import BrokenExecutor, as_completed
from dataclasses import replace
from functools import cache

from joblib.externals.loky import ProcessPoolExecutor
from sklearn.exceptions import ConvergenceWarning

from bayesdial.errors import DataError, DataWarning
from bayesdial.evaluation.experiments import directional_job, sequence_job
from bayesdial.evaluation.experiments.designs import Job, Row, design_of
from bayesdial.evaluation.experiments.folder import Folder
from bayesdial.runtime import progress
from bayesdial.runtime.threads import thread_count

_THREAD_POOLS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM", "POLARS_MAX")


def run(folder: Folder, datasets: int, n_jobs: int) -> None:
    """Store each job as it finishes. After an interruption, only those under way are lost."""
    workers = thread_count(n_jobs)
    folder.claim()
    planned = folder.design.jobs(folder.seed, datasets)
    pending = [job for job in planned if not folder.has(job)]
    if not pending:
        return
    reused = len(planned) - len(pending)
    progress.report("Data sets", reused, len(planned))
    pool = ProcessPoolExecutor(
        min(workers, len(pending)),
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env={f"{name}_THREADS": "1" for name in _THREAD_POOLS},
    )
    try:
        futures = {pool.submit(_timed, job): job for job in pending}
        for done, future in enumerate(as_completed(futures), reused + 1):
            folder.store(futures[future], *future.result())
            progress.report("Data sets", done, len(planned))
    except BrokenExecutor as error:
        raise DataError(
            "A worker process was killed, perhaps for lack of memory. The finished data sets are kept: "
            "run the command again with fewer --jobs."
        ) from error
    finally:
        pool.shutdown(kill_workers=not all(map(folder.has, pending)))


def measure(job: Job) -> list[Row]:
    with warnings.catch_warnings():
        # Remarks on simulated data, such as a rare label value, leave the user nothing to do.
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        if job.design.name == "directional":
            return directional_job.measure(job)
        return sequence_job.measure(job)


def _timed(job: Job) -> tuple[list[Row], float]:
    _warm_up(job.design.name)
    start = time.process_time()
    return measure(job), time.process_time() - start


@cache
def _warm_up(experiment: str) -> None:
    """Load or compile the kernels on a small job, so that no learner's time includes that."""
    small = replace(design_of(experiment, quick=True), size=200)
    measure(Job(small, small.settings[-1], 0, 0))


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive a parent that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == first_parent:
            time.sleep(0.5)
        os._exit(1)

    # On Windows a launcher may stand between the two processes.
    first_parent = parent if os.name == "posix" else os.getppid()
    threading.Thread(target=watch, daemon=True).start()
