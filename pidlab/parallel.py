"""Run many independent jobs: in this process, on every core, or on a Dask cluster."""

import json
import os
import statistics
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from pidlab import __version__
from pidlab.errors import InputError, require, whole

Item = TypeVar("Item")
Result = TypeVar("Result")
Jobs = list[tuple[int, Any]]
"""Pairs of a position and the item, or the result, that belongs there."""

POOL_SECONDS = 4.0
"""Less work than this does not repay starting workers, each of which imports pidlab."""

CONNECT_SECONDS = 10
"""How long to wait for a Dask scheduler. Its workers, which may still be starting, get longer."""

_CONNECT_WAITS_FOR_WORKERS = 6
_MAX_WORKERS = 1024  # More is taken for a slip of the keyboard.

# Many batches keep every worker busy to the end, and an interruption loses only the open ones.
# Large batches spend less on messages.
_BATCHES_PER_WORKER = 50
_LARGEST_BATCH = 32

# The work that is left is judged from the latest jobs. The first also imports and compiles, so
# unless it is long it says little.
_JOBS_TIMED, _FEWEST_JOBS_TIMED = 9, 3

_HEADER = b"pidlab checkpoint "


def run_jobs(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: str | None = None,
) -> list[Result]:
    """Return `[function(item) for item in items]`, wherever the jobs ran.

    Args:
        workers: How many processes to use. By default jobs start in this one, and move to all
            cores once enough work is seen to be left.
        cluster: The address of a Dask scheduler, whose workers have pidlab installed.
        checkpoint: A file that holds finished results until all are in. The same call resumes
            from it, and any other starts afresh. Results must then be arrays or plain data.
        progress: The label of a progress bar, drawn when standard error is a terminal.

    >>> run_jobs(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    items = list(items)
    if workers is not None:
        workers = whole("workers", workers, 1, _MAX_WORKERS)
    with (
        _resumed(checkpoint, function, items) as (results, save),
        progress_bar(progress, len(items)) as advance,
    ):
        advance(len(results))
        jobs = [job for job in enumerate(items) if job[0] not in results]
        source = _remote(function, jobs, cluster) if cluster else _local(function, jobs, workers)
        with closing(source):
            for finished in source:
                save(finished)
                results.update(finished)
                advance(len(finished))
    return [results[index] for index in range(len(items))]


@contextmanager
def progress_bar(label: str | None, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. It shows only with a `label`, on a terminal."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        redirect_stdout=False,
        disable=label is None or not console.is_terminal,
    ) as bar:
        task = bar.add_task(label or "", total=total)
        yield lambda steps: bar.advance(task, steps)


def _run(function: Callable[[Any], Any], jobs: Jobs) -> Jobs:
    return [(index, function(item)) for index, item in jobs]


def _batches(jobs: Jobs, workers: int) -> list[Jobs]:
    size = min(1 + len(jobs) // (_BATCHES_PER_WORKER * workers), _LARGEST_BATCH)
    return [jobs[start : start + size] for start in range(0, len(jobs), size)]


def _local(
    function: Callable[[Any], Any], jobs: Jobs, workers: int | None
) -> Generator[Jobs, None, None]:
    """Yield finished jobs: from this process at first, and from a pool if that is worth it."""
    processes, done = min(workers or joblib.cpu_count(), len(jobs)), 0
    seconds: deque[float] = deque(maxlen=_JOBS_TIMED)
    while done < len(jobs) and (processes == 1 or workers is None):
        start = time.perf_counter()
        yield _run(function, jobs[done : done + 1])
        seconds.append(time.perf_counter() - start)
        done += 1
        if processes > 1 and _repays_a_pool(seconds, len(jobs) - done):
            break
    if done < len(jobs):
        pool = joblib.Parallel(processes, return_as="generator_unordered")
        batches = _batches(jobs[done:], processes)
        yield from pool(joblib.delayed(_run)(function, batch) for batch in batches)


def _repays_a_pool(seconds: Sequence[float], jobs_left: int) -> bool:
    """Whether enough work is left, judging by the `seconds` that the latest jobs took."""
    reliable = len(seconds) >= _FEWEST_JOBS_TIMED or min(seconds) > POOL_SECONDS
    return jobs_left > 1 and reliable and statistics.median(seconds) * jobs_left > POOL_SECONDS


def _remote(
    function: Callable[[Any], Any], jobs: Jobs, address: str
) -> Generator[Jobs, None, None]:
    """Yield finished jobs from the Dask cluster whose scheduler is at `address`."""
    # Not through joblib's Dask backend: that scatters arguments, which die with their worker.
    dask = require("distributed", "cluster")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_WAITS_FOR_WORKERS * CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask cluster at {address} has no workers.") from None
        batches = _batches(jobs, max(sum(client.nthreads().values()), 1))
        # Bound to the function, items are hidden from Dask, which would look in them for tasks.
        futures = dask.as_completed(
            [client.submit(partial(_run, function, batch), pure=False) for batch in batches],
            loop=client.loop,
        )
        for future in futures:
            yield future.result()


@contextmanager
def _resumed(
    checkpoint: str | os.PathLike[str] | None, function: Any, items: list[Any]
) -> Iterator[tuple[dict[int, Any], Callable[[Jobs], object]]]:
    """Yield the results that an interrupted run left, and a function that saves more.

    The file is a line that identifies the inputs, then one line of JSON for each batch.
    """
    if checkpoint is None:
        yield {}, lambda finished: None
        return
    job = joblib.wrap_non_picklable_objects(partial(_run, function))
    inputs = joblib.hash((__version__, job, items))
    header, path = _HEADER + f"{inputs}\n".encode(), Path(checkpoint)
    try:
        file = path.open("a+b", buffering=0)
    except OSError as error:
        raise InputError(f"Cannot write the checkpoint {path}: {error.strerror}.") from None
    with file:
        file.seek(0)
        if not _HEADER.startswith(file.read(len(_HEADER))):
            raise InputError(f"{path} exists and is not a pidlab checkpoint. Choose another name.")
        lines = path.read_bytes().splitlines(keepends=True)
        results, intact_bytes = {}, len(header)
        if lines[:1] != [header]:
            file.truncate(0)
            file.write(header)
            lines = []
        for line in lines[1:]:
            try:
                # Without its newline the line was cut short, and this slice is not valid JSON.
                results.update(json.loads(line[:-1], object_hook=_decoded))
            except (ValueError, TypeError, KeyError):
                break
            intact_bytes += len(line)
        file.truncate(intact_bytes)
        yield results, lambda finished: file.write(json.dumps(_encoded(finished)).encode() + b"\n")
    path.unlink(missing_ok=True)


def _encoded(value: Any) -> Any:
    """`value` in a form that JSON brings back exactly, with its types."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        shape = value.shape if isinstance(value, np.ndarray) else None
        return {"bytes": value.tobytes().hex(), "dtype": value.dtype.str, "shape": shape}
    if type(value) is list:
        return [_encoded(part) for part in value]
    if type(value) is tuple:
        return {"tuple": _encoded(list(value))}
    if type(value) is dict:
        return {"dict": [_encoded(list(pair)) for pair in value.items()]}
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"A checkpoint holds arrays and plain data, not {type(value).__name__}.")


def _decoded(form: dict[str, Any]) -> Any:
    """The inverse of `_encoded`, for each object that JSON reads."""
    if "tuple" in form:
        return tuple(form["tuple"])
    if "dict" in form:
        return dict(form["dict"])
    values = np.frombuffer(bytearray.fromhex(form["bytes"]), form["dtype"])
    return values[0] if form["shape"] is None else values.reshape(form["shape"])
