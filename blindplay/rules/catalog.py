"""Finds a rule from its name, its file or its class."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from blindplay.protocols.definition import Plan, define
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.kinds import built_in
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.rule import Rule
from blindplay.protocols.specs import parse_spec

RuleLike = str | PathLike[str] | type[Rule] | Rule | Plan


def named_rules() -> dict[str, type[Rule]]:
    return built_in("rules", Rule)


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
