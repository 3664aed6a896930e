"""`extract-features`."""

from vidseq.features.options import FLOW_LAYERS, FeatureOptions
from vidseq.garbage import collecting_rarely
from vidseq.machine import Compute
from vidseq.workflows.cluster import on_cluster
from vidseq.workflows.gather import gather
from vidseq.workflows.inputs import base_spec, tapped
from vidseq.workflows.results import FeaturesExtracted
from vidseq.workflows.sharding import shard_of
from vidseq.workflows.sources import find_sources
from vidseq.workflows.workspace import Place, Reading, Workspace


@collecting_rarely()
def extract_features(
    data: Place = None,
    *,
    reading: Reading = None,
    features: FeatureOptions = FeatureOptions(),
    shard: str = "0/1",
    scheduler: str | None = None,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> FeaturesExtracted:
    """Put the features of every item of `data` in the store, skipping those that are there."""
    workspace = Workspace(workdir)
    options = workspace.options(data, reading).model_copy(update={"inputs": features.inputs})
    dataset = workspace.load(options, "features")
    workspace.remember(options)
    if scheduler:
        same = {"features": features, "workdir": workspace.root}
        return on_cluster(scheduler, extract_features, options, len(dataset.items), shard, compute, **same)
    specs = []
    for name in features.inputs:
        base = base_spec(name, dataset.items, features, workspace.catalog)
        # Vectors cost next to nothing, so those that training will ask for are always kept.
        specs += tapped(base, features.layers or (FLOW_LAYERS if base.flow else ()))
        specs += tapped(base, features.layers, features.grid) if features.grid else []
    sources = find_sources(workspace, shard_of(dataset.items, shard), specs, options.frame_rate, compute)
    sources.keep_partial = features.keep_partial
    found = gather(workspace, sources, list(dict.fromkeys(specs)), compute)
    done = sum(item.id in found.computed for item in found.items)
    return FeaturesExtracted(
        done=done,
        skipped=len(found.items) - done,
        failed=found.failed,
        frames=found.frames,
        path=str(workspace.store.root),
    )
