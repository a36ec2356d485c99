"""A suite's overall board for a paper or a spreadsheet."""

from datetime import UTC, datetime

from ....submissions.suites import Suite, SuiteEntry
from ..board.latex import latex_text
from ..csv_text import csv_text

_FIGURES = ("value", "low", "high", "rank", "method", "id")


def export_suite(kind: str, suite: Suite, url: str) -> str:
    if kind == "bib":
        return _citation(suite, url)
    return _csv(suite) if kind == "csv" else _latex(suite)


def _all_rows(suite: Suite) -> list[SuiteEntry]:
    return [*suite.entries, *suite.incomplete, *suite.references]


def _csv(suite: Suite) -> str:
    first = ["rank", "mean_rank", "method", "team", "baseline"]
    columns = [(pack.ref, figure) for pack in suite.packs for figure in _FIGURES]
    rows = (
        [
            suite.name,
            suite.state,
            *(getattr(row, name) for name in first),
            *(getattr(row.results.get(ref), figure, None) for ref, figure in columns),
        ]
        for row in _all_rows(suite)
    )
    return csv_text(["suite", "state", *first, *map("_".join, columns)], rows)


def _latex(suite: Suite) -> str:
    def line(row: SuiteEntry) -> str:
        scores = (row.results.get(pack.ref) for pack in suite.packs)
        cells = [
            str(row.rank or "--"),
            latex_text(row.method) + r"$^\dagger$" * row.baseline,
            latex_text(row.team),
            f"{row.mean_rank:.2f}" if row.mean_rank else "--",
            *(f"{score.value:.4f}" if score else "--" for score in scores),
        ]
        return " & ".join(cells) + r" \\"

    packs = "; ".join(
        f"{pack.ref}: {pack.metric}, {pack.part} answers, weight {pack.weight:g}"
        for pack in suite.packs
    )
    caption = latex_text(f"{suite.title}, by mean rank. {packs}.")
    header = ["Rank", "Method", "Team", "Mean rank", *(latex_text(p.ref) for p in suite.packs)]
    lines = [
        r"% Needs \usepackage[T1]{fontenc} and booktabs.",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{caption} $^\dagger$Reference baseline.}}",
        rf"\label{{tab:{suite.name}}}",
        rf"\begin{{tabular}}{{rllr{'r' * len(suite.packs)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *map(line, _all_rows(suite)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _citation(suite: Suite, url: str) -> str:
    packs = ", ".join(f"{pack.ref} (digest {pack.digest[:12]})" for pack in suite.packs)
    title = suite.title.replace("{", "").replace("}", "")  # BibTeX counts even escaped braces
    fields = {
        "title": "{" + latex_text(f"{title}: a Linkboard suite") + "}",
        "key": latex_text(suite.name),
        "year": (suite.closes or suite.opens or datetime.now(UTC)).year,
        "howpublished": latex_text(url),
        "note": latex_text(packs),
    }
    body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{linkboard-suite-{suite.name},\n{body}}}\n"
