"""A board as a LaTeX table, and a pack as a citation. Users' text stays text in both."""

import re
from datetime import UTC, datetime

from ....baselines.registry import ORACLE
from ....packs.description import headline_name
from ....packs.manifest import Manifest
from ....packs.metrics import metric_title
from ....submissions.schemas import BoardEntry, Leaderboard
from ...infra.db.tables import PackRow
from .listing import columns_of, region_text
from .standings import Standings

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


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def latex_table(standings: Standings, board: Leaderboard) -> str:
    columns = columns_of(standings)
    tracks = standings.pack.manifest.track_records
    part = {
        "all": "open answers",
        "public": "public part of the hidden answers",
        "private": "private part",
    }[board.part]
    region = f", graphs with {region_text(board)}" if board.region else ""
    caption = latex_text(
        f"{board.pack} (digest {board.digest[:12]}; {part}{region}). Headline: "
        f"{headline_name(standings.pack.manifest)}, with its 95% interval. Entries with one group "
        "number cannot be told from the group's best."
        + " The oracle knows the generator's probabilities, and has no rank."
        * any(entry.baseline and entry.method == ORACLE for entry in board.entries)
    )
    spans = " & ".join(
        rf"\multicolumn{{{len(track.metrics)}}}{{c}}{{{track.name}}}" for track in tracks
    )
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
        rf"{' & '.join(metric_title(metric) for _, metric in columns)} \\",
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


def citation(row: PackRow, manifest: Manifest, url: str | None) -> str:
    """A BibTeX entry. `url` is the board's."""
    credit = re.sub("[{}]", "", manifest.provenance.credit)  # BibTeX counts even escaped braces
    note = " ".join(f"Version {row.version}, digest {row.digest}. {credit}".split())
    fields = {
        "title": "{" + latex_text(f"{row.ref}: a Linkboard benchmark") + "}",
        "key": latex_text(row.ref),
        "year": datetime.fromtimestamp(row.created_at, UTC).year,
        "howpublished": url and rf"\url{{{url}}}",
        "note": latex_text(note),
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{linkboard-{row.name}-v{row.version},\n{body}}}\n"
