"""From items to the examples that a network reads, for training and for using a run alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError
from vidseq.features.raw import RawPictures
from vidseq.machine import Compute
from vidseq.models.front import Input, raw_label
from vidseq.store.spec import FeatureSpec
from vidseq.training.examples import Example, Track
from vidseq.training.run import Run
from vidseq.workflows.gather import gather
from vidseq.workflows.results import Failure
from vidseq.workflows.sources import Sources, find_sources
from vidseq.workflows.workspace import Workspace


@dataclass
class Examples:
    found: list[Example]
    failed: list[Failure]

    def split(self, name: str) -> list[Example]:
        return [example for example in self.found if example.item.split == name]

    def inputs(self, specs: Sequence[FeatureSpec]) -> list[Input]:
        """Each spec with the shape of its steps, which must be the same for all items."""
        inputs = []
        for spec in specs:
            shapes = {e.tracks[spec.label].shape[1:]: e.item.id for e in self.found if spec.label in e.tracks}
            if not any(spec.label in example.tracks for example in self.split("train")):
                cause = f" {self.failed[0].id}: {self.failed[0].reason}." if self.failed else ""
                raise VidseqError(f"No training item has a readable {spec.input}.{cause}")
            if len(shapes) > 1:
                sizes = " but ".join(f"{name} has {shape}" for shape, name in list(shapes.items())[:2])
                raise VidseqError(
                    f"The steps of {spec.input} differ in shape: {sizes}. Give every file the same columns."
                )
            inputs.append(Input(spec=spec, shape=next(iter(shapes))))
        return inputs


def load_examples(
    workspace: Workspace, sources: Sources, specs: Sequence[FeatureSpec], compute: Compute, raw: bool
) -> Examples:
    """With `raw`, each backbone input also comes as pictures."""
    features = gather(workspace, sources, specs, compute)
    found = []
    for item in features.items:
        tracks: dict[str, Track] = dict(features.of[item.id])
        for spec in specs if raw else ():
            if spec.encoder == "backbone" and spec.label in tracks:
                times = tracks[spec.label].times
                source = sources.of[item.id][spec.input]
                source = (
                    source.readable_part()
                    if sources.keep_partial and not workspace.store.shelf(spec).has(source.fingerprint)
                    else source
                )
                tracks[raw_label(spec.input)] = RawPictures(
                    source, spec.retimed(source.rate, sources.rate), times, workspace.flow_index
                )
        found.append(Example(item, tracks))
    return Examples(found, features.failed)


def sources_for(run: Run, workspace: Workspace, items: Sequence[Item], folder_rate: float, compute: Compute) -> Sources:
    """The items' sources, to be seen as the run saw its training data."""
    sources = find_sources(workspace, items, run.record.specs, folder_rate, compute)
    sources.rate, sources.keep_partial = run.record.rate, run.record.request.features.keep_partial
    sources.check_intervals()
    return sources


def examples_for(run: Run, workspace: Workspace, sources: Sources, compute: Compute) -> Examples:
    examples = load_examples(workspace, sources, run.record.specs, compute, raw=bool(run.record.request.finetune))
    for example in list(examples.found):
        for label, shape in run.record.shapes.items():
            if label in example.tracks and (found := example.tracks[label].shape[1:]) != shape:
                examples.failed.append(
                    Failure(id=example.item.id, reason=f"its {label} has steps of {found}, and the run reads {shape}")
                )
                examples.found.remove(example)
                break
    return examples
