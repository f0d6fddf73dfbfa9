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
_YEAR = re.compile(r"(19|20)\d\d")
_MISSING = re.compile(r"n/?a|nan|null|none|[-?]|#\S+", re.IGNORECASE)
_ERROR = re.compile(
    r"err(ors?)?|sig(ma)?|uncert[a-z]*|std(d?ev)?|(?<![a-z])(unc|sd)(?![a-z])"
    r"|^(d|e|delta)[_ ]?(?=mu|z)"
)
_FILLER = re.compile(r"[(\[].*|(?<![a-z])(distance|in|mag|of|on|standard|the|total)(?![a-z])")
_REDSHIFT = re.compile(r"^z|redshift")
_MODULUS = re.compile(r"^mu|modul")
_NO_DEVIATION = re.compile(r"weight|^w(gt|t)?$|var")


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
    first, _, cells = next((r for r in records if _data(r[2]) >= 3), (len(lines) + 1, 0, []))
    header_line, names, columns = _header(lines[: first - 1], cells)
    if names and not columns:
        raise refusal(header_line, f"expected a header that names {COLUMNS}, as z,mu,mu_err does")
    if not names and (line := _hint_of_reversal(lines[: first - 1])):
        problem = "this may or may not put the error first: add a header, such as z,mu,mu_err"
        raise refusal(line, problem)

    rows, line_numbers = [], []
    for line, last_line, cells in records:
        if sum(len(_FRACTION.findall(part)) >= 2 for part in text[line - 1 : last_line]) > 1:
            raise refusal(line, "a quote that opens here takes in the rows below")
        is_above, content = line < (header_line or first), lines[line - 1]
        is_title = is_above and _is_title(content)
        is_units = 0 < header_line < line < first and not re.search(r"\d", content)
        if is_units or (is_title and _may_be_a_row(cells)):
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


def _data(cells: list[str]) -> int:
    """How many are numbers that a row could need. Titles have years."""
    return _numbers([cell for cell in cells if not _YEAR.fullmatch(cell)])


def _may_be_a_row(cells: list[str]) -> bool:
    return _data(cells) > 0 or any(_FRACTION.search(c) or _MISSING.fullmatch(c) for c in cells)


def _is_title(line: str) -> bool:
    """Anything but a damaged row, which is mostly numbers whatever separates them."""
    words = re.findall(r'[^\s,;|"]+', line)
    return _data(words) <= max(1, len(words) // 2)


def _fits(names: list[str], cells: list[str]) -> bool:
    """Whether they are as wide as each other, but for empty cells at the end."""
    return not any(names[len(cells) :]) and not any(cells[len(names) :])


def _header(lines: list[str], row: list[str]) -> tuple[int, list[str], list[int]]:
    """The last of the lines that heads this row, its names, and which are the three columns.

    It may be a comment, with a separator of its own. Without one, the line is 0.
    """
    for number, line in reversed(list(enumerate(lines, start=1))):
        text = re.sub(r"^[# ]*([a-z ]+:\s)?", "", line.lower())  # As in "# Columns: z mu err".
        for separator in SEPARATORS.strip() if re.search("[,;]", text) else SEPARATORS:
            ((*_, names),) = _parse([text], separator)
            columns = _named_columns(names)
            is_shuffled = columns != sorted(columns)
            if is_shuffled and _numbers(row) == 3 and any(_is_prose(names[i]) for i in columns):
                continue
            if is_shuffled and separator != " ":
                return number, names, columns
            if _fits(names, row) and (columns or _defies_position(names)):
                return number, names, columns
    return 0, [], []


def _is_prose(name: str) -> bool:
    return len(_subject(name).split()) > 1


def _defies_position(names: list[str]) -> bool:
    """Whether these are names, under which the third column may not be the modulus's error."""
    if any(map(_is_prose, names)):
        return False
    has_z_error = any(_ERROR.search(n) and _REDSHIFT.search(_subject(n)) for n in names)
    has_both = any(map(_MODULUS.search, names[1:2])) and any(map(_REDSHIFT.search, names[::2]))
    return has_z_error or has_both


def _hint_of_reversal(lines: list[str]) -> int:
    """The line from which a text mentions error, modulus and redshift in that order, or 0.

    No other wrong order gives plausible values.
    """
    mentions: dict[re.Pattern[str], int] = {}
    for number, line in enumerate(lines, start=1):
        for word in re.findall(r"\w+", line.lower()):
            for kind in [k for k in (_ERROR, _MODULUS, _REDSHIFT) if k.search(word)][:1]:
                mentions.setdefault(kind, number)
    return mentions[_ERROR] if list(mentions) == [_ERROR, _MODULUS, _REDSHIFT] else 0


def _subject(name: str) -> str:
    """What a name is about: z for z_err, and nothing for sigma (mag)."""
    return _FILLER.sub("", _ERROR.sub("", name)).strip(" _-.)")


def _named_columns(names: list[str]) -> list[int]:
    """Where a header puts redshift, modulus and its error. Empty unless it names each once."""
    errors = {i: _subject(name) for i, name in enumerate(names) if _ERROR.search(name)}
    others = [i for i, name in enumerate(names) if name and i not in errors]
    redshifts = [i for i in others if _REDSHIFT.search(names[i])]
    moduli = [i for i in others if i not in redshifts]
    if len(moduli) > 1:
        moduli = [i for i in moduli if _MODULUS.search(names[i])]
    if not len(redshifts) == len(moduli) == 1:
        return []
    own = [i for i, of in errors.items() if _MODULUS.search(of) or of == names[moduli[0]]]
    found = own or [i for i, of in errors.items() if not of]
    rest = [i for i, name in enumerate(names) if name and i not in redshifts + moduli]
    if len(rest) == 1 and not found:
        # The only column left may have any name that means no other thing. Out of its usual
        # place it must be a symbol, such as dm, or a title of three words would pass.
        of, is_last = _subject(names[rest[0]]), rest[0] > moduli[0] > redshifts[0]
        is_other = _REDSHIFT.search(of) or _NO_DEVIATION.search(of)
        if not is_other and (is_last or re.fullmatch(r"d\w|e|s", of)):
            found = rest
    return [*redshifts, *moduli, *found] if len(found) == 1 else []
