import shutil

import pytest

from causalbert.core.errors import ArtifactError, InputError
from causalbert.core.rows import Row
from causalbert.core.workspace import Workspace
from causalbert.finetune.background.index import Fragment, Index
from causalbert.finetune.candidates import Candidate, read_candidates
from causalbert.finetune.classifier import Classifier
from causalbert.finetune.encoding import CandidateEncoder
from causalbert.tokenizer.loading import Tokenizer
from support import hub_model, write_corpus
from tuning import DATA, changed_data, probabilities, rows_of, tune

TEST = rows_of(DATA / "test.jsonl")


def predicted(classifier, rows):
    return [row["probability"] for row in classifier.predict(rows)]


@pytest.fixture(scope="module")
def home(prepared, checkpoint, tmp_path_factory):
    root = shutil.copytree(prepared, tmp_path_factory.mktemp("knowing") / "workspace")
    tune(root, checkpoint, method="vanilla", background="web")
    return root


def test_fragments_follow_a_separator_and_are_cut_before_the_candidate(checkpoint):
    tokenizer = Tokenizer.load(checkpoint)
    candidate = Candidate.of(Row({"text": "the rain and the wind", "cause": "rain", "effect": "wind"}, ""), 1)
    fragments = [Fragment("pattern", "snow and rain"), Fragment("clue", " "), Fragment("answer", "the road")]
    text, first, second = (
        tokenizer.encode([one]).ids.tolist() for one in (candidate.text, "snow and rain", "the road")
    )
    alone, sep = [tokenizer.cls_id, *text, tokenizer.sep_id], tokenizer.sep_id
    for spare, background in {0: [], 1: [], 2: [first[0], sep], 50: [*first, sep, *second, sep]}.items():
        sequences, _ = CandidateEncoder(tokenizer, len(alone) + spare).encode([candidate], [fragments])
        assert sequences.per_token["ids"].tolist() == alone + background
        assert sequences.per_token["segments"].tolist() == [0] * len(alone) + [1] * len(background)


def test_xlm_r_reads_a_background_as_its_second_segment():
    from tokenizers import Tokenizer as Stock

    folder, text, background = hub_model("FacebookAI/xlm-roberta-base"), "Rain led to floods.", "Snow melts."
    encoder = CandidateEncoder(Tokenizer.load(folder), 64)
    sequences, _ = encoder.encode([Candidate.of(Row({"text": text}, ""), 1)], [[Fragment("answer", background)]])
    expected = Stock.from_file(str(folder / "tokenizer.json")).encode(text, background)
    assert sequences.per_token["ids"].tolist() == expected.ids


def test_predicting_retrieves_as_training_did(home):
    classifier, expected = (
        Classifier.from_pretrained("it", workspace=home, precision="fp32"),
        probabilities(home / "classifiers" / "it"),
    )
    assert predicted(classifier, TEST) == expected
    assert predicted(classifier, [row | {"background": []} for row in TEST]) != pytest.approx(expected, abs=1e-4)


def test_elsewhere_it_needs_its_corpus_or_supplied_background(home, tmp_path):
    folder, expected = (
        shutil.copytree(home / "classifiers" / "it", tmp_path / "it"),
        probabilities(home / "classifiers" / "it"),
    )
    write_corpus(tmp_path, "web", [["Another corpus of the same name."]])

    def opened(**options):
        return Classifier.from_pretrained(folder, workspace=tmp_path, precision="fp32", **options)

    with pytest.raises(InputError, match=r"no `background`.*web .*--background"):
        opened().predict(TEST)
    with pytest.raises(ArtifactError, match="is not the corpus that the classifier learned with"):
        opened(background="web")
    assert predicted(opened(background=home / "corpora" / "web"), TEST) == expected
    index = Index.of(Workspace(home), Workspace(home).open("corpus", "web"))
    found = index.fragments(list(read_candidates(DATA / "test.jsonl")))
    supplied = [
        row | {"background": [one.text for one in fragments]} for row, fragments in zip(TEST, found, strict=True)
    ]
    assert predicted(opened(), supplied) == expected


def test_background_that_every_training_row_had_is_required_and_one_that_none_had_is_not_read(checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", lambda row: row | {"background": "Rain causes floods."})
    knowing = Classifier.from_pretrained(tune(tmp_path, checkpoint, method="mcnn", data=data).path)
    with pytest.raises(InputError, match="every training candidate had one"):
        knowing.predict(TEST)
    with pytest.raises(InputError, match="must be a list of texts"):
        knowing.predict([TEST[0] | {"background": [1]}])
    plain = tune(tmp_path, checkpoint, "plain", method="mcnn").path
    assert predicted(
        Classifier.from_pretrained(plain, precision="fp32"), rows_of(data / "test.jsonl")
    ) == probabilities(plain)
    with pytest.raises(ArtifactError, match="trained without --background"):
        Classifier.from_pretrained(plain, background="web")
