"""An item's pictures, for a card of the report."""

from contextlib import suppress

from vidseq.datasets.item import Item
from vidseq.errors import UnreadableError
from vidseq.report.content import Card
from vidseq.report.footage import find_footage
from vidseq.training.run import Request

_SIDE = 240


def card_for(item: Item, request: Request, frames: int, with_flow: bool = False) -> Card:
    """With up to `frames` pictures. Sound, numbers and a file that no longer decodes have none."""
    card, settings = Card(item.id), request.features.flow
    if footage := find_footage(item, request.data.frame_rate):
        with suppress(UnreadableError):
            choices = footage.sample(frames, settings.step)
            card.frames = [choice.frame.rgb(_SIDE) for choice in choices]
            if with_flow and len(choices) > 1:
                from vidseq.report.wheel import flow_colours  # Numba and OpenCV load only for flow

                card.flow = [flow_colours(choice.pair, settings) for choice in choices]
    return card
