"""Shares the processor's cores: all of them for one picture, or one each for several pictures, which is faster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

BATCH = 4  # on a CPU, the decoder gains nothing from more pictures at once

_working: set[Future] = set()


def core_count() -> int:
    """OMP_NUM_THREADS, which launchers set, else the cores that a Space says it has, else those allowed."""
    stated = os.environ.get("OMP_NUM_THREADS") or os.environ.get("CPU_CORES") or ""
    return max(1, int(stated)) if stated.isdigit() else min(os.process_cpu_count() or 1, 8)


def free_cores() -> int:
    """How many threads one graph should use now."""
    return 1 if len(_working) > 1 else core_count()


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T], ahead: int = 16) -> Iterator[R]:
    """`map` on a thread for each core: lazy, in order, and with an error raised after the results before it."""
    pool, source = ThreadPoolExecutor(core_count(), "pictures"), iter(items)
    waiting: deque[Future[R]] = deque()
    try:
        while True:
            try:
                for item in islice(source, ahead - len(waiting)):
                    waiting.append(future := pool.submit(work, item))
                    _working.add(future)
                    future.add_done_callback(_working.discard)
            except Exception as error:
                waiting.append(Future())
                waiting[-1].set_exception(error)
                source = iter(())
            if not waiting:
                return
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_batches[T, R](work: Callable[[list[T]], Iterable[R]], items: Iterable[T], size: int = BATCH) -> Iterator[R]:
    """`in_parallel` for work that takes several items at once, and gives a result for each."""

    def batches() -> Iterator[list[T]]:
        batch: list[T] = []
        try:
            for item in items:
                batch.append(item)
                if len(batch) >= size:
                    yield batch
                    batch = []
        except Exception:
            yield batch
            raise
        yield batch

    for results in in_parallel(work, filter(None, batches()), 2 * core_count()):
        yield from results
