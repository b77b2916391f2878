"""The paper's Table 3 from our own runs, with intervals, beside the paper's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from rich.console import Group

from causalbert.core.artifacts import FORMAT_VERSION, write_json
from causalbert.finetune.critical_errors.detector import Detector
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.paper import published
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.report.blocks import Block, Column, Commands, Paragraph, Strong, filled_table, section
from causalbert.finetune.report.files import write_formats
from causalbert.finetune.report.to_terminal import to_terminal
from causalbert.finetune.significance import Bootstrap, matthews_correlation

_TITLES = {
    "baseline": "Baseline",
    "sampler": "Baseline with sampler",
    **{name: feature.title for name, feature in FEATURES.items()},
    "all-vote": "Ensemble of all, by vote",
    "all-logit": "Ensemble of all, by logit",
    "better-vote": "Ensemble of the better, by vote",
    "better-logit": "Ensemble of the better, by logit",
}
_COLUMNS = [
    Column("Model", "name"),
    *map(Column, ("Best", "Mean", "95% interval", "Gain", "Its interval")),
    *(Column(heading, band="Jiang et al. (2021)") for heading in ("Their best", "Their mean")),
]


@dataclass(frozen=True)
class Result:
    pair: str
    variant: str
    runs: dict[str, float]
    """Each classifier's MCC on dev."""
    mean: float
    interval: tuple[float, float]
    gain: float | None
    """Over the baseline's mean."""
    gain_interval: tuple[float, float] | None
    """Corrected for the number of the pair's comparisons."""


@dataclass(frozen=True)
class StudyReport:
    name: str
    baseline: str | None
    results: list[Result]
    notes: Sequence[str]
    command: str

    @classmethod
    def of(
        cls,
        name: str,
        dev: Sequence[Part],
        detectors: Mapping[str, Sequence[Detector]],
        baseline: str | None,
        notes: Sequence[str],
        command: str,
    ) -> Self:
        """`detectors` are by variant, each for whichever pairs it has learned."""
        results = []
        for part in dev:
            bootstrap = Bootstrap(part.labels)
            runs = {row: [one for one in some if part.pair in one.thresholds] for row, some in detectors.items()}
            arms = {
                row: bootstrap.score([one.on_dev(part).labels for one in some], metric=matthews_correlation)
                for row, some in runs.items()
                if some
            }
            for row, arm in arms.items():
                mean = bootstrap.mean(arm)
                each = dict(zip((one.artifact.name for one in runs[row]), arm.scores[:, 0].tolist(), strict=True))
                gain = bootstrap.difference(arm, arms[baseline]) if baseline and row != baseline else None
                value, interval = (gain.value, gain.interval(len(arms) - 1)) if gain else (None, None)
                results.append(Result(part.pair, row, each, mean.value, mean.interval(), value, interval))
        return cls(name, baseline, results, notes, command)

    def write(self, folder: Path) -> None:
        rows = list(map(asdict, self.results))
        saved = {"format_version": FORMAT_VERSION, "name": self.name, "baseline": self.baseline, "rows": rows}
        write_json(folder / "results.json", saved | {"warnings": self.notes})
        blocks = [*self._remarks(), *(one for pair in self._pairs for one in section(pair, 2, [self._table(pair)]))]
        blocks += section("To reproduce it", 2, [Commands([self.command])])
        write_formats(self.name, blocks, folder)

    def __rich__(self) -> Group:
        tables = [block for pair in self._pairs for block in (Paragraph(pair, "answer"), self._table(pair))]
        return to_terminal([*tables, *self._remarks()])

    @property
    def _pairs(self) -> list[str]:
        return list(dict.fromkeys(result.pair for result in self.results))

    def _remarks(self) -> list[Block]:
        about = (
            "MCC on dev, as the best and the mean over seeds. Dev also chose the epochs, any thresholds and the better "
            "models, which flatters these scores, and the ensembles' most. The paper's are on the WMT21 dev parts, "
            "with XLM-R base."
        )
        if self.baseline:
            about += (
                f' Gains are over "{_TITLES[self.baseline]}". One stands out if its interval, which is corrected for '
                "the pair's comparisons, leaves out zero."
            )
        return [Paragraph(about), *(Paragraph(note, "warning") for note in self.notes)]

    def _table(self, pair: str) -> Block:
        rows = []
        for one in (result for result in self.results if result.pair == pair):
            stands_out = one.gain_interval and not one.gain_interval[0] <= 0 <= one.gain_interval[1]
            gain = "" if one.gain is None else f"{one.gain:+.3f}"
            ours = [_figures(max(one.runs.values())), _figures(one.mean), _figures(*one.interval)]
            ours += [Strong(gain) if stands_out else gain, _figures(*one.gain_interval or ())]
            rows.append([_TITLES[one.variant], *ours, *map(_figures, published(one.variant, pair))])
        return filled_table(_COLUMNS, rows)


def _figures(*values: float | None) -> str:
    return " to ".join(f"{value:.3f}" for value in values if value is not None)
