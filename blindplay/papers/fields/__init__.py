"""The published figures of neighbouring fields.

Each file here is one field. It has `cells(quick)`, which gives the blocks of a study, and `CHECKS`, whose claims take
the `Results`. A block's name starts with its field's, as in "bandits-thesis".
"""

import importlib
import pkgutil
from collections.abc import Sequence
from types import ModuleType

from blindplay.papers.claims import Claim
from blindplay.papers.experiments import SEED, Block
from blindplay.papers.results import Results
from blindplay.protocols.specs import flag, is_listed, one_of


def field_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def chosen_fields(fields: bool | str | Sequence[str]) -> list[str]:
    """True stands for all the fields, and False for none."""
    if not (isinstance(fields, str) or is_listed(fields)):
        return field_names() if flag("fields", fields) else []
    names = fields.split(",") if isinstance(fields, str) else fields
    return sorted({one_of("field", str(name).strip(), field_names()) for name in names})  # type: ignore[union-attr]


def field_study(names: Sequence[str], quick: bool = False) -> Block:
    """The study, for `sweep`. The audit compiles two more kernels for each rule, so a quick study has none."""
    return {"seed": SEED, "audit": not quick, "cells": [one for name in names for one in _field(name).cells(quick)]}


def judge_fields(names: Sequence[str], results: Results) -> list[Claim]:
    return [claim for name in names for claim in _field(name).CHECKS.judge_all(results)]


def _field(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")
