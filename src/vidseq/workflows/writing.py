"""A caption or description run, loaded and with its examples ready."""

from collections.abc import Sequence
from dataclasses import dataclass

from vidseq.datasets.item import Item
from vidseq.decoding.search import SearchSettings
from vidseq.errors import reading
from vidseq.features.devices import Placement, place
from vidseq.machine import Compute
from vidseq.training.examples import Example
from vidseq.training.run import Run
from vidseq.training.settings import build, check_names
from vidseq.training.writer import Writer, WriterPlan
from vidseq.workflows.examples import examples_for, sources_for
from vidseq.workflows.results import Failure
from vidseq.workflows.workspace import Reading, Workspace


@dataclass
class Writing:
    writer: Writer
    examples: list[Example]
    failed: list[Failure]
    placement: Placement

    def search_settings(self, given: Reading) -> SearchSettings:
        """The run's own, with the user's changes."""
        check_names(given or {}, SearchSettings)
        return build(SearchSettings, given or {}, self.writer.plan.settings.model_dump())

    def captions(self, given: Reading = None) -> list[str]:
        return self.writer.write(self.examples, self.search_settings(given), self.placement)


def load_writer(run: Run, placement: Placement) -> Writer:
    run.require_trusted()
    with reading(run.folder / "run.json"):
        writer = Writer.untrained(WriterPlan.model_validate(run.record.plan))
    run.load_weights(writer, placement.device)
    return writer


def start_writing(
    run: Run, workspace: Workspace, items: Sequence[Item], folder_rate: float, compute: Compute
) -> Writing:
    examples = examples_for(run, workspace, sources_for(run, workspace, items, folder_rate, compute), compute)
    placement = place(compute)
    writer = load_writer(run, placement)
    return Writing(writer, writer.prepared(examples.found), examples.failed, placement)
