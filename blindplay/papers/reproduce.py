"""Runs both papers' experiments, and judges their claims."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blindplay.coordinator.watcher import Watcher
from blindplay.papers import additive_theory, additive_trials, dispersion_theory, dispersion_trials, output
from blindplay.papers.claims import Claim
from blindplay.papers.experiments import experiments
from blindplay.papers.fields import chosen_fields, field_names, field_study, judge_fields
from blindplay.papers.results import Results
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.specs import flag
from blindplay.studies.damage import DamageError
from blindplay.studies.load import Study
from blindplay.studies.manifest import read_manifest
from blindplay.studies.schema import MANIFEST
from blindplay.studies.sweep import sweep


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` found."""

    claims: dict[str, Claim]  #: by key, in the papers' order
    study: Study  #: the trials
    quick: bool

    @property
    def page(self) -> Path:
        """The HTML page."""
        return self.study.folder / output.PAGE

    @property
    def summary(self) -> str:
        return output.summary(list(self.claims.values()))

    def to_dict(self) -> dict[str, Any]:
        """What `claims.json` holds."""
        return output.document(list(self.claims.values()), self.quick)

    def __repr__(self) -> str:
        return f"<reproduction in {self.study.folder}: {self.summary}>"


def reproduce(
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    fields: bool | str | Sequence[str] = False,
    workers: int | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
) -> Reproduction:
    """Play both papers' experiments, judge their claims, and write the verdicts, Figure 2 and an HTML page.

    Args:
        out: The folder to write. It is an ordinary study, so the same call resumes.
        quick: Play fewer trials and smaller games, which leaves some claims undecided.
        fields: Check the published figures of neighbouring fields instead: True for all, or their names.
        workers: How many cores to use (all).
        address: The Ray cluster to join.
        watch: A `Watcher`, such as `StudyLive()`.
    """
    quick, chosen = flag("quick", quick), chosen_fields(fields)
    _check_folder(out, bool(chosen))
    cells = field_study(chosen, quick) if chosen else experiments(quick)
    study = sweep(cells, out, workers=workers, address=address, watch=watch)
    claims = judge_fields(chosen, Results.of(study)) if chosen else judge(Results.of(study))
    try:
        output.write(study, claims, quick, bool(chosen))
    except OSError as error:
        cause = error.strerror or error
        raise BlindplayError(f"cannot write to {study.folder}: {cause}. The trials are safe; run it again") from None
    return Reproduction({claim.key: claim for claim in claims}, study, quick)


def judge(results: Results) -> list[Claim]:
    return [
        *dispersion_theory.CHECKS.judge_all(),
        *dispersion_trials.CHECKS.judge_all(results),
        *additive_theory.CHECKS.judge_all(),
        *additive_trials.CHECKS.judge_all(results),
    ]


def _check_folder(out: str | os.PathLike[str], fields: bool) -> None:
    """`sweep` would take another study's folder for a changed study, and replace its tables."""
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be a folder, not {out!r}")
    folder = Path(out).expanduser()
    if os.path.exists(folder / MANIFEST):
        try:
            names = {cell["columns"].get("name") for cell in read_manifest(folder)["cells"]}
        except DamageError:  # `sweep` repairs it, and deletes no trial
            return
        families = {str(name).partition("-")[0] for name in names}
        if names and not (families <= {*field_names()} if fields else {"figure-2", "urn"} <= names):
            raise InputError(f"{folder} holds another study; choose a new or empty folder")
