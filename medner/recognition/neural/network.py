"""The network: one `transformers` encoder, a span head, and a head for attributes and relations."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from medner.recognition.neural.features import NEARNESS, WIDEST, mark_names, pair_mark_names
from medner.recognition.neural.scheme import Scheme

_SPAN_SIZE = 160
_ENTITY_SIZE = 256
_PAIR_SIZE = 128
_HEADS = 8
_SHUT = -5.0  # the logit, about 0.007, under which a token is taken to start or to end no entity


def grouped_log_softmax(logits: Tensor, groups: Iterable[int]) -> tuple[Tensor, Tensor]:
    """Log-probabilities of each class, and of "none of them" in each group, whose logit is 0."""
    parts = [functional.pad(part, (1, 0)).log_softmax(-1) for part in logits.split(list(groups), -1)]
    return torch.cat([part[:, 1:] for part in parts], -1), torch.cat([part[:, :1] for part in parts], -1)


def _probabilities(logits: Tensor, groups: Iterable[list[str]]) -> Tensor:
    """The same softmax as `grouped_log_softmax`, as one product: padding and slicing are slow in ONNX Runtime."""
    group = torch.tensor([number for number, names in enumerate(groups) for _ in names] or [0])
    odds = logits.clamp(max=60).exp()
    with torch.autocast(logits.device.type, enabled=False):  # the odds of a sure answer overflow half precision
        return odds / (1 + odds @ (group[:, None] == group).to(odds))


def _running_sums(rows: Tensor) -> Tensor:
    # CUDA adds up an outer axis one row at a time.
    return rows.T.contiguous().cumsum(1).T if rows.is_cuda else rows.cumsum(0)


def _table(rows: int, size: int, spread: float = 0.0) -> nn.Embedding:
    table = nn.Embedding(rows, size)
    nn.init.normal_(table.weight, std=spread)
    return table


def _output(inputs: int, classes: int, prior: float) -> nn.Linear:
    # A scheme may have no attributes or no relations; ONNX has no empty weights.
    layer = nn.Linear(inputs, max(classes, 1))
    nn.init.constant_(layer.bias, prior)
    return layer


class Spotter(nn.Module):
    """Reads a window and scores its candidate spans."""

    def __init__(self, encoder: PreTrainedModel, scheme: Scheme) -> None:
        super().__init__()
        size = encoder.config.hidden_size
        self.encoder = encoder
        encoder.pooler = None  # type: ignore[assignment]
        self.marks = _table(
            len(mark_names(scheme.hints)), encoder.get_input_embeddings().get_parameter("weight").shape[1]
        )
        self.gates = _output(size, 2, 0.0)  # whether an entity starts at a token, and whether one ends there
        nn.init.zeros_(self.gates.weight)
        self.sides = nn.Linear(size, 3 * _SPAN_SIZE)
        self.widths = _table(WIDEST, _SPAN_SIZE, 0.1)
        self.labels = _output(_SPAN_SIZE, len(scheme.labels), -7.0)
        self.hints = _table(len(scheme.hints) + 1, len(scheme.labels))

    def embed(self, pieces: Tensor, marks: Tensor) -> Tensor:
        embedded: Tensor = self.encoder.get_input_embeddings()(pieces)
        for column in marks.unbind(-1):  # one at a time, since all together overflow the CPU's cache
            embedded = embedded + self.marks(column)
        return embedded

    def encode(self, pieces: Tensor, marks: Tensor, mask: Tensor | None) -> Tensor:
        """The state of each piece, with the rows laid end to end."""
        hidden: Tensor = self.encoder(inputs_embeds=self.embed(pieces, marks), attention_mask=mask).last_hidden_state
        return hidden.flatten(0, 1)

    def forward(
        self,
        pieces: Tensor,
        marks: Tensor,
        edges: Tensor,
        spans: Tensor,
        span_marks: Tensor,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Span logits and token states. In a padded batch, `edges` index the pieces of all rows laid end to end."""
        states = self.read(pieces, marks, edges, mask)
        return self.score(states, spans, span_marks), states

    def read(self, pieces: Tensor, marks: Tensor, edges: Tensor, mask: Tensor | None) -> Tensor:
        hidden = self.encode(pieces, marks, mask)
        return (hidden.index_select(0, edges[0]) + hidden.index_select(0, edges[1])).float()

    def plausible(self, states: Tensor, spans: Tensor) -> Tensor:
        """The numbers of the spans that an entity could both start and end: about one in four."""
        gates: Tensor = self.gates(states)
        starts, ends = (gates > _SHUT).unbind(1)
        return (starts[spans[0]] & ends[spans[1]]).nonzero()[:, 0]

    def score(self, states: Tensor, spans: Tensor, span_marks: Tensor) -> Tensor:
        opens, closes, inside = self.sides(states).float().split(_SPAN_SIZE, -1)
        # A difference of running sums pools a span's inside at no cost a span.
        inside = inside * 0.1
        passed = _running_sums(inside)
        joined = (opens + inside - passed).index_select(0, spans[0]) + (closes + passed).index_select(0, spans[1])
        logits: Tensor = self.labels(torch.relu(joined + self.widths(spans[1] - spans[0]))).float()
        for channel in span_marks.unbind(1):
            logits = logits + self.hints(channel)
        return logits


class _EntityLayer(nn.Module):
    """Attention among a window's entities, biased by how they lie to each other."""

    def __init__(self) -> None:
        super().__init__()
        self.before_attention, self.before_mixing = nn.LayerNorm(_ENTITY_SIZE), nn.LayerNorm(_ENTITY_SIZE)
        self.attend, self.merge = nn.Linear(_ENTITY_SIZE, 3 * _ENTITY_SIZE), nn.Linear(_ENTITY_SIZE, _ENTITY_SIZE)
        self.bias = _table(NEARNESS, _HEADS, 0.3)
        self.mix = nn.Sequential(
            nn.Linear(_ENTITY_SIZE, 2 * _ENTITY_SIZE), nn.ReLU(), nn.Linear(2 * _ENTITY_SIZE, _ENTITY_SIZE)
        )
        self.dropout = nn.Dropout(0.1)

    def forward(self, entities: Tensor, nearness: Tensor) -> Tensor:
        size = _ENTITY_SIZE // _HEADS
        projected = self.attend(self.before_attention(entities)).reshape(-1, nearness.shape[-1], 3, _HEADS, size)
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind(0)
        scores = query @ key.transpose(2, 3) * size**-0.5 + 4 * self.bias(nearness).permute(0, 3, 1, 2)
        attended = scores.masked_fill(nearness[:, None] == 0, -1e4).softmax(-1) @ value
        entities = entities + self.dropout(self.merge(attended.transpose(1, 2).reshape(-1, _ENTITY_SIZE)))
        mixed: Tensor = entities + self.dropout(self.mix(self.before_mixing(entities)))
        return mixed


class RelationHead(nn.Module):
    """Gives the entities that were found their attributes and relations."""

    def __init__(self, size: int, scheme: Scheme) -> None:
        super().__init__()
        self.describe = nn.Linear(2 * size, _ENTITY_SIZE)
        self.labels = _table(len(scheme.labels), _ENTITY_SIZE, 0.5)
        self.layers = nn.ModuleList([_EntityLayer(), _EntityLayer()])
        self.norm = nn.LayerNorm(_ENTITY_SIZE)
        self.dropout = nn.Dropout(0.1)
        self.attributes = _output(_ENTITY_SIZE, len(scheme.values), -4.0)
        self.roles = nn.Linear(_ENTITY_SIZE, 4 * _PAIR_SIZE)
        self.between = nn.Linear(size, _PAIR_SIZE)
        self.marks = _table(len(pair_mark_names(scheme.labels)), _PAIR_SIZE, 0.1)
        self.combine = nn.Linear(2 * _PAIR_SIZE, _PAIR_SIZE)
        self.relations = _output(_PAIR_SIZE, len(scheme.relations), -5.0)

    def forward(
        self,
        states: Tensor,
        mentions: Tensor,
        nearness: Tensor,
        pairs: Tensor,
        pair_marks: Tensor,
        seats: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Attribute logits for each entity and relation logits for each pair.

        `nearness` has a square for each window. In a padded batch, `seats` are the entities' rows in those squares.
        """
        ends = torch.cat([states.index_select(0, mentions[0]), states.index_select(0, mentions[1])], -1)
        entities = self.describe(self.dropout(ends)) + self.labels(mentions[2])
        if seats is not None:
            entities = entities.new_zeros(nearness.shape[:2].numel(), _ENTITY_SIZE).index_copy(0, seats, entities)
        for layer in self.layers:
            entities = layer(entities, nearness)
        entities = self.norm(entities if seats is None else entities.index_select(0, seats))
        head, tail, head_factor, tail_factor = self.roles(entities).split(_PAIR_SIZE, -1)
        passed = _running_sums(self.between(states).float())
        distance = (pairs[3] - pairs[2] + 1).unsqueeze(-1)
        between = (passed.index_select(0, pairs[3]) - passed.index_select(0, pairs[2])) / distance
        added = (
            head.index_select(0, pairs[0]) + tail.index_select(0, pairs[1]) + between + self.marks(pair_marks).sum(1)
        )
        multiplied = head_factor.index_select(0, pairs[0]) * tail_factor.index_select(0, pairs[1])
        combined = torch.relu(self.combine(torch.cat([torch.relu(added), multiplied], -1)))
        return self.attributes(entities).float(), self.relations(combined).float()


def _named_axes(scheme: Scheme) -> dict[str, list[Sequence[object]]]:
    """The modules whose size depends on the scheme, with what their rows (and columns) stand for."""
    return {
        "spotter.marks": [mark_names(scheme.hints)],
        "spotter.labels": [scheme.labels],
        "spotter.hints": [["", *scheme.hints], scheme.labels],
        "relation_head.labels": [scheme.labels],
        "relation_head.attributes": [scheme.values],
        "relation_head.marks": [pair_mark_names(scheme.labels)],
        "relation_head.relations": [scheme.relations],
    }


class Network(nn.Module):
    def __init__(self, encoder: PreTrainedModel, scheme: Scheme) -> None:
        super().__init__()
        self.scheme = scheme
        self.spotter = Spotter(encoder, scheme)
        self.relation_head = RelationHead(encoder.config.hidden_size, scheme)

    def with_scheme(self, scheme: Scheme) -> "Network":
        """A network for another scheme, on the same encoder, that keeps what was learned about all that the two
        share."""
        network = Network(self.spotter.encoder, scheme)
        old, new = _named_axes(self.scheme), _named_axes(scheme)
        with torch.no_grad():
            for name, parameter in network.named_parameters():
                module = name.rpartition(".")[0]
                source, target = self.get_parameter(name), parameter
                if module not in new:
                    target.copy_(source)
                    continue
                places = []
                for before, after in zip(old[module], new[module], strict=True):
                    number = {item: place for place, item in enumerate(before)}
                    shared = [(number[item], place) for place, item in enumerate(after) if item in number]
                    places.append(torch.tensor(shared, dtype=torch.long).reshape(-1, 2).T)
                origin, destination = (
                    torch.meshgrid([axis[side] for axis in places], indexing="ij") for side in (0, 1)
                )
                target[destination] = source[origin]
        return network

    def spot(
        self,
        pieces: Tensor,
        marks: Tensor,
        edges: Tensor,
        spans: Tensor,
        span_marks: Tensor,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """`Spotter`, with probabilities for logits. Only plausible spans are scored, and the others get 0."""
        states = self.spotter.read(pieces, marks, edges, mask)
        kept = self.spotter.plausible(states, spans)
        logits = self.spotter.score(states, spans.index_select(1, kept), span_marks.index_select(0, kept))
        found = _probabilities(logits, self.scheme.layers.values())
        return found.new_zeros(spans.shape[1], found.shape[1]).index_put((kept,), found), states

    def link(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """`RelationHead`, with probabilities for logits."""
        attributes, relations = self.relation_head(*inputs)
        return (
            _probabilities(attributes, self.scheme.attributes.values()),
            _probabilities(relations, [self.scheme.relations]),
        )
