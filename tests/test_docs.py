"""Runs the examples in the manual.

A block with `title="name"` is saved under that name. `python` and `pycon` blocks are run. In a `console` block each
command must succeed and, if output is shown, print exactly that, apart from timings. `sh` blocks are not run.
"""

import doctest
import inspect
import re
import runpy
import shlex
from pathlib import Path

import pytest

import blindplay
from blindplay.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def words(output):
    return re.sub(r"[\d.e-]+ s of play", "", output).split()


def follow(text, capsys):
    scope = {"__name__": "__main__"}
    for language, title, code in BLOCK.findall(text):
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(code, scope)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(code, scope, "page", None, 0)
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples, clear_globs=False).failed
            scope = examples.globs
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                capsys.readouterr()
                assert main(shlex.split(line, comments=True)[1:]) == 0, line
                assert not shown or words(capsys.readouterr().out) == words(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_work_and_the_links_lead_somewhere(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    text = page.read_text(encoding="utf-8")
    follow(text, capsys)
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", text)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "block", ["console\n$ blindplay list urn\nwrong", "console\n$ blindplay lst", "pycon\n>>> 1\n2"]
)
def test_a_wrong_example_is_caught(block, capsys):
    with pytest.raises(AssertionError):
        follow(f"```{block}\n```", capsys)


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/reference.py"


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in blindplay.__all__ if f"`{name}`" not in text] == []


def unnamed_parameters(function):
    text = function.__doc__ or ""
    return [name for name in inspect.signature(function).parameters if not re.search(rf"`{name}`|  {name}: ", text)]


def test_public_functions_name_their_parameters():
    public = {name: getattr(blindplay, name) for name in blindplay.__all__}
    lacking = {name: unnamed_parameters(one) for name, one in public.items() if inspect.isfunction(one)}
    assert "run" in lacking and {name: names for name, names in lacking.items() if names} == {}
    assert unnamed_parameters(lambda game: None) == ["game"]
