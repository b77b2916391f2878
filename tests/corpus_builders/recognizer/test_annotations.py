import pytest

from causalbert.core.errors import InputError
from causalbert.corpus_builders.recognizer.annotations import Annotation, Document, read_documents

TEXT = "We left because it rained."
SPANS = "T1\tArgument 0 7\tWe left\nT2\tConnective 8 15\tbecause\nT3\tArgument 16 25\tit rained\n"
EXPECTED = Document(TEXT, [Annotation(cause=(16, 25), effect=(0, 7), clue=(8, 15))])


@pytest.fixture
def write_brat(tmp_path):
    def write(annotations, text=TEXT):
        (tmp_path / "one.ann").write_bytes(annotations.encode())
        (tmp_path / "one.txt").write_bytes(text.encode())
        return tmp_path

    return write


@pytest.mark.parametrize(
    "links",
    [
        "R1\tREASON Arg1:T2 Arg2:T3\t\nR2\tRESULT Arg1:T2 Arg2:T1\t\nR3\tCONDITION Arg1:T2 Arg2:T1\n",
        "E1\tMotivation:T2 Cause:T3 Effect:T1\nA1\tDegree E1 Facilitate\nE2\tNonCausal:T2 Arg0:T1 Arg1:T3\n",
    ],
    ids=["relations", "events"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_brat(write_brat, links, newline):
    assert read_documents(write_brat("\ufeff" + (links + SPANS).replace("\n", newline))) == [EXPECTED]


def test_wrapped_brat_text_is_one_sentence_with_the_same_offsets(write_brat):
    annotations = "T1\tArgument 0 2;3 7\tWe left\nT2\tX 9 16\tbecause\nT3\tArgument 17 26\tit rained\n"
    folder = write_brat(annotations + "E1\tX:T2 Cause:T3 Effect:T1", "We left\r\nbecause it rained.\r\nThe end")
    assert read_documents(folder) == [
        Document("We left  because it rained.\r\nThe end", [Annotation((17, 26), (3, 7), (9, 16))])
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T4\tArgument 0 2\tleft", "line 4: characters 0 2 of the text are 'We', not 'left'"),
        ("R1\tREASON Arg1:T2 Arg2:T9", "line 4: there is no span T9"),
        ("T4 Argument zero", "line 4: this is not a line of brat"),
    ],
)
def test_a_bad_brat_line_is_named(write_brat, line, message):
    with pytest.raises(InputError, match=rf"one\.ann, {message}"):
        read_documents(write_brat(SPANS + line))


def test_missing_files_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no brat files"):
        read_documents(tmp_path)
    (tmp_path / "one.ann").write_text(SPANS)
    with pytest.raises(InputError, match=r"There is no .*one\.txt"):
        read_documents(tmp_path)


def test_tagged_table(write_table):
    path = write_table(
        (TEXT, "<ARG1>We left</ARG1> <SIG0>because</SIG0> <ARG0>it rained</ARG0>."),
        ("Go to win", "<ARG1>Go</ARG1> <ARG0><SIG0>to</SIG0> win</ARG0>"),
        ("Hello.",),
    )
    nested = Document("Go to win", [Annotation((3, 9), (0, 2), (3, 5))])
    assert read_documents(path) == [EXPECTED, nested, Document("Hello.", [])]


@pytest.mark.parametrize(
    ("copy", "message"),
    [
        ("<ARG1>We went</ARG1> because <ARG0>it rained</ARG0>.", "differs from `text`"),
        ("<ARG1>We left</ARG1> because it rained.", "needs one <ARG0>"),
        ("<ARG1>We left because <ARG0>it rained</ARG0>.", "needs one <ARG1>"),
        (7, "must list tagged copies"),
    ],
)
def test_a_bad_copy_is_named(write_table, copy, message):
    with pytest.raises(InputError, match=rf"spans\.csv, line 3: .*{message}"):
        read_documents(write_table(("Hello.",), (TEXT, copy)))
