"""Refreshes docs/papers.md from a full reproduction: python -m blindplay.papers.docs DIR docs/papers.md"""

import argparse
import json
from pathlib import Path

from blindplay.papers import output
from blindplay.papers.experiments import experiments
from blindplay.papers.reproduce import judge
from blindplay.papers.results import Results
from blindplay.protocols.errors import InputError
from blindplay.studies.load import load

BEGIN, END = "<!-- claims: generated -->", "<!-- end of claims -->"


def refresh(folder: Path, page: Path) -> None:
    """Replace the text between the page's two markers, and the figure in `img/` beside it."""
    head, _, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    if END not in rest:
        raise InputError(f"{page} lacks the markers {BEGIN} and {END}")
    study = load(folder)
    if study.status != "finished" or study.manifest["study"] != json.loads(json.dumps(experiments())):
        raise InputError(f"{folder} holds no finished full reproduction; run `blindplay reproduce --out {folder}`")
    claims = judge(Results.of(study))
    lines = [f"{output.summary(claims)} {output.READING}"]
    for paper, table in output.tables(claims).items():
        lines += ["", f"### {paper}", "", table.markdown()]
    figure = page.parent / "img" / output.FIGURE
    figure.parent.mkdir(exist_ok=True)
    output.draw_figure(study, figure)
    figure.with_suffix(".pdf").unlink()
    page.write_text("\n".join([head + BEGIN, *lines, "", END + rest.partition(END)[2]]), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("page", type=Path)
    try:
        refresh(**vars(parser.parse_args()))
    except (InputError, OSError) as error:
        parser.error(str(error))
