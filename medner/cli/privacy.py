"""The options that say how to de-identify, for `medner deidentify` and `medner batch`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from medner.batch.privacy import Privacy
from medner.cli import common
from medner.errors import MednerError
from medner.privacy.policy import read_policy
from medner.privacy.secret import make_key, read_secret
from medner.resources import home_folder


def _option(name: str, meaning: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=meaning, metavar=metavar, rich_help_panel="De-identification")


Deidentify = Annotated[bool, _option("--deidentify", "Make every output from the de-identified notes.")]
Surrogates = Annotated[bool, _option("--surrogates", "Plausible names, numbers and shifted dates, not masks.")]
PolicyFile = Annotated[Path | None, _option("--policy", "A TOML file: which kinds to keep, mask or replace.")]
KeyFile = Annotated[Path | None, _option("--key-file", "The secret key. Default: one that medner makes and keeps.")]
Links = Annotated[Path | None, _option("--links", "Write which pseudonym is which input to this CSV, outside --out.")]
Hidden = Annotated[list[str] | None, _option("--hide-column", "A column of names or numbers to hide.", "NAME")]


@dataclass(frozen=True)
class PrivacyOptions:
    surrogates: Surrogates = False
    policy: PolicyFile = None
    key_file: KeyFile = None
    links: Links = None
    hide_column: Hidden = None

    def chosen(self, out: Path, notes_only: bool) -> Privacy:
        policy, path = read_policy(self.policy, self.surrogates), self.key_file or home_folder() / "deidentify.key"
        if path.resolve().is_relative_to(out.resolve()):
            raise MednerError(f"the key would be shared with {out}; keep it elsewhere, and name it with --key-file")
        if self.links and self.links.resolve() == path.resolve():
            raise MednerError("the --links file would replace the key; put it elsewhere")
        if not self.key_file and not path.exists():
            make_key(path)
            common.say(f"Made a secret key in {path}. Keep it, and keep it private: the pseudonyms come from it.")
        return Privacy(policy, read_secret(path), self.links, notes_only)
