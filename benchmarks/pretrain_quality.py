"""How much sooner `--recipe fast` reaches the held-out MLM loss of the paper's recipe, and of a tuned AdamW.

    python benchmarks/pretrain_quality.py --corpus causal [--seconds 240 960] [--size small]

Other flags are those of `causalbert pretrain`, and go to every run. --paper=, --adamw= and --fast= add flags to one
recipe, as in --paper="--learning-rate 1e-3". Repeat the command to resume.

The two baselines run at each budget. A schedule must fit its budget, so `fast` is not read off one curve: it runs at
halved or doubled budgets until two of them enclose the baseline's loss, and the time is interpolated between those.
A run's time is its steps at the recipe's measured time for a warm step, without start-up, evaluation and saving.
"""

import argparse
import json
import shlex
import time
from collections.abc import Callable
from itertools import islice

import torch

from causalbert.core.arguments import parse_arguments
from causalbert.core.artifacts import write_json
from causalbert.core.cards import table
from causalbert.core.errors import CausalBertError, SettingsError
from causalbert.core.training.processes import Processes
from causalbert.pretrain.plan import Plan
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.training import pretrain, start_engine

ARMS = {
    "paper": "--recipe paper",
    "adamw": "--recipe fast --optimizer adamw --no-informed-start --learning-rate 2e-4 --batch-size 64",
    "fast": "--recipe fast",
}
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
_LEAST_SHARE, _MOST_SHARE = 1 / 32, 2
"""Of a baseline's budget, that `fast` is given."""
_SECONDS_OF_TIMING = 4


class Arm:
    """One recipe, run at any budget."""

    def __init__(self, recipe: str, flags: list[str], clock: str) -> None:
        self.recipe, self.clock = recipe, clock
        self.settings = parse_arguments(PretrainSettings, [*flags, "--steps", "1"], program=recipe, summary="")
        self.plan = Plan.of(self.settings)
        self.name = f"{self.settings.name or 'quality'}-{recipe}-{self.plan.identity.fingerprint[:6]}"
        self.results: dict[float, dict[str, float]] = {}

    def loss_after(self, seconds: float) -> float:
        if seconds not in self.results:
            steps = max(1, round(seconds / self._seconds_per_step()))
            model = pretrain(self.settings.model_copy(update={"name": f"{self.name}-{steps}", "steps": steps}))
            assert model is not None
            self.results[seconds] = {"steps": steps, "tokens": model.counts["tokens"], **model.counts["held_out"]}
        return self.results[seconds]["mlm_loss"]

    def _seconds_per_step(self) -> float:
        """Measured once and kept, so that the same command asks for the same runs again."""
        hardware = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} threads"
        path = self.settings.workspace / "benchmarks" / f"{self.name} {self.clock} {hardware}.json".replace(" ", "-")
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_json(path, {"seconds_per_step": time_steps(self.plan, CLOCKS[self.clock])})
        return float(json.loads(path.read_bytes())["seconds_per_step"])


def time_steps(plan: Plan, clock: Callable[[], float]) -> float:
    engine = start_engine(plan, Processes())
    steps = 50 if engine.processes.device.type == "cuda" else 10

    def one_round(length: int) -> float:
        batches = plan.batches.at_length(length)
        began = clock()
        for batch in islice(batches, steps):
            terms = engine.train(engine.share(batch), step=0, learning_rate=0.0)
        terms["loss"].item()
        return clock() - began

    seconds = 0.0
    for length, share in plan.batches.lengths.shares.items():
        for _ in range(1 + engine.compiled):  # a shape is recorded as a graph the second time that it is seen
            one_round(length)
        rounds = [one_round(length)]
        while sum(rounds) < share * _SECONDS_OF_TIMING:
            rounds.append(one_round(length))
        seconds += share * sum(rounds) / len(rounds) / steps
    return seconds


def speed_up(loss_after: Callable[[float], float], target: float, budget: float) -> str:
    """The budget over the time to reach `target`. Between two runs, the loss is taken as linear in the time's log."""
    enough = budget / 2
    while loss_after(enough) > target:
        if enough >= _MOST_SHARE * budget:
            return f"under {budget / enough:g}"
        enough *= 2
    while loss_after(enough / 2) <= target:
        enough /= 2
        if enough <= _LEAST_SHARE * budget:
            return f"over {budget / enough:g}"
    spare = (target - loss_after(enough)) / (loss_after(enough / 2) - loss_after(enough))
    return f"{budget / enough * 2**spare:.1f}"


def require_one_test(arms: list[Arm]) -> None:
    tests = [[batch.per_token["ids"] for batch in arm.plan.batches.held_out(arm.settings.eval_size)] for arm in arms]
    if len({b"".join(ids.tobytes() for ids in test) for test in tests}) > 1:
        raise SettingsError("The recipes would be scored on different sequences. Give all the same data and lengths.")


def compare(arms: dict[str, Arm], budgets: list[float]) -> str:
    require_one_test(list(arms.values()))
    speed_ups = {
        (recipe, budget): speed_up(arms["fast"].loss_after, arms[recipe].loss_after(budget), budget)
        for budget in sorted(budgets)
        for recipe in ("paper", "adamw")
    }
    columns = ("steps", "tokens", "mlm_loss", "nsp_loss")
    rows = (
        [recipe, seconds, *(result.get(column, "-") for column in columns), speed_ups.get((recipe, seconds), "")]
        for recipe, arm in arms.items()
        for seconds, result in sorted(arm.results.items())
    )
    return table(["Recipe", "Seconds", "Steps", "Tokens", "MLM loss", "NSP loss", "Times as long as `fast`"], rows)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, nargs="+", default=[240, 960], help="best a power of two apart")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu leaves out waiting on a busy machine")
    for recipe, own in ARMS.items():
        parser.add_argument(f"--{recipe}", default="", metavar="FLAGS", help=f"added to: {own}")
    given, shared = parser.parse_known_args()
    if min(given.seconds) <= 0:
        parser.error("--seconds must be above 0")
    try:
        flags = {recipe: [*own.split(), *shared, *shlex.split(getattr(given, recipe))] for recipe, own in ARMS.items()}
        print(compare({recipe: Arm(recipe, flags[recipe], given.clock) for recipe in ARMS}, given.seconds))
    except CausalBertError as error:
        parser.exit(error.exit_code, f"{error}\n")


if __name__ == "__main__":
    main()
