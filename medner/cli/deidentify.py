"""`medner deidentify`"""

from medner.cli import common
from medner.cli.batch import run_job
from medner.cli.job import JobOptions
from medner.cli.privacy import PrivacyOptions
from medner.config import NO_MODEL, configure


@common.option_groups
def deidentify(options: JobOptions, privacy: PrivacyOptions, lang: common.Lang = None) -> None:
    """Write the notes without their names, numbers, places and dates. The same command again resumes."""
    job = options.job((), privacy.chosen(options.out, notes_only=True), privacy.hide_column or ())
    run_job(configure(lang=lang, model=NO_MODEL, device="cpu"), job)
