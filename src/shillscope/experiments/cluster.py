"""Jobs on Dask distributed. The lab goes to each worker once, also to one that joins late."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from distributed import Client, WorkerPlugin, as_completed, get_worker
from threadpoolctl import threadpool_limits

from shillscope.core.errors import InputError
from shillscope.core.threads import single_threaded
from shillscope.experiments.lab import Job, Lab
from shillscope.experiments.trials import Row

if TYPE_CHECKING:
    from shillscope.experiments.engines import Engine

_CONNECT_SECONDS = 10
_BATCH = 2000
"""Jobs submitted at a time, so that a huge plan does not swamp the scheduler."""


class _Resident(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, lab: Lab) -> None:
        self.lab = lab

    def setup(self, worker: Any) -> None:
        self.limits = threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        self.limits.restore_original_limits()


def _run(job: Job, resident: str) -> list[Row]:
    with single_threaded():
        return get_worker().plugins[resident].lab.run(job)


@contextmanager
def cluster_engine(lab: Lab, client: Any) -> Iterator["Engine"]:
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client))
        name = f"shillscope-{uuid.uuid4().hex}"
        client.register_plugin(_Resident(lab), name=name)
        stack.callback(client.unregister_worker_plugin, name)

        def run(jobs: list[Job]) -> Iterator[tuple[Job, list[Row]]]:
            for first in range(0, len(jobs), _BATCH):
                batch = jobs[first : first + _BATCH]
                futures = client.map(_run, batch, resident=name, pure=False)
                job_of = dict(zip(futures, batch, strict=True))
                for future, rows in as_completed(futures, with_results=True, loop=client.loop):
                    yield job_of[future], rows

        yield run


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
