"""The optimisation loop, with a checkpoint to stop at and resume from."""

import os
import random
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from medner.neural.batches import link_batch, span_batch, token_offsets
from medner.neural.network import Network, grouped_log_softmax
from medner.training.examples import Example, ExampleMaker, Passage
from medner.training.recipe import Recipe

_WARM_UP = 0.04
_CHECKPOINT_SECONDS = 180


class _SlicedDropout(nn.Module):
    """Dropout that slices one mask drawn in advance: on a CPU, drawing masks takes a third of a step."""

    def __init__(self, mask: Tensor) -> None:
        super().__init__()
        self._mask = mask

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return inputs
        start = int(torch.randint(len(self._mask) - inputs.numel(), ()))
        return inputs * self._mask[start : start + inputs.numel()].view(inputs.shape)


def _cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor, groups: Iterable[int]) -> Tensor:
    sizes = list(groups)
    if not sum(sizes):
        return logits.sum() * 0
    classes, none = grouped_log_softmax(logits, sizes)
    losses = []
    for group, (scores, wanted) in enumerate(zip(classes.split(sizes, 1), targets.split(sizes, 1), strict=True)):
        total = wanted.sum(1)
        losses.append((scores * wanted).sum(1) / total.clamp(min=1) + none[:, group] * (1 - total).clamp(min=0))
    return -(torch.stack(losses, 1) * weights).sum()


def losses(network: Network, examples: Sequence[Example], device: torch.device) -> Tensor:
    """The summed losses of spans, attributes and relations."""

    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.vstack([getattr(example, name) for example in examples])).to(device)

    inputs = [example.spans for example in examples]
    links = link_batch([example.links for example in examples], token_offsets(inputs))
    half = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device.type, torch.bfloat16, enabled=half):
        labels, states = network.spotter(*(tensor.to(device) for tensor in span_batch(inputs)))
    attributes, relations = network.linker(states, *(tensor.to(device) for tensor in links))
    scheme = network.scheme
    return torch.stack(
        [
            _cross_entropy(labels, joined("labels"), joined("label_weights"), map(len, scheme.layers.values())),
            _cross_entropy(
                attributes, joined("attributes"), joined("attribute_weights"), map(len, scheme.attributes.values())
            ),
            _cross_entropy(relations, joined("relations"), joined("relation_weights"), [len(scheme.relations)]),
        ]
    )


def _prepare(network: Network, recipe: Recipe) -> torch.optim.AdamW:
    encoder = network.spotter.encoder
    mask = ((torch.rand(1 << 23) >= recipe.dropout) / (1 - recipe.dropout)).to(encoder.device, torch.bfloat16)
    for parent_name, parent in list(encoder.named_modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Dropout):
                child.p = 0.0
                if not hasattr(parent, "query") and "attention" not in parent_name.rpartition(".")[2]:
                    setattr(parent, name, _SlicedDropout(mask))
    pretrained = set(encoder.parameters())
    groups = [
        {"params": list(encoder.parameters()), "peak": recipe.learning_rate},
        {"params": [p for p in network.parameters() if p not in pretrained], "peak": recipe.head_learning_rate},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)


def optimise(
    network: Network,
    recipe: Recipe,
    batches: list[list[Passage]],
    make: ExampleMaker,
    checkpoint: Path,
    minutes: float | None,
    report: Callable[[str], None],
) -> None:
    """Train through the batches. With `minutes`, the schedule ends then if the batches have not run out."""
    optimiser = _prepare(network, recipe)
    device = network.spotter.encoder.device
    step, spent = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True, map_location=device)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        step, spent = saved["step"], saved["seconds"]
        report(f"Resuming at step {step} of {len(batches)}.")

    def save() -> None:
        partial = checkpoint.with_suffix(".partial")
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step, "seconds": spent}
        torch.save(state, partial)
        os.replace(partial, checkpoint)

    network.train()
    saved_at, recent = spent, []
    try:
        while (progress := max(step / len(batches), spent / 60 / minutes if minutes else 0)) < 1:
            started = time.monotonic()
            # Seeding each step makes a resumed run equal to an unbroken one.
            chance = random.Random(f"{recipe.seed} {step}")
            torch.manual_seed(chance.getrandbits(32))
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min((progress + 1 / len(batches)) / _WARM_UP, 1.02 - progress, 1)
            loss = losses(network, [make(passage, chance) for passage in batches[step]], device) / recipe.batch_tokens
            (loss @ torch.tensor([1.0, 1.0, 0.6], device=device)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            step += 1
            spent += time.monotonic() - started
            recent.append(loss.tolist())
            if len(recent) == 50:
                spans, attributes, relations = np.mean(recent, axis=0)
                report(
                    f"{progress:4.0%}  step {step}/{len(batches)}  {spent / 60:.1f} min  "
                    f"loss: spans {spans:.3f}, attributes {attributes:.3f}, relations {relations:.3f}"
                )
                recent = []
            if spent - saved_at > _CHECKPOINT_SECONDS:
                save()
                saved_at = spent
    except KeyboardInterrupt:
        save()
        raise
    save()
    network.eval()
