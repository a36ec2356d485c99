"""A board for a paper: CSV, a LaTeX table, and BibTeX. Users' text stays text in each."""

import csv
import io
import re
import unicodedata
from datetime import UTC, datetime

from ...packs.facts import METRICS, headline_name
from ...submissions.schemas import BoardEntry, Leaderboard
from .listing import columns_of
from .standings import Standings

MEDIA_TYPES = {"csv": "text/csv", "tex": "application/x-tex", "bib": "application/x-bibtex"}
_FORMULA_STARTS = ("=", "+", "-", "@")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "[": "{[}",  # after \\ or a rule, it would open an optional argument
    "*": "{*}",
}


def export(kind: str, standings: Standings, board: Leaderboard, url: str) -> str:
    if kind == "bib":
        return _bibtex(standings, url)
    return _csv(standings, board) if kind == "csv" else _latex(standings, board)


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _csv(standings: Standings, board: Leaderboard) -> str:
    columns = columns_of(standings)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    figures = [
        f"{track}_{metric}{end}" for track, metric in columns for end in ("", "_low", "_high")
    ]
    names = "pack digest part region rank group method team baseline runs headline low high run_sd"
    writer.writerow([*names.split(), *figures, "flags", "paper", "code", "id"])
    for entry in board.entries:
        row: list[object] = [
            board.pack,
            board.digest,
            board.part,
            _region(board),
            entry.rank,
            entry.group,
        ]
        row += [_inert(entry.method), _inert(entry.team), entry.baseline, entry.runs]
        row += [
            entry.headline.value,
            entry.headline.low,
            entry.headline.high,
            entry.headline.run_sd,
        ]
        for track, metric in columns:
            interval = entry.intervals.get(track, {}).get(metric)
            row += (
                [entry.tracks[track][metric], interval.low, interval.high]
                if interval
                else [None] * 3
            )
        writer.writerow(
            [
                *row,
                " ".join(f.kind for f in entry.flags),
                _inert(entry.paper),
                _inert(entry.code),
                entry.id,
            ]
        )
    return out.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, also after splitting at semicolons."""
    text = re.sub(r";(?=[\s\"]*[=+\-@])", ";'", text)
    return f"'{text}" if unicodedata.normalize("NFKC", text).startswith(_FORMULA_STARTS) else text


def _latex(standings: Standings, board: Leaderboard) -> str:
    columns = columns_of(standings)
    tracks = standings.pack.manifest.tracks
    part = {
        "all": "open answers",
        "public": "public part of the hidden answers",
        "private": "private part",
    }[board.part]
    region = f", graphs with {_region(board)}" if board.region else ""
    caption = latex_text(
        f"{board.pack} (digest {board.digest[:12]}; {part}{region}). Headline: "
        f"{headline_name(standings.pack.manifest)}, with its 95% interval. Entries with one group "
        "number cannot be told from the group's best."
    )
    spans = " & ".join(rf"\multicolumn{{2}}{{c}}{{{track}}}" for track in tracks)
    lines = [
        r"% Needs \usepackage[T1]{fontenc}, booktabs and graphicx; names in other scripts "
        r"need XeLaTeX.",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{caption} $^\dagger$Reference baseline.}}",
        rf"\label{{tab:{standings.pack.name}-v{standings.pack.version}}}",
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{rrllc{'r' * len(columns)}}}",
        r"\toprule",
        rf" & & & & & {spans} \\",
        r"Rank & Group & Method & Team & Headline & "
        rf"{' & '.join(METRICS[metric] for _, metric in columns)} \\",
        r"\midrule",
        *(_latex_row(entry, columns) for entry in board.entries),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _latex_row(entry: BoardEntry, columns: list[tuple[str, str]]) -> str:
    headline = entry.headline
    interval = "" if headline.low is None else f" [{headline.low:.4f}, {headline.high:.4f}]"
    scores = (entry.tracks.get(track, {}).get(metric) for track, metric in columns)
    cells = [
        str(entry.rank or "--"),
        str(entry.group or "--"),
        latex_text(entry.method) + r"$^\dagger$" * entry.baseline,
        latex_text(entry.team),
        f"{headline.value:.4f}{interval}",
        *("--" if score is None else f"{score:.4f}" for score in scores),
    ]
    return " & ".join(cells) + r" \\"


def _bibtex(standings: Standings, url: str) -> str:
    pack = standings.pack
    credit = pack.manifest.provenance.credit
    fields = {
        "title": "{" + latex_text(f"{pack.ref}: a Linkboard benchmark") + "}",
        "key": latex_text(pack.ref),
        "year": str(datetime.fromtimestamp(standings.row.created_at, UTC).year),
        "howpublished": rf"\url{{{url}}}",
        # BibTeX counts braces even when they are escaped.
        "note": latex_text(
            f"Version {pack.version}, digest {pack.digest}. {re.sub('[{}]', '', credit)}".strip()
        ),
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@misc{{linkboard-{pack.name}-v{pack.version},\n{body}}}\n"


def _region(board: Leaderboard) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in board.region.items())
