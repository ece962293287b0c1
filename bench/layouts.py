"""Times the layouts that `patus tune --layout=auto` tries, on the earthquake step and on SRAD."""

import argparse

from measure import Case, print_table, tune

CASES = [Case("awp", 3, 224, 20), Case("srad", 2, 6000, 50)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stencils", nargs="*", help="default: both")
    parser.add_argument("--trials", default="30", help="for tuning the separate arrays")
    options = parser.parse_args()
    for case in (case for case in CASES if case.name in options.stencils or not options.stencils):
        _, report = tune(case, options.trials, "layouts", "--layout=auto")
        print(f"{case.name}: auto chose {report['layout']}, at {report['gpoints_per_s']:.2f} GPoints/s\n")
        print_table(["layout", "speed / separate arrays"], [list(row) for row in report["layouts"].items()])
        print()


if __name__ == "__main__":
    main()
