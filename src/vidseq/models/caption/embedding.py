"""A joint space for pictures and sentences, trained by contrast. It shortlists for retrieval."""

import torch
from torch import Tensor, nn

from vidseq.models.layers import Dropout, Standardise, masked_mean

SHARPNESS = 14.0  # cosines times this are logits


class JointEmbedding(nn.Module):
    def __init__(self, features: int, vocabulary_size: int, width: int) -> None:
        super().__init__()
        self.scaler = Standardise((features,))
        self.picture = nn.Sequential(
            Dropout(0.3), nn.Linear(features, 2 * width), nn.GELU(), Dropout(0.3), nn.Linear(2 * width, width)
        )
        self.words = nn.Embedding(vocabulary_size, width)
        nn.init.normal_(self.words.weight, std=0.02)

    def embed_pictures(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(self.picture(self.scaler(vectors)).float(), dim=-1)

    def embed_sentences(self, words: Tensor) -> Tensor:
        """Words (N, T), padded with -1. Their order is left to the captioner, which re-ranks."""
        mask = words >= 0
        if self.training:
            mask = mask & (torch.rand(mask.shape, device=mask.device) > 0.1)
        return nn.functional.normalize(masked_mean(self.words(words.clamp(min=0)), mask), dim=-1)

    def loss(self, vectors: Tensor, words: Tensor) -> Tensor:
        logits = SHARPNESS * self.embed_sentences(words) @ self.embed_pictures(vectors).T
        matches = torch.arange(len(logits), device=logits.device)
        return nn.functional.cross_entropy(logits, matches) + nn.functional.cross_entropy(logits.T, matches)
