"""Running a task on each part of a job: in this process, or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice, pairwise
from pkgutil import resolve_name
from typing import Any, TypeVar

from recsys.base.extras import import_extra
from recsys.base.kernels.blocks import thread_count
from recsys.base.notices import Notice, collecting, notify, summed

Part = TypeVar("Part")
Result = TypeVar("Result")

# A part's kernels use every core already; a few parts at once fill the gaps between kernels.
_MOST_LOCAL_PARTS = 4
_BLOCK_ENTRIES = 2_000_000


class Executor:
    """This process's threads. `Cluster` puts the same calls on other machines."""

    is_local = True

    def __init__(self) -> None:
        self.slots = min(thread_count(), _MOST_LOCAL_PARTS)
        self._pool = ThreadPoolExecutor(self.slots)

    def share(self, *objects: object) -> None:
        """Send these to each worker once, however many tasks then refer to them."""

    def map(self, task: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
        """Results in order. The parts' notices are added up, and given at the end."""
        held: list[Notice] = []
        for result, notices in self.outcomes(task, parts):
            held = summed(held + notices)
            yield result
        for notice in held:
            notify(notice)

    def outcomes(
        self, task: Callable[[Part], Result], parts: Iterable[Part]
    ) -> Iterator[tuple[Result, list[Notice]]]:
        """Each result with its notices. Parts are drawn as workers come free, so few are held."""
        first = list(islice(parts := iter(parts), 2))
        if self.is_local and len(first) == 1:
            yield with_notices(task, first[0])
            return
        running: deque[Any] = deque()
        try:
            for part in chain(first, parts):
                running.append(self._submit(task, part))
                if len(running) >= 2 * self.slots:
                    yield self._wait(running.popleft())
            while running:
                yield self._wait(running.popleft())
        finally:
            for future in running:
                future.cancel()

    def ranges(self, rows: int, entries: int) -> list[slice]:
        """Blocks of rows: one for each slot, or more if they would be large."""
        blocks = max(1, min(rows, max(self.slots, entries // _BLOCK_ENTRIES)))
        return [slice(*ends) for ends in pairwise(rows * at // blocks for at in range(blocks + 1))]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _submit(self, task: Callable[[Part], Result], part: Part) -> Any:
        return self._pool.submit(with_notices, task, part)

    def _wait(self, future: Any) -> Any:
        return future.result()


@contextmanager
def open_executor(scheduler: Any = None) -> Iterator[Executor]:
    """`scheduler` is a Dask scheduler's address, a Dask client, or None for this process."""
    if scheduler is None:
        executor = Executor()
    else:
        import_extra("distributed", "dask", "--scheduler")
        executor = resolve_name("recsys.batches.cluster:Cluster")(scheduler)
    with closing(executor):
        yield executor


def with_notices(task: Callable[[Part], Result], part: Part) -> tuple[Result, list[Notice]]:
    with collecting() as notices:
        return task(part), notices
