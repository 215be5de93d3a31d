"""English, without a model. The sentences and notes are model-labelled."""

from pathlib import Path

import pytest

from medner.examples import ExampleRunner
from medner.grammar.files import load_rules

LINES = (Path(__file__).parent / "english_sentences.txt").read_text(encoding="utf-8").splitlines()[1:]


@pytest.fixture(scope="module")
def judge():
    book = load_rules("en")
    runner = ExampleRunner(book)
    return lambda markup: runner(book.cues[0], markup)


@pytest.mark.parametrize("line", LINES)
def test_meaning(judge, line):
    assert judge(line.replace("\\n", "\n").replace("\\t", "\t").replace("\\f", "\f")) == []
