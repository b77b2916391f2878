import pytest

from causalbert.core.clues import ClueFinder
from causalbert.core.errors import InputError

CLUES = """
groups:
  plain: {order: effect-cause, terms: [because, because of, so, on, ^thus, "(died|dies) [of] old"]}
  weak: {order: cause-effect, needs_other_clue: true, terms: [and]}
ignore: [so far]
"""


@pytest.fixture
def finder(tmp_path):
    def load(text=CLUES):
        (tmp_path / "clues.yaml").write_text(text, encoding="utf-8")
        return ClueFinder(tmp_path / "clues.yaml", whole_words=True)

    return load


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["Because of rain.", "Wet (because it is)."], [(0, 0, 10), (1, 5, 12)]),
        (["Some also soak."], []),
        (["Fine so far, so good."], [(0, 13, 15)]),
        (["It is thus true.", "Thus, it is."], [(1, 0, 4)]),
        (["He died of old age.", "A man of old."], [(0, 8, 10)]),
        (["İİ 😀 é\xa0on ice"], [(0, 7, 9)]),
        (["Up and down.", "Up and down, so what?"], [(1, 3, 6), (1, 13, 15)]),
        ([], []),
    ],
    ids=["longest", "whole words", "ignored", "sentence start", "context", "wide characters", "weak term", "empty"],
)
def test_terms_are_found_where_they_stand(finder, sentences, expected):
    assert [clue.span for clue in finder().find(sentences)] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("because\nsince\n", "A clue list is YAML, such as"),
        ("groups:\n  a: {order: sideways, terms: [x]}", "groups, a, order: Input should be 'cause-effect'"),
        ("groups:\n  a: {order: cause-effect, terms: ['(x|y']}", r"group a: '\(x\|y' is not a term"),
        ("groups:\n  a: {order: cause-effect, terms: ['(x|)']}", "is not a term"),
        ("groups:\n  a: [\n", "line 3"),
        ("groups:\n  a: {terms: [x]}\n  a: {terms: [y]}", "line 3: `a` is given for the second time"),
    ],
)
def test_a_bad_clue_list_is_explained(finder, text, message):
    with pytest.raises(InputError, match=message) as error:
        finder(text)
    assert "clues.yaml" in str(error.value)
