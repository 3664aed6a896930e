"""Text through a pretrained transformer, which needs the `text` extra."""

import threading

import numpy as np
import torch

from vidseq.errors import extra
from vidseq.features.devices import place
from vidseq.features.job import Job
from vidseq.features.options import DEPTHS
from vidseq.features.weights import verified_folder
from vidseq.machine import Compute
from vidseq.store.spec import Weights


class LanguageEncoder:
    def __init__(self, weights: Weights, compute: Compute) -> None:
        with extra("text", "--text-encoder"):
            from transformers import AutoModel, AutoTokenizer
        folder = verified_folder(weights)
        self._device = place(compute).device
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModel.from_pretrained(folder, use_safetensors=True).to(self._device).eval()
        self._lock = threading.Lock()  # neither the tokenizer nor the capture of layers is safe to share

    @torch.inference_mode()
    def __call__(self, job: Job) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each spec, one row: the mean of its layer over the tokens."""
        with self._lock:
            tokens = self._tokenizer(job.text, truncation=True, max_length=256, return_tensors="pt")
            states = self._model(**tokens.to(self._device), output_hidden_states=True).hidden_states
        layers = (states[round(DEPTHS.get(spec.layer, 1) * (len(states) - 1))] for spec in job.stored_rows)
        return [(layer.mean(1).float().cpu().numpy(), np.zeros(1)) for layer in layers]
