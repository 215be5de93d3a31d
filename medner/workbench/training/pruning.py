"""Narrow a BERT-like encoder, and refit what is left so that each layer still gives nearly what it gave.

Each half of a layer ends in a projection that adds its inner units to the state. Units go in the order in which
least squares can best make up for them, as in Optimal Brain Surgeon (Hassibi and Stork, 1993).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from medner.errors import MednerError
from medner.recognition.neural.network import Spotter

_ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
_RIDGE = 1e-3  # of the units' mean energy, pulling towards the old weights
_UNITS_AT_ONCE = 16


@dataclass(frozen=True)
class _Half:
    """Attention or feed-forward. Its inner units come in groups: a head's channels, or single units."""

    inner: Callable[[Tensor], Tensor]
    entries: list[nn.Linear]
    output: Any  # the projection, `dense`, and its `LayerNorm`
    group: int

    def summed(self, state: Tensor) -> Tensor:
        added: Tensor = self.output.dense(self.inner(state))
        return state + added


def _halves(layer: Any) -> tuple[_Half, _Half]:
    heads = layer.attention.self
    attention = _Half(
        lambda state: heads(state[None])[0][0],
        [heads.query, heads.key, heads.value],
        layer.attention.output,
        heads.attention_head_size,
    )
    return attention, _Half(layer.intermediate, [layer.intermediate.dense], layer.output, 1)


@torch.no_grad()
def prune(spotter: Spotter, heads: int | None, units: int | None, batches: Iterable[Sequence[Tensor]]) -> None:
    """Keep so many heads and feed-forward units in each layer. `batches` are `Spotter`'s arguments on typical text."""
    encoder: Any = spotter.eval().encoder
    if encoder.config.model_type not in _ARCHITECTURES:
        raise MednerError(f"heads and feed_forward need an encoder of one of these kinds: {', '.join(_ARCHITECTURES)}")
    states = wanted_states = list(_embedded(spotter, batches))
    for layer in encoder.encoder.layer:
        for half, whole, size in zip(_halves(layer), _halves(deepcopy(layer)), (heads, units), strict=True):
            # Aiming at the whole encoder's sums lets each half make up for the errors of those before it.
            sums = [whole.summed(state) for state in wanted_states]
            if size:
                _narrow(half, size, states, sums)
            wanted_states = list(map(whole.output.LayerNorm, sums))
            states = [half.output.LayerNorm(half.summed(state)) for state in states]


def _embedded(spotter: Spotter, batches: Iterable[Sequence[Tensor]]) -> Iterator[Tensor]:
    """Each window's input to the first layer, without padding."""
    encoder: Any = spotter.encoder
    for batch in batches:
        pieces, marks, *_, mask = (tensor.to(encoder.device) for tensor in batch)
        rows = encoder.embeddings(inputs_embeds=spotter.embed(pieces, marks))
        yield from (row[real] for row, real in zip(rows, mask, strict=True))


def _narrow(half: _Half, groups: int, states: list[Tensor], sums: list[Tensor]) -> None:
    projection = half.output.dense
    inner = torch.cat([half.inner(state) for state in states])
    wanted = torch.cat(sums) - torch.cat(states)
    mean = inner.mean(0)
    inner -= mean
    gram = (inner.T @ inner).double()
    ridge = _RIDGE * gram.diagonal().mean()
    inverse = torch.linalg.inv(gram + ridge * torch.eye(len(gram), device=gram.device))
    weights = inverse @ (inner.T @ wanted + ridge * projection.weight.T).double()
    kept, weights = _eliminate(weights, inverse, half.group, groups)

    projection.weight = nn.Parameter(weights.T.float().contiguous())
    projection.bias = nn.Parameter(wanted.mean(0) - projection.weight @ mean[kept])
    for entry in half.entries:
        entry.weight, entry.bias = nn.Parameter(entry.weight[kept]), nn.Parameter(entry.bias[kept])


def _eliminate(weights: Tensor, inverse: Tensor, group: int, groups: int) -> tuple[Tensor, Tensor]:
    """The units that stay, and their refitted weights. `inverse` is that of the units' Gram matrix."""
    kept = torch.arange(len(weights), device=weights.device)
    while (count := len(kept) // group) > groups:
        blocks = inverse.view(count, group, count, group).diagonal(0, 0, 2).permute(2, 0, 1)
        rows = weights.view(count, group, -1)
        harm = (rows * torch.linalg.solve(blocks, rows)).sum((1, 2))
        going = torch.zeros_like(harm, dtype=torch.bool)
        going[harm.argsort()[: min(count - groups, max(1, _UNITS_AT_ONCE // group))]] = True
        going = going.repeat_interleave(group)
        shares = torch.linalg.solve(inverse[going][:, going], inverse[going][:, ~going]).T
        weights = weights[~going] - shares @ weights[going]
        inverse = inverse[~going][:, ~going] - shares @ inverse[going][:, ~going]
        kept = kept[~going]
    return kept, weights
