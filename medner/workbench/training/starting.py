"""The network that training starts from: a medner model, or any hub encoder."""

from collections import Counter
from collections.abc import Callable

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from medner.errors import MednerError
from medner.recognition.neural.bundle import Bundle, bundle_folder
from medner.recognition.neural.network import Network
from medner.recognition.neural.scheme import Scheme
from medner.recognition.neural.weights import load_network
from medner.workbench.training.recipe import Recipe
from medner.workbench.training.vocabulary import adapt_vocabulary


def starting_network(recipe: Recipe, scheme: Scheme, words: Callable[[], Counter[str]]) -> tuple[Network, Tokenizer]:
    """`words` counts the domain's words, for a hub encoder's new vocabulary."""
    if folder := bundle_folder(recipe.base, recipe.lang):
        bundle = Bundle.open(folder)
        network, tokenizer = load_network(bundle).with_scheme(scheme), bundle.tokenizer()
    else:
        try:
            encoder = AutoModel.from_pretrained(recipe.base, attn_implementation="eager", dtype=torch.float32)
            original = AutoTokenizer.from_pretrained(recipe.base)
        except (OSError, ValueError):
            raise MednerError(f"{recipe.base} is neither a medner model nor an encoder that the hub can give") from None
        tokenizer = adapt_vocabulary(encoder, original, words(), recipe.whole_words)
        network = Network(encoder, scheme)
    if recipe.keep_layers:
        _keep_layers(network.spotter.encoder, recipe.keep_layers)
    return network, tokenizer


def _keep_layers(encoder: PreTrainedModel, kept: list[int]) -> None:
    count = encoder.config.num_hidden_layers
    name, layers = next(
        (n, m) for n, m in encoder.named_modules() if isinstance(m, torch.nn.ModuleList) and len(m) == count
    )
    encoder.set_submodule(name, torch.nn.ModuleList(layers[number] for number in kept))
    encoder.config.num_hidden_layers = len(kept)
