"""Write the agreement table of the docs from a run of the suite."""

import pandas as pd

from itemsense.rbridge import session
from itemsense.rbridge.tolerances import TOLERANCES, Tolerance
from validation.options import ROOT

PAGE = ROOT / "docs" / "agreement.md"


def write(results: pd.DataFrame) -> None:
    versions = session.versions(sorted(set(" ".join(results["needs"]).split())))
    sources = results.drop_duplicates(["subject", "case"])["source"].value_counts()
    lines = [
        "# Agreement with R",
        "",
        "`python -m validation --table` writes this page; [Validation](validation.md) explains it.",
        "",
        f"Versions: {', '.join(f'{name} {version}' for name, version in versions.items())}.",
        f"Cases: {', '.join(f'{count} {source}' for source, count in sources.items())}.",
        "",
        "| Subject | Rule | Cases | Values | Largest difference | Most of its tolerance | Agrees |",
        "|---|---|--:|--:|--:|--:|---|",
    ]
    for (subject, rule), rows in results.groupby(["subject", "rule"], sort=False):
        used = (rows["difference"].abs() / rows["tolerance"]).fillna(0.0).max()
        lines.append(
            f"| {subject} | `{rule}` | {rows['case'].nunique()} | {rows['values'].sum():,.0f} "
            f"| {rows['largest'].max():.2g} | {used:.0%} "
            f"| {'yes' if rows['agrees'].all() else '**no**'} |"
        )
    lines += [
        "",
        "## Tolerances",
        "",
        "| Rule | A difference passes up to | Why |",
        "|---|---|---|",
    ]
    lines += [f"| `{name}` | {_limit(rule)} | {rule.reason} |" for name, rule in TOLERANCES.items()]
    PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _limit(rule: Tolerance) -> str:
    terms = {
        "": rule.absolute,
        " of R's value": rule.relative,
        " Monte Carlo standard errors": rule.errors,
    }
    return " + ".join(f"{size:g}{unit}" for unit, size in terms.items() if size) or "0"
