"""One HTML file that needs nothing else. All text is escaped here, so callers pass plain text."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from blindplay.analysis.tables import Table

CSS = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white; max-width: 68rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h1 { margin-bottom: .3rem } h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
a { color: #0072b2 } nav a { margin-right: 1rem; display: inline-block }
.warning { background: #fff3e0; border-left: 4px solid #d55e00; padding: .5rem .8rem }
figure { display: inline-block; vertical-align: top; width: 33rem; max-width: 100%; margin: .7rem .5rem .7rem 0 }
img { width: 100% } figcaption { font-size: .85rem; color: #555 }
.table { overflow: auto; max-height: 40rem; margin: 1rem 0 }
table { border-collapse: collapse; font-size: .87rem; font-variant-numeric: tabular-nums }
th { position: sticky; top: 0; background: #f2f2f2; text-align: left }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #e6e6e6; vertical-align: top } td.short { white-space: nowrap }
@media print { .table { max-height: none } nav { display: none } }
"""


@dataclass(frozen=True)
class Picture:
    png: Path  # with a PDF of the same name, in the page's folder
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Table | Picture]


def render(title: str, lead: str, warnings: Sequence[str], sections: Sequence[Section]) -> str:
    sections = [section for section in sections if section.parts]
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>{CSS}</style>\n<h1>{escape(title)}</h1>\n<p>{escape(lead)}</p>",
        *(f'<p class="warning">{escape(warning)}</p>' for warning in warnings),
        "<nav>",
        *(f'<a href="#part-{at}">{escape(section.title)}</a>' for at, section in enumerate(sections)),
        "</nav>",
    ]
    for at, section in enumerate(sections):
        lines += [f'<h2 id="part-{at}">{escape(section.title)}</h2>', *map(_part, section.parts)]
    return "\n".join([*lines, "</html>\n"])


def _part(part: str | Table | Picture) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Picture):
        data, caption = base64.b64encode(part.png.read_bytes()).decode(), escape(part.caption)
        links = " ".join(f'<a href="{quote(part.png.stem)}.{kind}">{kind.upper()}</a>' for kind in ("png", "pdf"))
        image = f'<img alt="{caption}" src="data:image/png;base64,{data}">'
        return f"<figure>{image}<figcaption>{caption} {links}</figcaption></figure>"
    head = "".join(f"<th>{escape(name)}</th>" for name in part.header)
    body = "\n".join("<tr>" + "".join(_cell(str(value)) for value in row) + "</tr>" for row in part.rows)
    return f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table></div>'


def _cell(text: str) -> str:
    return ('<td class="short">' if len(text) <= 32 else "<td>") + escape(text) + "</td>"
