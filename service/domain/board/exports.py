"""A board for a paper or a spreadsheet."""

import csv
import io
import re
import unicodedata

from ....submissions.schemas import BoardEntry, Leaderboard
from .latex import citation, latex_table
from .listing import columns_of, region_text
from .standings import Standings

MEDIA_TYPES = {"csv": "text/csv", "tex": "application/x-tex", "bib": "application/x-bibtex"}
_FORMULA_STARTS = ("=", "+", "-", "@")
_FIRST = "pack digest part region rank group method team baseline runs headline low high run_sd"


def export(kind: str, standings: Standings, board: Leaderboard, url: str) -> str:
    if kind == "bib":
        return citation(standings.row, standings.pack.manifest, url)
    return _csv(standings, board) if kind == "csv" else latex_table(standings, board)


def _csv(standings: Standings, board: Leaderboard) -> str:
    columns = columns_of(standings)
    figures = [f"{t}_{metric}{end}" for t, metric in columns for end in ("", "_low", "_high")]
    writer = csv.writer(out := io.StringIO(), lineterminator="\n")
    writer.writerow([*_FIRST.split(), *figures, "flags", "paper", "code", "id"])
    about = [board.pack, board.digest, board.part, region_text(board)]
    writer.writerows([*about, *_cells(entry, columns)] for entry in board.entries)
    return out.getvalue()


def _cells(entry: BoardEntry, columns: list[tuple[str, str]]) -> list[object]:
    top = entry.headline
    cells: list[object] = [entry.rank, entry.group, _inert(entry.method), _inert(entry.team)]
    cells += [entry.baseline, entry.runs, top.value, top.low, top.high, top.run_sd]
    for track, metric in columns:
        bounds = entry.intervals.get(track, {}).get(metric)
        cells += [entry.tracks[track][metric], bounds.low, bounds.high] if bounds else [None] * 3
    flags = " ".join(flag.kind for flag in entry.flags)
    return [*cells, flags, _inert(entry.paper), _inert(entry.code), entry.id]


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, also after splitting at semicolons."""
    text = re.sub(r";(?=[\s\"]*[=+\-@])", ";'", text)
    return f"'{text}" if unicodedata.normalize("NFKC", text).startswith(_FORMULA_STARTS) else text
