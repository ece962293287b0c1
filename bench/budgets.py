"""Tunes the suite for a minute and for ten, and times both winners beside the untuned default.

Each stencil's row goes to results/budgets.csv as soon as it is measured, so the suite can be run in parts.
"""

import argparse
import csv

from measure import ROOT, SUITE, Case, alternate, default_timer, harness_timer, print_table, tune, winner_of

TABLE = ROOT / "results" / "budgets.csv"


def measure(case: Case, short: str, long: str) -> dict[str, str]:
    folders, row = {}, {"stencil": case.name}
    for label, budget in (("short", short), ("long", long)):
        folders[label], report = tune(case, budget, label)
        row[f"{label}_seconds"] = f"{report['tuning_seconds']:.1f}"
        row[f"{label}_trials"] = str(report["trials"])
        row[f"{label}_kernel_share"] = f"{report['kernel_seconds'] / report['tuning_seconds']:.2f}"
        row[f"{label}_winner"] = winner_of(report)
    timers = {"default": default_timer(case)} | {
        label: harness_timer(case, folder) for label, folder in folders.items()
    }
    return row | {f"{label}_gpoints_per_s": f"{rate:.3f}" for label, rate in alternate(timers).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stencils", nargs="*", help="default: all")
    parser.add_argument("--short", default="60s")
    parser.add_argument("--long", default="10m")
    options = parser.parse_args()

    rows = {row["stencil"]: row for row in csv.DictReader(TABLE.read_text().splitlines() if TABLE.exists() else [])}
    for case in (case for case in SUITE if case.name in options.stencils or not options.stencils):
        rows[case.name] = measure(case, options.short, options.long)
        with TABLE.open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[case.name]), lineterminator="\n")
            table.writeheader()
            table.writerows(rows[known.name] for known in SUITE if known.name in rows)
    lines = []
    for name, row in rows.items():
        default, short, long = (float(row[f"{label}_gpoints_per_s"]) for label in ("default", "short", "long"))
        lines.append([name, long, short / long, default / long, row["short_trials"], row["short_kernel_share"]])
    print_table(["stencil", "long, GPoints/s", "short/long", "default/long", "short: trials", "in kernels"], lines)


if __name__ == "__main__":
    main()
