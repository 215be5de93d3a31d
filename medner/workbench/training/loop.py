"""The optimisation loop, with a checkpoint to stop at and resume from."""

import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only
from torch.utils.data import DataLoader, Dataset

from medner.workbench.training.recipe import Recipe
from medner.workbench.training.schedule import Schedule, ScheduledWindow

_WARM_UP = 0.05
_CHECKPOINT_SECONDS = 180
_REPORT_SECONDS = 20
_CHECKS = 4  # of the dev scores: one after each such share of the run but the last
_MOST_WORKERS = 12
_SAMPLE_TOKENS = 8_000  # enough to show the ranges that int8 must cover


@dataclass(frozen=True)
class Steps(Dataset[Any]):
    """Each step's batch. Seeding each step makes a resumed run equal to an unbroken one."""

    schedule: Schedule
    make: Callable[[Sequence[ScheduledWindow], random.Random], Any]
    seed: int

    def __getitem__(self, step: int) -> Any:
        return self.make(self.schedule[step], random.Random(f"{self.seed} {step}"))

    def sample(self, tokens: int = _SAMPLE_TOKENS) -> Iterator[Any]:
        """The first batches, up to about so many tokens."""
        return (self[step] for step in range(min(len(self.schedule), 1 + tokens // self.schedule.batch_tokens)))


class _SlicedDropout(nn.Module):
    """Dropout that slices one mask drawn in advance: on a CPU, drawing masks takes a third of a step."""

    def __init__(self, mask: Tensor) -> None:
        super().__init__()
        self._mask = mask

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return inputs
        if inputs.numel() >= len(self._mask):
            self._mask = self._mask.repeat(inputs.numel() // len(self._mask) + 1)
        start = int(torch.randint(len(self._mask) - inputs.numel(), ()))
        return inputs * self._mask[start : start + inputs.numel()].view(inputs.shape)


def set_dropout(encoder: nn.Module, share: float, device: str) -> None:
    """Drop states, but not attention weights."""
    mask = ((torch.rand(1 << 23) >= share) / (1 - share)).to(torch.bfloat16)
    for parent_name, parent in list(encoder.named_modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Dropout):
                child.p = 0.0
                if share and not hasattr(parent, "query") and "attention" not in parent_name.rpartition(".")[2]:
                    setattr(parent, name, _SlicedDropout(mask) if device == "cpu" else nn.Dropout(share))


def optimise(
    objective: nn.Module,
    settled: Sequence[nn.Module],
    recipe: Recipe,
    steps: Steps,
    checkpoint: Path,
    seconds: float | None,
    report: Callable[[str], None],
    check: Callable[[], str] | None = None,
) -> None:
    """Minimise the losses that `objective` names. With `seconds`, the schedule ends then at the latest.

    `settled` parts know most of their job already, and get the lower learning rate.
    """
    pretrained = [parameter for module in settled for parameter in module.parameters()]
    device, total = pretrained[0].device, len(steps.schedule)
    if device.type == "cuda":
        torch.backends.cuda.matmul.fp32_precision = "tf32"
    groups = [
        {"params": pretrained, "peak": recipe.learning_rate},
        {"params": _others(objective, pretrained), "peak": recipe.head_learning_rate},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    parameters = list(objective.parameters())
    step, spent = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True, map_location=device)
        objective.load_state_dict(saved["objective"])
        optimiser.load_state_dict(saved["optimiser"])
        step, spent = saved["step"], saved["seconds"]
        report(f"Resuming at step {step} of {total}.")

    def progress() -> float:
        return max(step / total, spent / seconds if seconds else 0)

    def save() -> None:
        partial = checkpoint.with_suffix(".partial")
        state = {"objective": objective.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save({**state, "step": step, "seconds": spent}, partial)
        os.replace(partial, checkpoint)

    # A GPU outruns one core's making of batches; a CPU has no core to spare.
    workers = min((os.cpu_count() or 1) - 1, _MOST_WORKERS) if device.type == "cuda" else 0
    loader = DataLoader(steps, None, sampler=range(step, total), num_workers=workers, pin_memory=bool(workers))
    objective.train()
    saved_at, reported_at, checked, recent = spent, spent, int(progress() * _CHECKS), []
    started = time.monotonic() - spent
    try:
        for batch in loader if progress() < 1 else ():
            torch.manual_seed(random.Random(f"{recipe.seed} {step}").getrandbits(32))
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min((progress() + 1 / total) / _WARM_UP, 1.01 - progress(), 1)
            named = objective(tree_map_only(Tensor, lambda tensor: tensor.to(device, non_blocking=True), batch))
            losses = torch.stack(list(named.values())) / recipe.batch_tokens
            losses.sum().backward()
            nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            recent.append(losses.detach())
            step, spent = step + 1, time.monotonic() - started
            if spent - reported_at > _REPORT_SECONDS or progress() >= 1:
                means = zip(named, torch.stack(recent).mean(0).tolist(), strict=True)
                said = ", ".join(f"{name} {mean:.3f}" for name, mean in means)
                report(f"{min(progress(), 1):4.0%}  step {step}  {spent / 60:.1f} min  loss: {said}")
                reported_at, recent = spent, []
            if progress() >= 1:
                break
            if check and int(progress() * _CHECKS) > checked:
                report(check())
                objective.train()
                checked = int(progress() * _CHECKS)
            if spent - saved_at > _CHECKPOINT_SECONDS:
                save()
                saved_at = spent
    except KeyboardInterrupt:
        save()
        raise
    save()
    objective.zero_grad()
    objective.eval()


def _others(module: nn.Module, parameters: Sequence[nn.Parameter]) -> list[nn.Parameter]:
    known = set(parameters)
    return [parameter for parameter in module.parameters() if parameter not in known]
