"""Dense retrieval over a store's terms, with any hub encoder."""

from functools import lru_cache

import torch
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from medner.errors import MednerError

MOST_TERMS = 500_000
_PIECES = 48  # far more than a term has
_BATCH = 128


class TermEncoder(torch.nn.Module):
    """Match keys as unit vectors: the mean of an encoder's last layer."""

    def __init__(self, name: str) -> None:
        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self.tokenizer, self.model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
        except (OSError, ValueError):
            raise MednerError(f"{name} is not an encoder that the hub or a folder can give") from None

    def forward(self, keys: list[str]) -> torch.Tensor:
        encoded = self.tokenizer(keys, padding=True, truncation=True, max_length=_PIECES, return_tensors="pt")
        states = self.model(**encoded.to(self.model.device)).last_hidden_state
        return torch.nn.functional.normalize((states * encoded["attention_mask"].unsqueeze(-1)).sum(1).float())


class DenseIndex:
    """Every term is encoded when the index is made, and searched exhaustively."""

    def __init__(self, encoder: str, keys: list[str], device: str) -> None:
        if len(keys) > MOST_TERMS:
            raise MednerError(f"dense retrieval takes lexicons of up to {MOST_TERMS:,} terms; this one has {len(keys):,}")
        self._encoder = TermEncoder(encoder).to(device).eval()
        self._keys = sorted(keys, key=len)
        self._places = {key: place for place, key in enumerate(self._keys)}
        with torch.inference_mode():
            self._vectors = torch.cat([self._encoder(self._keys[i : i + _BATCH]) for i in range(0, len(keys), _BATCH)])
        self._scores = lru_cache(maxsize=4)(self._score)

    def _score(self, key: str) -> torch.Tensor:
        with torch.inference_mode():
            scores: torch.Tensor = self._vectors @ self._encoder([key])[0]
        return scores

    def nearest(self, key: str, limit: int) -> list[str]:
        return [self._keys[place] for place in self._scores(key).topk(min(limit, len(self._keys))).indices.tolist()]

    def similarities(self, key: str, others: list[str]) -> list[float]:
        return self._scores(key)[[self._places[other] for other in others]].tolist()
