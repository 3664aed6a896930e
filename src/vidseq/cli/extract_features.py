from typing import Any

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line


@shared.with_groups(reading=shared.reading_group, features=shared.features_group, compute=shared.compute_group)
def extract_features(
    data: shared.Data = None,
    features: Any = None,
    reading: Any = None,
    shard: shared.Shard = "0/1",
    scheduler: shared.Scheduler = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Put a backbone's features of videos, frame folders or images in the store.

    Example: vidseq extract-features ucf101/ --input rgb+flow --every 4
    """
    from vidseq.workflows.extract_features import extract_features

    result = extract_features(
        data, reading=reading, features=features, shard=shard, scheduler=scheduler, compute=compute, workdir=workdir
    )
    finish(
        result,
        as_json,
        lambda r: line(
            f"{r.done:,} done ({r.frames:,} frames), {r.skipped:,} skipped, {len(r.failed):,} failed: {r.path}"
        ),
    )
