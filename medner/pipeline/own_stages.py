"""Load and run a user's own stages."""

import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from medner.document import Document, Reason
from medner.draft import Draft
from medner.errors import MednerError
from medner.facts.table import AnyTable


class OwnStage:
    """A function that takes the Document once its mentions are merged, and changes it in place.

    It is named `module:function` or `path/to/file.py:function`. Its attribute `labels` lists any labels that it adds,
    and `tables` any tables, so that a batch can write their headers before it has seen a row.

    >>> from medner import load
    >>> steps = [step.name for step in load(model="none", stages="builtins:print").steps]
    >>> steps[steps.index("context") - 1]
    'print'
    """

    def __init__(self, spec: str) -> None:
        module_name, _, self.name = spec.rpartition(":")
        if not module_name or not self.name:
            raise MednerError(f"a stage is named module:function, which {spec!r} is not")
        module = _imported(module_name)
        if not callable(function := getattr(module, self.name, None)):
            raise MednerError(f"the module {module_name} has no function {self.name!r}")
        self._function: Callable[[Document], object] = function
        self.labels = frozenset(getattr(function, "labels", ()))
        self.tables: list[AnyTable] = list(getattr(function, "tables", ()))
        source = Path(getattr(module, "__file__", None) or "")
        self.fingerprint = hashlib.sha256(source.read_bytes() if source.is_file() else b"").hexdigest()[:16]

    def __call__(self, draft: Draft) -> None:
        doc, why = draft.doc, Reason("stage", self.name)
        text, before = doc.text, {entity: dict(entity.attributes) for entity in doc.entities}
        self._function(doc)
        if doc.text != text:
            raise MednerError(f"the stage {self.name} changed the text, which would break every offset")
        for entity in doc.entities:
            if entity not in before:
                entity.why.setdefault("entity", why)
                draft.vouched.add(entity)
            for name, value in entity.attributes.items():
                if before.get(entity, {}).get(name) != value:
                    entity.why[name] = why
                    draft.stated.add((entity, name))
        doc.settle()


def _imported(name: str) -> ModuleType:
    """The `medner` command does not have the working folder on Python's path, so that is searched last."""
    if name.endswith(".py"):
        return _from_file(Path(name))
    if os.getcwd() not in sys.path and not importlib.util.find_spec(name.partition(".")[0]):
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise MednerError(f"the stage's module {name} cannot be imported: there is no module {error.name}") from None


def _from_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"medner_stage_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise MednerError(f"the stage's file {path} does not exist")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
