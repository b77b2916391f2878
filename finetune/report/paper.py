"""The figures of Kadowaki et al. (2019): each row's name, recall, precision, F1 and average precision."""

from causalbert.finetune.outcome import Arm

PaperRow = tuple[str, float, float, float, float]

BAND = "The paper, on other data"
NOTE = (
    "The paper's figures are from {table} of Kadowaki et al. (2019): single runs of BERT-base, on Japanese data "
    "that is not ours. Compare their order with ours, not their level."
)

_RU = ("ProposedRU", 64.0, 52.0, 57.4, 57.4)
_RU_WITH_BACKGROUND = ("ProposedRU+BK", 67.4, 52.3, 58.9, 59.9)
_TABLE_4 = {
    "mcnn": ("MCNN", 40.2, 61.1, 48.5, 55.1),
    "vanilla": ("VanillaBERT", 63.6, 49.7, 55.8, 54.2),
    "majority-multi": ("MajorityMulti", 61.5, 51.8, 56.2, 55.7),
    "majority-single": ("MajoritySingle", 48.3, 56.8, 52.2, 54.4),
    "multi": ("ProposedMulti", 63.9, 51.3, 56.9, 56.7),
    "single": ("ProposedSingle", 62.8, 52.7, 57.3, 57.1),
    "ru": _RU,
}
_TABLE_5 = {
    "wiki": ("ProposedRU wiki", 57.4, 49.6, 53.2, 53.3),
    "web": ("ProposedRU web", 59.0, 50.9, 54.6, 54.5),
    "causal": _RU,
    "web+web": ("ProposedRU web+web", 62.5, 49.0, 54.9, 54.8),
    "web+pair": ("ProposedRU web+pair", 64.3, 48.2, 55.1, 55.3),
}


def by_method(arm: Arm) -> PaperRow | None:
    # The paper's MCNN always reads background texts.
    if arm.background is None or arm.method == "mcnn":
        return _TABLE_4.get(arm.method)
    return _RU_WITH_BACKGROUND if arm.method == "ru" else None


def by_checkpoint(arm: Arm) -> PaperRow | None:
    if arm.background is None:
        return _TABLE_5.get(arm.checkpoint)
    return _RU_WITH_BACKGROUND if arm.method == "ru" and arm.checkpoint == "causal" else None
