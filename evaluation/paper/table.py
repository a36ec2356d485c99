"""A table of plain text, and its forms for a terminal and for Markdown."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Cell:
    text: str
    mark: Literal["best", "tied", ""] = ""
    """The best of its column, or not to be told from it."""


@dataclass(frozen=True)
class Table:
    caption: str
    label: str
    header: list[str]
    """A heading may have several lines."""
    rows: list[list[Cell]]
    names: tuple[int, ...] = (0,)
    """The columns of text. The others hold figures."""

    def marked(self, best: str, tied: str) -> list[list[str]]:
        """Each cell's text, in the pattern for its mark."""
        patterns = {"best": best, "tied": tied, "": "{}"}
        return [[patterns[cell.mark].format(cell.text) for cell in row] for row in self.rows]


def markdown_table(table: Table) -> str:
    patterns = {"best": "**{}**", "tied": "*{}*", "": "{}"}
    lines = [
        [markdown_text(heading) for heading in table.header],
        ["---" if column in table.names else "---:" for column in range(len(table.header))],
        *(
            [patterns[cell.mark].format(markdown_text(cell.text)) for cell in row]
            for row in table.rows
        ),
    ]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{body}\n{markdown_text(table.caption)}\n"


def markdown_text(text: str) -> str:
    """Someone's words on one line, with nothing in them that Markdown or HTML would act on."""
    return re.sub(r"([\\`*_\[\]<>|#&!$~])", r"\\\1", " ".join(text.split()))
