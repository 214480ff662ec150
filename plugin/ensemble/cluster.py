"""The engine's work on dask.distributed. Workers read the files; only partial results travel."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..errors import InputError
from ..feedback import Feedback

BATCHES_PER_THREAD = 4  # enough to even out the load, and to lose little with a worker


def by_members(address: str, fold: Callable, count: int, feedback: Feedback) -> Iterator[Any]:
    """The partial results of batches of members, each exactly once, as they arrive."""
    with _connect(address) as client:
        batches = min(count, BATCHES_PER_THREAD * _threads(client))
        shares = [range(count * i // batches, count * (i + 1) // batches) for i in range(batches)]
        for _, part in _completed(client, fold, shares, _never_cancelled, feedback):
            yield part


def by_windows(
    address: str, task: Callable, spans: Sequence[slice], feedback: Feedback
) -> Iterator[tuple[slice, Any]]:
    with _connect(address) as client:
        yield from _completed(client, task, spans, None, feedback)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("SCHEDULER needs Dask. Install volcprob with its [dask] extra.") from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


def _threads(client: Any) -> int:
    return max(2, sum(client.nthreads().values()))


def _never_cancelled() -> None:
    """Workers are not asked to stop: closing the client drops their tasks."""


def _run(task: Callable, item: Any, check: Callable | None) -> Any:
    return task(item, check or Feedback())


def _completed(
    client: Any, task: Callable, items: Sequence[Any], check: Callable | None, feedback: Feedback
) -> Iterator[tuple[Any, Any]]:
    """Dask reruns what a lost worker held; a result counts only when it has been fetched."""
    from distributed import KilledWorker, wait

    waiting = list(reversed(items))
    running: dict[Any, Any] = {}
    for finished in range(len(items)):
        while waiting and len(running) < 2 * _threads(client):  # bounds the results held
            item = waiting.pop()
            running[client.submit(_run, task, item, check, pure=False)] = item
        while not (done := [future for future in running if future.done()]):
            feedback.check(finished / len(items))
            try:
                wait(list(running), timeout=0.2, return_when="FIRST_COMPLETED")
            except TimeoutError:
                continue
        try:
            yield running.pop(done[0]), done[0].result()
        except KilledWorker as error:
            raise InputError(f"Workers kept dying. Give each more memory. {error}") from None
        feedback.check((finished + 1) / len(items))
