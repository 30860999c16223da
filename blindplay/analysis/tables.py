"""Tables of plain text, and their forms for a paper or a README. Whatever a cell holds stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

LATEX = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a row's \\, these two would be read as its options
    "*": "{*}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "\n": " ",
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def latex(self) -> str:
        """A `tabular` environment, which needs no package."""
        head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in [self.header, *self.rows])
        begin = r"\begin{tabular}{" + "l" * len(self.header) + "}"
        return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])

    def markdown(self) -> str:
        """A table in GitHub's Markdown."""
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join("| " + " | ".join(map(markdown_text, row)) + " |" for row in rows)


def latex(parts: Sequence[str | Table]) -> str:
    """Paragraphs and tables, one after another."""
    return "\n\n".join(part.latex() if isinstance(part, Table) else latex_text(part) for part in parts)


def markdown(parts: Sequence[str | Table]) -> str:
    return "\n\n".join(part.markdown() if isinstance(part, Table) else markdown_text(part) for part in parts)


def _printable(content: object) -> str:
    return "".join(char if char.isprintable() or char == "\n" else " " for char in str(content))


def latex_text(content: object) -> str:
    escaped = _printable(content).translate(str.maketrans(LATEX))
    escaped = re.sub(r"(?<![^ }])-(?=\d)|(?<=A )-(?= B)", "$-$", escaped)  # a hyphen is too short for a minus sign
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # doubled, they would merge into a dash or a quotation mark


def markdown_text(content: object) -> str:
    # Brackets are harmless unless a link's address follows, and every interval has them.
    return re.sub(r"[\\`*_<>|&~$]|(?<=\])[(\[]", r"\\\g<0>", _printable(content)).replace("\n", "<br>")
