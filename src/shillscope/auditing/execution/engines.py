"""Where jobs run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from shillscope.auditing.experiment import Engine, Experiment, Job
from shillscope.auditing.trials import Row
from shillscope.core.errors import InputError, missing_extra
from shillscope.core.threads import parallel_map, single_threaded

_AHEAD = 16
"""A search takes as long as many trials, which must not wait for it."""


@contextmanager
def engine_for(experiment: Experiment, threads: int, client: Any) -> Iterator[Engine]:
    """`client` is a Dask client, a scheduler's address, or None to run here."""
    if threads < 0:
        raise InputError(f"jobs must be 0 (every core) or more, not {threads}.")
    if client is not None:
        try:
            from shillscope.auditing.execution.cluster import cluster_engine
        except ImportError:
            raise missing_extra("dask", "Running on a scheduler") from None
        with cluster_engine(experiment, client) as engine:
            yield engine
        return
    with ExitStack() as stack:
        # Jobs already fill the cores, and one BLAS thread rounds the same way everywhere.
        stack.enter_context(threadpool_limits(1))
        if threads == 1:
            stack.enter_context(single_threaded())

        def run(jobs: list[Job]) -> Iterator[tuple[Job, list[Row]]]:
            # A lone job stays on this thread, where it may spread over the cores itself.
            rows = parallel_map(experiment.run, jobs, threads if len(jobs) > 1 else 1, _AHEAD)
            return zip(jobs, rows, strict=True)

        yield run
