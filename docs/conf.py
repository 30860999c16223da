"""Sphinx's settings for `scripts/site`.

The pages are plain Markdown, so that they also read well in the repository. What only the site needs is added here.
"""

import inspect
import pydoc
import re

import blindplay

project = html_title = "blindplay"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md"]
exclude_patterns = [".*", "out"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_static_path, html_css_files = ["site"], ["site.css"]
html_show_copyright = html_copy_source = False
smartquotes = False  # it would turn the two hyphens of an option into a dash
myst_heading_anchors = 4
highlight_language = "none"

default_role = "literal"  # docstrings quote names as Markdown does
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # aliases such as GameLike would be spelt out over many lines
autodoc_inherit_docstrings = False
# Only the engine uses these.
autodoc_default_options = {"exclude-members": "clear, count_all, expect, of, recount, rounding, validate"}
toc_object_entries_show_parents = "hide"


def navigation(readme: str) -> str:
    """The side bar, from the README's table of pages. So a page that the table lacks fails the build."""
    trees = ""
    for kind, title, page in re.findall(r"^\|([^|]*)\| \[(.*?)\]\((\S+)\.md\) \|", readme, re.MULTILINE):
        if kind.strip():
            trees += f"```\n\n```{{toctree}}\n:hidden:\n:caption: {kind.strip()}\n\n"
        trees += f"{title} <{page}>\n"
    return trees.removeprefix("```") + "```\n"


def entry(name: str) -> str:
    found = getattr(blindplay, name) if "." not in name else pydoc.locate(f"blindplay.{name}")
    if inspect.isclass(found):
        return f".. autoclass:: blindplay.{name}" + ("" if built_in(found) else "\n   :members:")
    return f".. autofunction:: blindplay.{name}"


def built_in(cls: type) -> bool:
    """Whether it only fills in an interface, whose own entry has the methods."""
    return issubclass(cls, (blindplay.Game, blindplay.Channel, blindplay.Watcher)) and cls.__base__ is not object


def entries(names: re.Match) -> str:
    return "```{eval-rst}\n" + "\n\n".join(map(entry, re.findall(r"`(.*?)`", names[0]))) + "\n```\n"


def adapt(app, page: str, source: list[str]) -> None:
    text = re.sub(r'^```(\w+) title="(.*?)"', r"```{code-block} \1\n:caption: \2\n", source[0], flags=re.MULTILINE)
    if page == root_doc:
        text += navigation(text)
    if page == "docs/api":  # a paragraph of nothing but names stands for their docstrings
        text = re.sub(r"(?<=\n\n)(?:`[\w.]+`,\s)*`[\w.]+`\n(?=\n|\Z)", entries, text)
    source[0] = text


def setup(app) -> None:
    app.connect("source-read", adapt)
