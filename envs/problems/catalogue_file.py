"""Finding redshift, distance modulus and its error in a table that a person saved."""

import csv
import os
import re
import warnings
from collections.abc import Iterator
from itertools import islice

from banditarium.envs.problems import datasets
from banditarium.errors import DataError

COLUMNS = "redshift, distance modulus, error"
SEPARATORS = ",;\t| "
SAMPLE_LINES = 200  # Enough for the rows to outvote any title on the separator.

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_FRACTION = re.compile(r"\d[.,]\d")
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # But not a spreadsheet's #VALUE!
_ERROR = re.compile(r"err(or)?|sig(ma)?|uncert[a-z]*|std(ev)?|^(d|e|delta)[_ ]?(?=mu|z)")
_REDSHIFT = re.compile(r"^z|redshift")
_MODULUS = re.compile(r"^mu|modul")


def read_columns(path: str | os.PathLike[str]) -> tuple[list[list[float]], list[int]]:
    """Each row's three numbers, and its line. A header allows any order, and other columns."""
    lines = datasets.read_lines(path)

    def refusal(line: int, problem: str) -> DataError:
        return DataError(f"{path}, line {line}: {problem}, got {lines[line - 1].strip()[:80]!r}")

    text = ["" if _COMMENT.match(line) else line for line in lines]
    sample = list(islice(filter(str.strip, text), SAMPLE_LINES))
    try:
        # csv.Sniffer is misled by titles and by decimal commas.
        separator = max(SEPARATORS, key=lambda s: sum(_numbers(r) for *_, r in _parse(sample, s)))
        records = [record for record in _parse(text, separator) if any(record[2])]
    except csv.Error as error:
        raise DataError(f"{path} is not a table ({error}): look for an unclosed quote") from None
    first, _, cells = next((r for r in records if _numbers(r[2]) >= 3), (len(lines) + 1, 0, []))
    header_line, names, columns = _header(lines[: first - 1], cells)
    if names and not columns:
        raise refusal(header_line, f"expected a header that names {COLUMNS}, as z,mu,mu_err does")

    rows, line_numbers = [], []
    for line, last_line, cells in records:
        if sum(len(_FRACTION.findall(part)) >= 2 for part in text[line - 1 : last_line]) > 1:
            raise refusal(line, "a quote that opens here takes in the rows below")
        is_above, content = line < (header_line or first), lines[line - 1]
        is_title = is_above and _is_title(content)
        is_units = 0 < header_line < line < first and not re.search(r"\d", content)
        if is_units or (is_title and _FRACTION.search(content)):
            message = f"{path}, line {line} is skipped. If it is no row, put # before it"
            warnings.warn(message, stacklevel=2)
        if is_title or is_units or line == header_line:
            continue
        if is_above or (names and not _fits(names, cells)):
            chosen = []
        else:
            chosen = [cells[column] for column in columns] or [cell for cell in cells if cell]
        if not len(chosen) == _numbers(chosen) == 3:
            where = "one under each name" if names else "or a header that names those columns"
            raise refusal(line, f"expected three numbers ({COLUMNS}), {where}")
        rows.append([float(cell.replace(",", ".")) for cell in chosen])
        line_numbers.append(line)
    return rows, line_numbers


def _parse(lines: list[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line, last line and cells. A space stands for any run of blanks."""
    source = (" ".join(line.split()) for line in lines) if separator == " " else lines
    reader, start = csv.reader(source, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        yield start, reader.line_num, [cell.strip() for cell in cells]
        start = reader.line_num + 1


def _numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _is_title(line: str) -> bool:
    """Anything but a damaged row, which is mostly numbers whatever separates them."""
    words = re.findall(r'[^\s,;|"]+', line)
    return _numbers(words) <= max(1, len(words) // 2)


def _fits(names: list[str], cells: list[str]) -> bool:
    """Whether they are as wide as each other, but for empty cells at the end."""
    return not any(names[len(cells) :]) and not any(cells[len(names) :])


def _header(lines: list[str], row: list[str]) -> tuple[int, list[str], list[int]]:
    """The last of the lines that heads this row, its names, and which are the three columns.

    It may be a comment, with a separator of its own. Without one, the line is 0.
    """
    for number, line in reversed(list(enumerate(lines, start=1))):
        for separator in SEPARATORS:
            ((*_, names),) = _parse([line.lower().lstrip("# ")], separator)
            columns = _named_columns(names)
            # In these two cases, reading by position could take the wrong column for the error.
            is_shuffled = columns != sorted(columns) and separator != " "
            has_z_error = any(_ERROR.search(n) and _REDSHIFT.search(_error_of(n)) for n in names)
            if is_shuffled or (_fits(names, row) and (columns or has_z_error)):
                return number, names, columns
    return 0, [], []


def _error_of(name: str) -> str:
    """Whose error a column is: z for z_err, and nobody's for sigma."""
    return _ERROR.sub("", name).strip(" _-.()")


def _named_columns(names: list[str]) -> list[int]:
    """Where a header puts redshift, modulus and its error. Empty unless it names each once."""
    errors = {i: _error_of(name) for i, name in enumerate(names) if _ERROR.search(name)}
    others = [i for i, name in enumerate(names) if name and i not in errors]
    redshifts = [i for i in others if _REDSHIFT.search(names[i])]
    moduli = [i for i in others if i not in redshifts]
    if len(moduli) > 1:
        moduli = [i for i in moduli if _MODULUS.search(names[i])]
    if not len(redshifts) == len(moduli) == 1:
        return []
    rivals = {names[i] for i in others if i not in moduli}
    unclaimed = [i for i, of in errors.items() if of not in rivals and not _REDSHIFT.search(of)]
    own = [i for i in unclaimed if _MODULUS.search(errors[i]) or errors[i] == names[moduli[0]]]
    return [*redshifts, *moduli, *found] if len(found := own or unclaimed) == 1 else []
