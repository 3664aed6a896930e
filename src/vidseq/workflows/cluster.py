"""`--scheduler`: extraction on a Dask cluster whose machines share the data and the work directory."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from vidseq import progress
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError, extra
from vidseq.machine import Compute
from vidseq.workflows.results import Extracted
from vidseq.workflows.sharding import parse_shard

R = TypeVar("R", bound=Extracted)

_PIECES_A_WORKER = 4  # enough to even out the load, since each piece loads the backbone anew
_one_at_a_time = threading.Lock()  # a piece already uses all of its worker's threads


def on_cluster(
    address: str,
    workflow: Callable[..., R],
    data: DataOptions,
    items: int,
    shard: str,
    compute: Compute,
    **options: Any,
) -> R:
    """Run `workflow` on finer shards. Dask gives a dead worker's shard to another, which goes on where it stopped."""
    with extra("cluster", "--scheduler"):
        from distributed import Client, KilledWorker, as_completed
    index, count = parse_shard(shard)
    options |= {"data": data.path, "reading": data.model_dump(exclude={"path"})}
    try:
        with Client(address) as client:
            pieces = max(1, min(items // count, _PIECES_A_WORKER * max(1, len(client.nthreads()))))
            shards = [f"{index + count * k}/{count * pieces}" for k in range(pieces)]
            futures = [client.submit(_piece, workflow, part, compute, options, pure=False) for part in shards]
            with progress.track(f"On {address}", pieces, "shards") as advance:
                for future in as_completed(futures):
                    future.result()
                    advance(1)
            results: list[R] = client.gather(futures)
    except KilledWorker as error:
        raise VidseqError(
            f"Workers of {address} keep dying on one shard. See their logs, and give them more memory."
        ) from error
    totals = {
        name: sum(getattr(result, name) for result in results) for name, value in results[0] if isinstance(value, int)
    }
    return results[0].model_copy(update={**totals, "failed": [item for result in results for item in result.failed]})


def _piece(workflow: Callable[..., R], shard: str, compute: Compute, options: dict[str, Any]) -> R:
    from distributed import get_worker

    with _one_at_a_time:
        threads = compute.workers or get_worker().state.nthreads
        return workflow(shard=shard, compute=compute.model_copy(update={"workers": threads}), **options)
