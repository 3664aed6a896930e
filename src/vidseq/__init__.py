"""From a folder of videos or images to a trained sequence model and its answers.

Each command is a function here. A name is imported when it is first used, so `import vidseq` costs nothing.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidseq.garbage import collecting_rarely

if TYPE_CHECKING:
    from vidseq.errors import VidseqError as VidseqError
    from vidseq.features.options import FeatureOptions as FeatureOptions
    from vidseq.machine import Compute as Compute
    from vidseq.store.spec import FlowSettings as FlowSettings
    from vidseq.workflows.doctor import doctor as doctor
    from vidseq.workflows.evaluate import evaluate as evaluate
    from vidseq.workflows.extract_features import extract_features as extract_features
    from vidseq.workflows.extract_flow import extract_flow as extract_flow
    from vidseq.workflows.fuse import fuse as fuse
    from vidseq.workflows.importing import import_features as import_features
    from vidseq.workflows.inspection import inspect_data as inspect_data
    from vidseq.workflows.listing import list_models as list_models
    from vidseq.workflows.predict import predict as predict
    from vidseq.workflows.preview import preview as preview
    from vidseq.workflows.report import write_report as write_report
    from vidseq.workflows.runs import list_runs as list_runs
    from vidseq.workflows.score_file import score_file as score_file
    from vidseq.workflows.search import search as search
    from vidseq.workflows.stores import export_store as export_store
    from vidseq.workflows.stores import list_store as list_store
    from vidseq.workflows.stores import prune_store as prune_store
    from vidseq.workflows.stores import verify_store as verify_store
    from vidseq.workflows.torch_data import FeatureDataset as FeatureDataset
    from vidseq.workflows.train import train_action as train_action
    from vidseq.workflows.train import train_caption as train_caption
    from vidseq.workflows.train import train_describe as train_describe

# OpenMP's long default spin makes training a hundred times slower whenever another job shares the cores.
# It is read when torch loads, so it has to be set this early.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

_MODULES = {
    "errors": ["VidseqError"],
    "features.options": ["FeatureOptions"],
    "machine": ["Compute"],
    "store.spec": ["FlowSettings"],
    "workflows.doctor": ["doctor"],
    "workflows.evaluate": ["evaluate"],
    "workflows.extract_features": ["extract_features"],
    "workflows.extract_flow": ["extract_flow"],
    "workflows.fuse": ["fuse"],
    "workflows.importing": ["import_features"],
    "workflows.inspection": ["inspect_data"],
    "workflows.listing": ["list_models"],
    "workflows.predict": ["predict"],
    "workflows.preview": ["preview"],
    "workflows.report": ["write_report"],
    "workflows.runs": ["list_runs"],
    "workflows.score_file": ["score_file"],
    "workflows.search": ["search"],
    "workflows.stores": ["export_store", "list_store", "prune_store", "verify_store"],
    "workflows.torch_data": ["FeatureDataset"],
    "workflows.train": ["train_action", "train_caption", "train_describe"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vidseq' has no attribute {name!r}")
    with collecting_rarely():
        return getattr(import_module(f"vidseq.{_HOMES[name]}"), name)
