"""Working on several blocks or files at once. Arrow and NumPy release the interpreter's lock, so threads suffice."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event
from typing import Self, TypeVar

from canovix_assets.limits import THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order. Unlike `Executor.map`, it draws an item only when a thread is about to be free."""
    with ThreadPoolExecutor(THREADS) as pool:
        under_way: deque[Future[Result]] = deque()
        for item in items:
            under_way.append(pool.submit(work, item))
            if len(under_way) > THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


class BackgroundTasks:
    """Work that only waits for the disk, done in order on a thread of its own. Leaving the block waits for it."""

    def __enter__(self) -> Self:
        self._thread = ThreadPoolExecutor(1)
        self._results: list[Future[None]] = []
        return self

    def add(self, task: Callable[[], None]) -> None:
        self._results.append(self._thread.submit(task))

    def __exit__(self, *fault: object) -> None:
        self._thread.shutdown()
        for result in self._results:
            result.result()


@dataclass
class Turn:
    """A block's place in the queue for the one step that must happen in file order."""

    before: Event | None = None
    done: Event = field(default_factory=Event)

    def next(self) -> Self:
        return type(self)(self.done)

    def __enter__(self) -> None:
        if self.before:
            self.before.wait()

    def __exit__(self, *fault: object) -> None:
        self.done.set()
