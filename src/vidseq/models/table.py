"""Every model's name, and where it is defined. A model is imported when it is asked for."""

from importlib import import_module
from typing import Any, Literal

from vidseq.errors import VidseqError

Task = Literal["action", "caption", "describe"]

MODELS: dict[Task, dict[str, str]] = {
    "action": {
        "temporal": "action.temporal:Temporal",
        "lrcn": "action.lrcn:Lrcn",
        "single-frame": "action.baselines:SingleFrame",
        "mean-pool": "action.baselines:MeanPool",
        "conv-pool": "action.pooling:ConvPool",
        "late-pool": "action.pooling:LatePool",
        "slow-pool": "action.pooling:SlowPool",
        "local-pool": "action.pooling:LocalPool",
        "time-conv": "action.pooling:TimeConv",
        "deep-lstm": "action.deep_lstm:DeepLstm",
        "conv-lstm": "action.conv_lstm:ConvLstm",
        "conv-gru": "action.conv_gru:ConvGru",
        "visual-attention": "action.visual_attention:VisualAttention",
        "multi-lstm": "action.multi_lstm:MultiLstm",
    },
    "caption": {"lrcn": "caption.lrcn:Lrcn", "attend": "caption.attend:Attend"},
    "describe": {
        "crf-prob": "describe.decoders:CrfProb",
        "crf-max": "describe.decoders:CrfMax",
        "crf-seq2seq": "describe.decoders:CrfSeq2Seq",
        "seq2seq": "describe.seq2seq:Seq2Seq",
    },
}


def model_class(task: Task, name: str) -> Any:
    """A model from the table, or the user's own as `package.module:Class`."""
    if name not in MODELS[task] and ":" not in name:
        raise VidseqError(f"There is no {task} model {name!r}. Choose from {', '.join(MODELS[task])}.")
    module, _, attribute = (f"vidseq.models.{MODELS[task][name]}" if name in MODELS[task] else name).partition(":")
    try:
        found = getattr(import_module(module), attribute)
    except (ModuleNotFoundError, AttributeError) as error:
        raise VidseqError(f"Cannot load the model {name}: {error}. Install it, or add it to PYTHONPATH.") from error
    if not isinstance(found, type) or not issubclass(found, import_module("vidseq.models.base").Model):
        raise VidseqError(f"{name} is not a vidseq model. Subclass Head or Captioner.")
    return found
