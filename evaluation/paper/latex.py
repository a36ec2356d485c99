"""Tables and citations that compile with pdfLaTeX and XeLaTeX alike, whatever names they hold."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping

from anyascii import anyascii
from pylatexenc.latexencode import unicode_to_latex

from .table import Cell, Table

_ASCII = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after \\ or a rule, it would open an optional argument
    "*": "{*}",
}
# Latin and Greek letters, and the signs that LaTeX has without a further package.
_CONVERTED = re.compile("[¡-ſΑ-Ωα-ω–-•…‰€™←-↓∂∇∈−∞≈≠≤≥ℓ]")  # noqa: RUF001
_NOT_IN_THE_FONTS = "ĦħĸĿŀŉŦŧſ"
# Sizes in characters and lines of \footnotesize, for a text block of about 12 by 19 cm.
_NAME_WIDTH, _PAGE_WIDTH, _PAGE_LINES = 24, 100, 40
_LONGEST_WORD = 12


def latex_text(text: str) -> str:
    """Other scripts are spelt in Latin letters, since no font for them can be counted on."""
    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(_character, _composed(text))))


def latex_table(table: Table) -> str:
    """One float or, where the table would not fit a page at a readable size, several."""
    parts = [(columns, rows) for columns in _column_runs(table) for rows in _row_runs(table)]
    lines = [r"% Needs \usepackage[T1]{fontenc}, booktabs and graphicx."]
    for number, (columns, rows) in enumerate(parts, start=1):
        caption = table.caption if number == 1 else "The table before, continued."
        lines += [
            r"\begin{table*}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{latex_text(caption)}}}",
            rf"\label{{tab:{table.label}{f'-{number}' * (number > 1)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('l' if c in table.names else 'r' for c in columns)}}}",
            r"\toprule",
            " & ".join(_heading(table.header[column]) for column in columns) + r" \\",
            r"\midrule",
            *(" & ".join(_cell(row[column]) for column in columns) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table*}",
            *[r"\clearpage"] * (number % 10 == 0),  # LaTeX holds only so many floats back
        ]
    return "\n".join(lines) + "\n"


def bibtex_entry(key: str, title: str, year: int, url: str | None, note: str) -> str:
    """It needs no package, and suits any style."""
    fields: Mapping[str, object] = {
        "title": "{" + _bibtex_text(title) + "}",
        "key": _bibtex_text(key),
        "year": year,
        "howpublished": url
        and r"\texttt{" + _bibtex_text(url).replace("/", r"/\allowbreak{}") + "}",
        "note": _bibtex_text(note),
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{linkboard-{key},\n{body}}}\n"


def _bibtex_text(text: str) -> str:
    """BibTeX counts even escaped braces."""
    return latex_text(text).replace(r"\{", "(").replace(r"\}", ")")


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _character(character: str) -> str:
    if _CONVERTED.match(character) and character not in _NOT_IN_THE_FONTS:
        converted = unicode_to_latex(
            character, replacement_latex_protection="braces-all", unknown_char_warning=False
        )
        if converted.isascii():
            return converted
    return "".join(_ASCII.get(plain, plain) for plain in anyascii(character) if plain.isprintable())


def _width(text: str) -> int:
    return max(len(anyascii(line)) for line in text.split("\n"))


def _heading(text: str) -> str:
    lines = [latex_text(line) for line in text.split("\n")]
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _cell(cell: Cell) -> str:
    text = latex_text(cell.text)
    if _width(cell.text) > _NAME_WIDTH:
        words = (
            re.findall(f".{{1,{_LONGEST_WORD}}}", word) for word in _composed(cell.text).split()
        )
        text = " ".join(r"\allowbreak{}".join(map(latex_text, word)) for word in words)
        text = rf"\parbox[t]{{{_NAME_WIDTH / 2:g}em}}{{\raggedright {text}\strut}}"
    return {"best": rf"\textbf{{{text}}}", "tied": rf"\underline{{{text}}}", "": text}[cell.mark]


def _column_runs(table: Table) -> list[list[int]]:
    """Those that fit across a page. Each run after the first starts with the names again."""
    widths = [
        2 + max(_width(heading), *(min(_width(row[at].text), _NAME_WIDTH) for row in table.rows), 0)
        for at, heading in enumerate(table.header)
    ]
    runs: list[list[int]] = [[]]
    for column, width in enumerate(widths):
        if column > max(table.names) + 1 and sum(widths[c] for c in runs[-1]) + width > _PAGE_WIDTH:
            runs.append([*table.names])
        runs[-1].append(column)
    return runs


def _row_runs(table: Table) -> Iterator[list[list[Cell]]]:
    rows: list[list[Cell]] = []
    lines = len(table.caption) // 50
    for row in table.rows:
        widest = max(_width(cell.text) for cell in row)
        height = 1 if widest <= _NAME_WIDTH else math.ceil(widest / _LONGEST_WORD)
        if rows and lines + height > _PAGE_LINES:
            yield rows
            rows, lines = [], 0
        rows, lines = [*rows, row], lines + height
    yield rows
