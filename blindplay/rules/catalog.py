"""Finds a rule from its name, its file or its class."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from os import PathLike
from typing import Any

from blindplay import rules
from blindplay.protocols.definition import Plan, define
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.rule import Rule
from blindplay.protocols.specs import parse_spec

RuleLike = str | PathLike[str] | type[Rule] | Rule | Plan


@cache
def named_rules() -> dict[str, type[Rule]]:
    """Every Rule in this package that has a `name`."""
    modules = [importlib.import_module(f"{rules.__name__}.{m.name}") for m in pkgutil.iter_modules(rules.__path__)]
    classes = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    return {cls.name: cls for cls in classes if issubclass(cls, Rule) and "name" in vars(cls)}


def load_rule(rule: RuleLike, options: Mapping[str, Any] | None = None) -> Plan:
    """`rule` is `name:key=value`, `file.py:Class:key=value`, a Rule class, or one called with its parameters."""
    options = dict(options or {})
    if isinstance(rule, Plan):
        return Plan(rule.definition, dict(rule.options) | options) if options else rule
    if isinstance(rule, Rule):
        return Plan(define(type(rule)), vars(rule) | options)
    if isinstance(rule, type) and issubclass(rule, Rule):
        return Plan(define(rule), options)
    if spec := split_file_spec(rule):
        return Plan(define(load_class(spec.file, spec.name, Rule)), spec.options | options)
    if not isinstance(rule, str):
        raise InputError(f"a rule is a name, a .py file or a subclass of Rule, not {rule!r}")
    name, given = parse_spec(rule)
    if name not in named_rules():
        raise unknown("rule", name, named_rules())
    return Plan(define(named_rules()[name]), given | options)
