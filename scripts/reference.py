#!/usr/bin/env python
"""Writes docs/rules.md from the code."""

from pathlib import Path

from blindplay.analysis.catalog import catalog
from blindplay.protocols.rule import KNOWLEDGE

PAGE = Path(__file__).parent.parent / "docs/rules.md"


def names(items) -> str:
    return ", ".join(f"`{item}`" for item in items)


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [heads, ["---"] * len(heads), *rows])


def page() -> str:
    rules, channels = catalog()["rules"], catalog()["channels"]
    parts = [
        "# Rules, channels, metrics and knowledge",
        "`scripts/reference.py` writes this page from the code. `blindplay list NAME` shows the same.",
        table(
            ["Rule", "Sees", "Knows"], [[f"[{n}](#{n})", names(r["sees"]), names(r["knows"])] for n, r in rules.items()]
        ),
        "## Channels",
        table(
            ["Channel", "After a round, an agent learns", "Gives", "Needs"],
            [
                [f"`{n}`", c["summary"], names(c["gives"]), names(filter(None, [c["derived_from"]]))]
                for n, c in channels.items()
            ],
        ),
        "The last three are worked out for the agent from the channel that they need.",
        "## Metrics",
        "Ask for one with `--metric NAME`.",
        table(
            ["Metric", "It measures", "One number for each"],
            [
                [f"`{n}`", m["summary"], "trial" if m["entries"] == "one" else m["entries"]]
                for n, m in catalog()["metrics"].items()
            ],
        ),
        "## Knowledge",
        "Every agent knows how many actions it has.",
        table(["Name", "The agent also knows"], [[f"`{name}`", text] for name, text in KNOWLEDGE.items()]),
        "## Rules",
    ]
    for name, rule in rules.items():
        parts += [f"### {name}", f"{rule['summary']} {rule['details']}".strip().replace("*", r"\*")]
        if parameters := [key if value is None else f"{key}={value}" for key, value in rule["parameters"].items()]:
            parts.append(f"Parameters: {names(parameters)}.")
        if rule["source"]:
            parts.append(f"Source: {rule['source']}.")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
