"""The `causalbert` command. Each subcommand parses one settings class and calls one function with it."""

import atexit
import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from causalbert.core.errors import CausalBertError


@dataclass(frozen=True)
class Command:
    """Classes and functions are named, not imported, so that a command loads only the libraries it uses."""

    summary: str
    settings: str
    function: str


COMMANDS = {
    "demo": Command(
        "Run the whole study on the bundled sample.",
        "launch.settings:DemoSettings",
        "launch.demo:run_demo",
    ),
    "study": Command(
        "Go from raw text to a report on whether pre-training helped, as a recipe says.",
        "launch.study.settings:StudySettings",
        "launch.study.running:run_study",
    ),
    "corpus build": Command(
        "Build a corpus from dumps, crawls or text files.",
        "corpus_builders.settings:BuildSettings",
        "corpus_builders.build:build_corpus",
    ),
    "corpus import": Command(
        "Make a corpus of your own cause/effect pairs, or of another tagger's output.",
        "corpus_builders.settings:ImportSettings",
        "corpus_builders.importing:import_corpus",
    ),
    "corpus show": Command(
        "Show a corpus's counts, drops and examples.",
        "corpus_builders.settings:ShowSettings",
        "corpus_builders.show:show_corpus",
    ),
    "corpus export": Command(
        "Write a corpus in BERT's text format, or as candidates for people to judge.",
        "corpus_builders.settings:ExportSettings",
        "corpus_builders.exporting:export_corpus",
    ),
    "recognizer tag": Command(
        "Mark causes and effects in a .jsonl, .csv or .tsv file.",
        "corpus_builders.recognizer.settings:TagSettings",
        "corpus_builders.recognizer.tagging:tag_file",
    ),
    "recognizer train": Command(
        "Train the causality recognizer on annotated spans.",
        "corpus_builders.recognizer.settings:TrainSettings",
        "corpus_builders.recognizer.training:train_recognizer",
    ),
    "recognizer evaluate": Command(
        "Score the causality recognizer against annotated spans.",
        "corpus_builders.recognizer.settings:EvaluateSettings",
        "corpus_builders.recognizer.evaluation:evaluate_recognizer",
    ),
    "tokenizer train": Command(
        "Train a tokenizer on one or more corpora.",
        "tokenizer.settings:TokenizerSettings",
        "tokenizer.training:train_tokenizer",
    ),
    "pretrain": Command(
        "Pre-train BERT, from scratch or from a checkpoint.",
        "pretrain.settings:PretrainSettings",
        "launch.sample_run:pretrain_or_try_sample",
    ),
    "finetune": Command(
        "Fine-tune a checkpoint into a causality classifier.",
        "finetune.settings:FinetuneSettings",
        "finetune.training:finetune",
    ),
    "predict": Command(
        "Label candidates with a classifier.",
        "finetune.settings:PredictSettings",
        "finetune.prediction:predict",
    ),
    "evaluate": Command(
        "Score a classifier on labelled candidates.",
        "finetune.settings:EvaluateSettings",
        "finetune.evaluation:evaluate",
    ),
    "annotators": Command(
        "Show how far annotators agree, and whom a classifier trusts.",
        "finetune.settings:AnnotatorsSettings",
        "finetune.annotators:report_annotators",
    ),
    "compare": Command(
        "Fine-tune several checkpoints alike, and compare their scores.",
        "finetune.settings:CompareSettings",
        "finetune.comparison:compare",
    ),
    "ced features": Command(
        "Extract toxicity, sentiment and entities from translations and their sources.",
        "finetune.critical_errors.settings:FeaturesSettings",
        "finetune.critical_errors.coverage:extract_features",
    ),
    "ced train": Command(
        "Fine-tune a checkpoint to detect critical errors in translations.",
        "finetune.critical_errors.settings:TrainSettings",
        "finetune.critical_errors.training:train_detector",
    ),
    "ced predict": Command(
        "Label translations with a detector or an ensemble.",
        "finetune.critical_errors.settings:PredictSettings",
        "finetune.critical_errors.predicting:predict_errors",
    ),
    "ced ensemble": Command(
        "Join detectors by vote or by mean logit.",
        "finetune.critical_errors.settings:EnsembleSettings",
        "finetune.critical_errors.ensembling:build_ensemble",
    ),
    "ced score": Command(
        "Score predicted critical errors against the true labels.",
        "finetune.critical_errors.settings:ScoreSettings",
        "finetune.critical_errors.scoring:score_predictions",
    ),
    "ced study": Command(
        "Train each variant of Jiang et al. (2021), build the ensembles, and report.",
        "finetune.critical_errors.settings:StudySettings",
        "finetune.critical_errors.study:run_study",
    ),
    "ced corpus": Command(
        "Make a corpus of a task's translations, for continued pre-training.",
        "finetune.critical_errors.settings:CorpusSettings",
        "finetune.critical_errors.corpus:build_task_corpus",
    ),
    "push": Command(
        "Share a checkpoint, classifier, tokenizer or corpus on the Hugging Face hub.",
        "launch.settings:PushSettings",
        "launch.sharing:push",
    ),
}


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    for length in (2, 1):
        if (name := " ".join(words[:length])) in COMMANDS:
            return run_command(name, words[length:])
    if words == ["--version"]:
        from importlib.metadata import version

        return print(f"causalbert {version('causalbert')}")
    group = [name for name in COMMANDS if words and name.startswith(f"{words[0]} ")]
    if words[bool(group) :] in ([], ["-h"], ["--help"]):
        return print(_overview(group or list(COMMANDS)))
    unknown = " ".join(words[: 1 + bool(group)])
    print(f"error: There is no command {unknown!r}.\n\n{_overview(group or list(COMMANDS))}", file=sys.stderr)
    sys.exit(2)


def run_command(name: str, arguments: Sequence[str]) -> None:
    """Runs one command. A result that rich can draw goes to standard output, and a user's mistake to standard error."""
    from rich.console import Console

    from causalbert.core.arguments import parse_arguments
    from causalbert.core.progress import is_first_process, printable

    command = COMMANDS[name]
    try:
        settings_class = _load(command.settings)
        settings = parse_arguments(settings_class, arguments, program=f"causalbert {name}", summary=command.summary)
        result = _load(command.function)(settings)
    except (CausalBertError, OSError) as error:
        kind = type(error) if isinstance(error, CausalBertError) else CausalBertError
        print(kind.prefix + printable(str(error)), file=sys.stderr)
        sys.exit(kind.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    if hasattr(result, "__rich__") and is_first_process():
        Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160).print(result)


def _load(name: str) -> Any:
    """What imports make lives until the exit. Walking it for garbage would take a third of a short training command."""
    gc.disable()
    try:
        return resolve_name(f"causalbert.{name}")
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(_thaw_triton)


def _thaw_triton() -> None:
    """Its bindings print a page of warnings if they are left uncollected at the exit."""
    if "triton" in sys.modules:
        gc.unfreeze()


def _overview(names: Sequence[str]) -> str:
    rows = "".join(f"  {name:<21}{COMMANDS[name].summary}\n" for name in names)
    return f"usage: causalbert COMMAND [options]\n\n{rows}\n`causalbert COMMAND --help` lists a command's options."
