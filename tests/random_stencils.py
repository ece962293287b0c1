"""Runs the tests of test_random.py on thousands of seeds, and goes on from where it was stopped.

The folder keeps the seeds that passed, and the stencil, files and message of each one that did not.
"""

import argparse
import contextlib
import multiprocessing
import shutil
import traceback
from functools import partial
from pathlib import Path

import test_random

CHECKS = {name: check for name, check in vars(test_random).items() if name.startswith("test_random_stencil")}


def try_seed(folder, seed):
    for name, check in CHECKS.items():
        work = folder / f"{seed}-{name}"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        with open(work / "log.txt", "w") as log, contextlib.redirect_stdout(log):
            try:
                check(seed, work)
            except Exception:
                traceback.print_exc(file=log)
                return seed, work
        shutil.rmtree(work)
    return seed, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=5000, help="the seeds are those below this")
    parser.add_argument("--jobs", type=int, help="default: one for each CPU")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    with open(arguments.folder / "passed.txt", "a+") as ledger, multiprocessing.Pool(arguments.jobs) as pool:
        ledger.seek(0)
        seeds = sorted(set(range(arguments.count)) - set(map(int, ledger)))
        for seed, failed in pool.imap_unordered(partial(try_seed, arguments.folder.resolve()), seeds):
            failures += bool(failed)
            if failed:
                print(f"seed {seed} failed: see {failed / 'log.txt'}", flush=True)
            else:
                print(seed, file=ledger, flush=True)
    print(f"{arguments.count - failures} passed, {len(seeds) - failures} of them now; {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
