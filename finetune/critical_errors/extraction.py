"""Finds where each side's features come from, and extracts them once."""

import json
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, get_args

import numpy as np

from causalbert.core.artifacts import Identity, Input, fingerprint_of
from causalbert.core.errors import ArtifactError
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.design import Origin
from causalbert.finetune.critical_errors.entities import find_entities, load_pipeline, pipeline_version
from causalbert.finetune.critical_errors.features import SIDES, Cuts, Kind, Values
from causalbert.finetune.critical_errors.scorers import Classes, class_logits
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import ExtractionSettings
from causalbert.finetune.critical_errors.spacing import unspaced

DEFAULT_MODELS = {
    "toxicity": {
        "en": "unitary/toxic-bert",
        **dict.fromkeys(["de", "ja", "zh"], "textdetox/xlmr-large-toxicity-classifier-v2"),
    },
    "sentiment": {
        "en": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        **dict.fromkeys(["de", "ja", "zh"], "lxyuan/distilbert-base-multilingual-cased-sentiments-student"),
    },
    "entities": {"en": "en_core_web_sm", "de": "de_core_news_sm", "ja": "ja_core_news_sm", "zh": "zh_core_web_sm"},
}

_VALUES_FILE = "values.json"


def warn_of_unused_models(settings: ExtractionSettings, pairs: Sequence[str]) -> None:
    """A slip such as jp for ja would leave the default model in place without a word."""
    languages = sorted({language for pair in pairs for language in pair.split("-")})
    for kind in get_args(Kind):
        if unused := ", ".join(sorted(settings.models(kind).keys() - set(languages))):
            say(f"Warning: the {kind} model for {unused} is not used: the data is in {', '.join(languages)}.")


class Extractor:
    def __init__(self, workspace: Workspace, cuts: Cuts) -> None:
        self.workspace, self.cuts = workspace, cuts
        self.skipped: dict[tuple[Kind, str], str] = {}
        """By kind and language, the reason."""
        self._found: dict[tuple[Kind, str], Input] = {}

    def origins(self, kind: Kind, part: Part, models: Mapping[str, str]) -> dict[str, Origin]:
        """By side. The user's column comes first, then the model given for its language, then the default."""
        origins = {}
        for side in SIDES:
            if part.brings(kind, side):
                origins[side] = Origin()
            elif origin := self._model_for(kind, part.language(side), models):
                origins[side] = origin
        return origins

    def values(self, kind: Kind, part: Part, origins: Mapping[str, Origin]) -> Values:
        values = {}
        for side, origin in origins.items():
            if not origin.model or part.brings(kind, side):
                values[side] = part.brought(kind, side)
                continue
            model = self._find(kind, origin.model)
            if model.fingerprint != origin.fingerprint:
                say(f"Warning: {origin.model} has changed since training, from {origin.fingerprint}.")
            values[side] = self._extract(kind, model, part.language(side), part.texts(side))
        return values

    def _model_for(self, kind: Kind, language: str, models: Mapping[str, str]) -> Origin | None:
        if (kind, language) in self.skipped:
            return None
        model = models.get(language) or DEFAULT_MODELS[kind].get(language, "none")
        reason = "no model is named for it."
        if model != "none":
            try:
                return Origin(model, self._find(kind, model).fingerprint)
            except ArtifactError as error:
                if language in models:
                    raise
                reason = str(error).partition("\n")[0]
        self.skipped[kind, language] = reason
        say(f"Skipping {kind} in {language}: {reason}")
        return None

    def _find(self, kind: Kind, model: str) -> Input:
        if (kind, model) not in self._found:
            if kind == "entities":
                self._found[kind, model] = Input(model, f"{Path(model).name} {pipeline_version(model)}")
            else:
                self._found[kind, model] = self.workspace.find("model", model)
        return self._found[kind, model]

    def _extract(self, kind: Kind, model: Input, language: str, texts: list[str]) -> list[Any]:
        def cached(compute: Callable[[], Any], **versions: str) -> Any:
            def write(folder: Path) -> dict[str, Any]:
                say(f"Extracting {kind} from {len(texts):,} texts in {language}, with {model.name}.")
                (folder / _VALUES_FILE).write_text(json.dumps(compute()))
                return {"texts": len(texts)}

            settings = {"kind": kind, "language": language, "texts": fingerprint_of(texts), **versions}
            stored = self.workspace.cached(Identity("features", settings, {"model": model}), write)
            return json.loads((stored.path / _VALUES_FILE).read_bytes())

        if kind == "entities":
            # Fingerprints leave package versions out, but here spaCy's own tokenizer and rules decide the result.
            spacy = metadata.version("spacy")
            found = cached(lambda: find_entities(load_pipeline(model.name, language), texts), spacy=spacy)
            return [list(map(tuple, entities)) for entities in found]
        # It is the logits that are kept, so that another calibration costs nothing.
        classes = Classes.read(model.name, model.paths[0])
        logits = np.array(cached(lambda: class_logits(model.paths[0], [unspaced(one)[0] for one in texts]).tolist()))
        scores = (
            classes.toxicity(logits) if kind == "toxicity" else classes.sentiment(logits, self.cuts.neutral_log_odds)
        )
        return list(scores.tolist())
