"""Dask: the workers of a cluster. It enters only here."""

import io
import pickle
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import FutureCancelledError

from recsys.base.errors import InputError
from recsys.base.plugins import MODULE_PREFIX
from recsys.base.progress import log
from recsys.batches.executors import Executor, Part, Result, with_notices

_PATIENCE_SECONDS = 60
_loading = threading.RLock()


class Cluster(Executor):
    """Tasks have no effect but to write new files, so Dask may rerun those of a lost worker."""

    is_local = False

    def __init__(self, scheduler: Any) -> None:
        super().__init__()
        # By id; the object itself is kept too, so that no other can take its id.
        self._shared: dict[int, tuple[tuple[str, int], object]] = {}
        with ExitStack() as opened:
            self._client = scheduler
            if not isinstance(scheduler, Client):
                self._client = opened.enter_context(_connect(scheduler))
            self.slots = _count_threads(self._client)
            _check_versions(self._client)
            self._opened = opened.pop_all()

    def share(self, *objects: object) -> None:
        # Unlike scattered data, a plugin outlives every worker and also reaches those who join.
        new = [each for each in objects if each is not None and id(each) not in self._shared]
        if not new:
            return
        name = f"slatewise-{uuid.uuid4().hex}"
        self._client.register_plugin(_Shared(self._pack(new)), name=name)
        self._opened.callback(self._forget, name)
        self._shared |= {id(each): ((name, at), each) for at, each in enumerate(new)}

    def close(self) -> None:
        self._opened.close()

    def _forget(self, name: str) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(name)

    def _submit(self, task: Callable[[Part], Result], part: Part) -> Any:
        return self._client.submit(_run, self._pack((task, part)), pure=False)

    def _wait(self, future: Any) -> Any:
        try:
            return super()._wait(future)
        except KilledWorker:
            raise InputError(
                "workers died on the same part several times, most likely for lack of memory; "
                "give them more, or fewer threads"
            ) from None
        except FutureCancelledError as error:
            raise InputError(f"the cluster dropped the job ({error.reason})") from None

    def _pack(self, value: object) -> bytes:
        """Pickled, with references in place of what is shared."""
        shared = self._shared

        class Packer(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> tuple[str, int] | None:
                return shared[id(value)][0] if id(value) in shared else None

        for name in [name for name in sys.modules if name.startswith(MODULE_PREFIX)]:
            cloudpickle.register_pickle_by_value(sys.modules[name])
        Packer(packed := io.BytesIO()).dump(value)
        return packed.getvalue()


class _Shared(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, packed: bytes) -> None:
        self._packed, self._objects = packed, list[object]()

    def get(self, at: int) -> object:
        with _loading:
            if self._packed:
                self._objects, self._packed = _Unpacker(io.BytesIO(self._packed)).load(), b""
        return self._objects[at]


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, reference: tuple[str, int]) -> object:
        shared = get_worker().plugins[reference[0]]
        assert isinstance(shared, _Shared)
        return shared.get(reference[1])


def _run(packed: bytes) -> Any:
    return with_notices(*_Unpacker(io.BytesIO(packed)).load())


def _connect(address: Any) -> Any:
    # Given no address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"--scheduler takes an address or a Dask client, not {address!r}")
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from None


def _count_threads(client: Any) -> int:
    if not client.nthreads():
        log.info("Waiting for a worker.")
        try:
            client.wait_for_workers(1, _PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError("the scheduler has no workers; start some: dask worker") from None
    return max(1, sum(client.nthreads().values()))


def _check_versions(client: Any) -> None:
    def installed() -> str:  # Nested, so that a worker without the package can run it too.
        from importlib.metadata import distributions

        return next((found.version for found in distributions(name="slatewise")), "none")

    for worker, version in client.run(installed, on_error="ignore").items():
        if version != installed():
            raise InputError(f"the worker {worker} needs slatewise {installed()}; it has {version}")
