"""The payoff matrix of two agents, as a spreadsheet saves it in CSV."""

import csv
import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from blindplay.games.arrays import check_size
from blindplay.games.normal_form import NormalForm
from blindplay.protocols.errors import InputError
from blindplay.protocols.numerals import OnlyCount, parse_numeral

Row = tuple[int, list[str]]  # its line in the file, and its cells

_THOUSANDS = re.compile(r"(?<![0-9.])[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9.])")
_LAYOUTS = 'give both payoffs in each cell, as in "3, 5", or one matrix for each agent with an empty row between'


class _Matrix(NamedTuple):
    values: list[list[Any]]
    labels: list[list[str]]  # of the rows and of the columns; empty text where there is none


def parse_csv(text: str, source: str) -> NormalForm:
    """The game in `text`. The first agent picks the row. Errors name `source` and the line."""
    games, errors = {}, []
    # A cell may hold any of these too, so only a whole matrix shows which one divides the cells.
    for delimiter in [char for char in ",;\t" if char in text] or [","]:
        try:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            errors.append((0, f"line {reader.line_num}: {error}"))
            continue
        try:
            game = _game(_rectangular(rows), delimiter)
            games[game.fingerprint] = game
        except InputError as error:
            read = sum(2 if _pair(cell) else _number(cell) is not None for _, cells in rows for cell in cells)
            errors.append((read, str(error)))
        else:
            _refuse_thousands(rows if delimiter == ";" else [], source)
    if len(games) > 1:
        raise InputError(f"{source} can be read in two ways: put each pair of payoffs in quotation marks")
    if not games:
        raise InputError(f"{source}, {max(errors, key=lambda error: error[0])[1]}")
    return games.popitem()[1]


def _refuse_thousands(rows: list[Row], source: str) -> None:
    """Spreadsheets use semicolons where a comma marks decimals, and there 1.250 is over a thousand."""
    for line, cell in ((line, cell) for line, cells in rows for cell in cells):
        if (grouped := _THOUSANDS.search(cell)) and (_pair(cell) or _number(cell)):
            raise InputError(
                f"{source}, line {line}: among semicolons, the point in {grouped[0]} may mark thousands or decimals; "
                "leave it out, or save the file with commas"
            )


def _rectangular(rows: list[Row]) -> list[Row]:
    """Rows of one length, without the columns that are empty."""
    used = sorted({at for _, cells in rows for at, cell in enumerate(cells) if cell})
    check_size("this sheet", len(rows) * len(used))
    return [(line, [cells[at] if at < len(cells) else "" for at in used]) for line, cells in rows]


def _game(rows: list[Row], delimiter: str) -> NormalForm:
    pairs = [(line, cell) for line, cells in rows for cell in cells if _pair(cell)]
    single = r"-?[0-9]{1,3},[0-9]{3}" if delimiter == "," else r"-?[0-9]+,[0-9]+"
    blocks = _blocks(rows)
    if any(not re.fullmatch(single, cell) for _, cell in pairs):
        table, labels = _matrix(rows, _pair, 'two payoffs, such as "3, 5"')
    elif len(blocks) == 2:
        first, second = (_matrix(block, _number, "a number") for block in blocks)
        table, labels = _stacked(first, second, blocks[1][-1][0])
    elif len(blocks) == 1 and _is_merged(wide := _matrix(blocks[0], _number, "a number")):
        table, labels = (
            np.reshape(wide.values, (len(wide.values), -1, 2)).tolist(),
            [wide.labels[0], wide.labels[1][::2]],
        )
    elif pairs:
        raise InputError(f"line {pairs[0][0]}: {pairs[0][1]} may be one number or two; {_LAYOUTS}")
    else:
        raise InputError(f"line {blocks[0][-1][0] if blocks else 1}: expected the payoffs of two agents; {_LAYOUTS}")
    return NormalForm(np.array(table)).set_names(labels if any(map(any, labels)) else None)


def _blocks(rows: list[Row]) -> list[list[Row]]:
    """Each run of rows that hold numbers, with the text above it. Empty rows divide them only where no text does."""
    filled = [row for row in rows if any(row[1])]
    if len(filled) < len(rows) and len(blocks := _blocks(filled)) > 1:
        return blocks
    numeric = [any(_number(cell) is not None for cell in cells) for _, cells in rows]
    ends = [
        at + 1 for at, (this, below) in enumerate(zip(numeric, [*numeric[1:], False], strict=False)) if this > below
    ]
    return [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _matrix(rows: list[Row], read: Callable[[str], Any], what: str) -> _Matrix:
    """The rectangle of cells that `read` accepts, and the labels beside and above it. Titles and notes are skipped."""
    rows = [row for row in rows if any(row[1])]
    found = [(i, j) for i, (_, cells) in enumerate(rows) for j, cell in enumerate(cells) if read(cell) is not None]
    top, bottom, left = found[0][0], found[-1][0], min(j for _, j in found)
    body = rows[top : bottom + 1] + [row for row in rows[bottom + 1 :] if any(row[1][max(left, 1) :])]
    header = rows[top - 1][1] if top and any(rows[top - 1][1][max(left, 1) :]) else []
    right = 1 + max(j for cells in [header, *(cells for _, cells in body)] for j, cell in enumerate(cells) if cell)
    for line, cells in body:
        for cell in cells[left:right]:
            if read(cell) is None:
                raise InputError(f"line {line}: expected {what}, found {repr(cell[:30]) if cell else 'an empty cell'}")
    if any(read(cell) is None and _number(cell) is not None for cell in header[left:]) and top > 1:
        above = rows[top - 2][1]  # numbers may label the columns, but not below other labels
        if all(above[left:right]) and right - left > 1:
            raise InputError(f"line {rows[top - 1][0]}: expected {what}, found {header[left]!r}")
    if read is _number and left and not header:
        raise InputError(f"line {body[0][0]}: the rows have labels, so the columns need labels that are not numbers")
    labels = [[cells[left - 1] if left else "" for _, cells in body], header[left:right] or [""] * (right - left)]
    return _Matrix([[read(cell) for cell in cells[left:right]] for _, cells in body], labels)


def _is_merged(matrix: _Matrix) -> bool:
    """Whether each label spans two columns, one for each agent's payoff."""
    columns = matrix.labels[1]
    return len(columns) % 2 == 0 and all(columns[::2]) and not any(columns[1::2])


def _stacked(first: _Matrix, second: _Matrix, line: int) -> _Matrix:
    """The second agent's matrix joins the first's, in the order of the first's labels."""
    values = np.array(second.values)
    for axis, (ours, theirs) in enumerate(zip(first.labels, second.labels, strict=True)):
        if ours != theirs:
            if sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours):
                raise InputError(f"line {line}: the two matrices must have the same rows and the same columns")
            places = {label: at for at, label in enumerate(theirs)}
            values = values.take([places[label] for label in ours], axis)
    return _Matrix(np.stack([first.values, values], -1).tolist(), first.labels)


def _number(text: str) -> float | None:
    """Where a comma could group thousands, the number is not read."""
    if isinstance(value := parse_numeral(text), OnlyCount):
        return None
    value = parse_numeral(text.replace(",", ".")) if value is None and re.fullmatch(r"-?\d+,\d+", text) else value
    return value if value is not None and abs(value) < np.inf else None


def _pair(text: str) -> tuple[float, float] | None:
    inner = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    for separator in (r"[;|]", r",\s+", r",", r"\s+"):
        if len(parts := re.split(separator, inner.strip())) == 2:
            first, second = (_number(part.strip()) for part in parts)
            if first is not None and second is not None and not re.match(r"0[0-9]", parts[1]):
                return first, second
    return None
