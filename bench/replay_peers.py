"""Replays another tuner on a measured space, in the environment of tuners-requirements.txt.

usage: replay_peers.py SPACE.csv TUNER METHOD model|random
Prints a line for each seed, with the costs of its trials.
"""

# mypy: disable-error-code="import-not-found"
import contextlib
import functools
import json
import logging
import math
import random
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from replay import LIMIT, SEEDS, Config, Finished, Replay, Space


def run_opentuner(replay: Replay, technique: str, start: Config | None, seed: int) -> None:
    """Parameters are integer indices, so that OpenTuner knows their order, as patus does."""
    import opentuner
    from opentuner.api import TuningRunManager
    from opentuner.measurement.interface import DefaultMeasurementInterface

    values = replay.space.values
    arguments = opentuner.default_argparser().parse_args(["--database=sqlite://", "--no-dups"])
    arguments.technique = [technique]
    parameters = [opentuner.IntegerParameter(name, 0, len(choices) - 1) for name, choices in values.items()]
    interface = DefaultMeasurementInterface(
        args=arguments,
        manipulator=opentuner.ConfigurationManipulator(parameters),
        project_name="patus",
        program_name="replay",
        program_version=str(seed),
    )
    if start:
        indices = {name: values[name].index(value) for name, value in zip(values, start, strict=True)}
        interface.seed_configurations = lambda: [indices]
    manager = TuningRunManager(interface, arguments)
    while True:
        requests = manager.get_desired_results()
        if not requests:
            replay.wait()
        for request in requests:
            config = tuple(values[name][request.configuration.data[name]] for name in values)
            manager.report_result(request, opentuner.Result(time=replay.cost(config)))


@functools.cache
def write_cache(space: Space) -> str:
    """The file from which Kernel Tuner's simulation mode takes its timings."""
    entries = {
        ",".join(map(str, config)): {**dict(zip(space.values, config, strict=True)), "time": 1000 * seconds}
        for config, seconds in space.costs.items()
    }
    header = {"device_name": "replay", "kernel_name": "replay", "tune_params_keys": list(space.values)}
    Path("cache.json").write_text(json.dumps({**header, "cache": entries}))
    return "cache.json"


def run_kernel_tuner(replay: Replay, strategy: str, start: Config | None, seed: int) -> None:
    import kernel_tuner
    from kernel_tuner.strategies import bayes_opt
    from scipy.stats import qmc

    # Kernel Tuner has no way to seed this sampler.
    bayes_opt.LatinHypercube = qmc.LatinHypercube = functools.partial(qmc.LatinHypercube, seed=seed)
    space = replay.space
    whole = len(space.costs) == math.prod(map(len, space.values.values()))

    def config_of(named: dict[str, int]) -> Config:
        return tuple(named[name] for name in space.values)

    def was_measured(*config: Any) -> bool:
        """Kernel Tuner passes the values either in order or as one dictionary."""
        return (config_of(config[0]) if isinstance(config[0], dict) else config) in space.costs

    kernel_tuner.tune_kernel(
        "replay",
        "__global__ void replay() {}",
        1,
        [],
        space.values,
        restrictions=None if whole else was_measured,
        strategy=strategy,
        strategy_options={"max_fevals": LIMIT, **({"x0": list(start)} if start else {})},
        metrics={"seconds": lambda result: replay.cost(config_of(result))},
        cache=write_cache(space),
        simulation_mode=True,
        quiet=True,
    )


def main() -> None:
    path, tuner, method, start = sys.argv[1:]
    space = Space(Path(path).resolve())
    run = {"opentuner": run_opentuner, "kernel_tuner": run_kernel_tuner}[tuner]
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seed in range(SEEDS):
            random.seed(seed)
            np.random.seed(seed)
            replay = Replay(space)
            with contextlib.suppress(Finished), contextlib.redirect_stdout(sys.stderr):
                run(replay, method, space.start if start == "model" else None, seed)
            print(*replay.tried.values(), flush=True)


if __name__ == "__main__":
    main()
