"""What training minimises: errors against the annotators where they spoke, and against a teacher elsewhere."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from medner.recognition.neural.network import Network, grouped_log_softmax
from medner.recognition.neural.torch_engine import place
from medner.workbench.training.examples import Batch, Lesson

_RELATIONS_WEIGHT = 0.6
_STATES_WEIGHT = 1.5
_GATES_WEIGHT = 0.3


def half_precision(device: torch.device) -> torch.autocast:
    fast = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)


class Guide:
    """A teacher's probabilities, in the order of its student's outputs."""

    def __init__(self, teacher: Network, student: Network, device: str) -> None:
        self._network = place(teacher, device).eval().requires_grad_(False)
        self.size = teacher.spotter.encoder.config.hidden_size
        self._labels = _columns(teacher.scheme.labels, student.scheme.labels).to(device)
        self._relations = _columns(teacher.scheme.relations, student.scheme.relations).to(device)
        self.knows = self._labels > 0

    def __call__(self, lesson: Lesson, pairs: int) -> tuple[Tensor, Tensor, Tensor]:
        """Span labels, relations, and token states with each dimension standardised."""
        with half_precision(self._labels.device):
            labels, states = self._network.spot(*lesson.spans)
        relations = states.new_zeros(pairs, len(self._relations))
        if len(lesson.pairs):
            _, found = self._network.link(states, *lesson.links)
            relations[lesson.pairs] = functional.pad(found, (1, 0))[:, self._relations]
        return functional.pad(labels, (1, 0))[:, self._labels], relations, _standardised(states)


def _standardised(states: Tensor) -> Tensor:
    return (states - states.mean(0)) / (states.std(0, correction=0) + 1e-3)


def _columns(teachers: Sequence[str], students: Sequence[str]) -> Tensor:
    """Numbered from 1; 0 for what the teacher lacks."""
    return torch.tensor([teachers.index(name) + 1 if name in teachers else 0 for name in students], dtype=torch.long)


class Objective(nn.Module):
    def __init__(self, network: Network, guide: Guide | None, imitate_states: bool) -> None:
        super().__init__()
        self.network, self._guide = network, guide
        size = network.spotter.encoder.config.hidden_size
        # A token's whole state tells a student far more than the few labels around it.
        self.project = nn.Linear(size, guide.size) if guide and imitate_states else None
        if self.project:
            nn.init.eye_(self.project.weight)  # a student cut from its teacher starts with the same dimensions

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Summed losses, by name."""
        scheme, answers = self.network.scheme, batch.answers
        with half_precision(batch.spans[0].device):
            logits, states = self.network.spotter(*batch.spans)
        layers = [len(labels) for labels in scheme.layers.values()]
        labels = torch.zeros_like(logits).index_put_(tuple(answers["labels"].T), logits.new_ones(()))
        known = answers["labels_known"].repeat_interleave(answers["candidates"], 0, output_size=len(logits))
        known[:, : layers[0]] &= ~answers["unmarked"][:, None]
        relations, relation_weights = answers["relations"], answers["relations_known"].any(1, keepdim=True)
        losses = {}
        if self._guide and batch.lesson:
            taught_labels, taught_relations, taught_states = self._guide(batch.lesson, len(relations))
            answered = [
                (layer.sum(1, keepdim=True) > 0).expand_as(layer) for layer in (labels * known).split(layers, 1)
            ]
            labels, known = labels.where(known | torch.cat(answered, 1), taught_labels), known | self._guide.knows
            relations = relations.where(answers["relations_known"], taught_relations)
            relation_weights = torch.ones_like(relation_weights)
            if self.project:
                errors = self.project(_standardised(states)) - taught_states
                losses["states"] = _STATES_WEIGHT * errors.square().mean(1).sum()
        weights = torch.stack([layer.all(1) for layer in known.split(layers, 1)], 1)
        losses["spans"] = _cross_entropy(logits, labels, weights, layers)
        losses["gates"] = self._gate_loss(states, batch.spans[3], logits, labels)
        if scheme.linked:
            attributes, links = self.network.relation_head(states, *batch.links)
            if groups := [len(values) for values in scheme.attributes.values()]:
                losses["attributes"] = _cross_entropy(
                    attributes, answers["attributes"], answers["attribute_weights"], groups
                )
            if scheme.relations:
                losses["relations"] = _RELATIONS_WEIGHT * _cross_entropy(
                    links, relations, relation_weights, [len(scheme.relations)]
                )
        return losses

    def _gate_loss(self, states: Tensor, spans: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        """The gates follow the answers and the span head, and teach the encoder a little of where entities lie."""
        likeliest = torch.maximum(logits.detach().amax(1).sigmoid(), labels.amax(1))
        wanted = states.new_zeros(len(states), 2).scatter_reduce(0, spans.T, likeliest[:, None].expand(-1, 2), "amax")
        gates = self.network.spotter.gates(states)
        return _GATES_WEIGHT * functional.binary_cross_entropy_with_logits(gates, wanted, reduction="sum")


def _cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor, groups: Iterable[int]) -> Tensor:
    sizes = list(groups)
    classes, none = grouped_log_softmax(logits, sizes)
    losses = []
    for group, (scores, wanted) in enumerate(zip(classes.split(sizes, 1), targets.split(sizes, 1), strict=True)):
        total = wanted.sum(1)
        losses.append((scores * wanted).sum(1) / total.clamp(min=1) + none[:, group] * (1 - total).clamp(min=0))
    return -(torch.stack(losses, 1) * weights).sum()
