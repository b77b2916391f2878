import random
from collections import Counter

from causalbert.corpus_builders.kinds import pairs, passages


def relation(cause, effect):
    spans = {"cause": cause, "effect": effect}
    fields = ("sentence", "start", "end")
    return {role: dict(zip(fields, span, strict=True)) for role, span in spans.items()} | {"clue": "so", "score": 1.0}


def numbered_page(length):
    return {"id": "p", "sentences": [f"s{number}" for number in range(length)]}


def test_passages_by_hand():
    drops = Counter()
    relations = [relation((n, 0, 1), (n, 1, 2)) for n in (1, 5, 8, 19, 23)]
    found = list(passages(numbered_page(25), relations, " ", drops))
    # At the top of the page; moved down to clear that one; centred; and then only two sentences are left.
    assert [one["id"] for one in found] == ["p#0", "p#7", "p#16"]
    assert [[each["cause"]["sentence"] for each in one["relations"]] for one in found] == [[1, 5], [1], [3]]
    assert drops == {"no_room_relation": 1}


def test_passages_never_overlap_and_account_for_every_relation():
    draw = random.Random(0)
    for _ in range(300):
        page, drops = numbered_page(length := draw.randint(2, 40)), Counter()
        causes = draw.choices(range(length - 1), k=draw.randint(1, 8))
        found = list(passages(page, [relation((n + draw.randint(0, 1), 0, 1), (n, 1, 2)) for n in causes], " ", drops))
        used = [sentence for one in found for sentence in one["sentences"]]
        assert len(used) == len(set(used)) == 7 * len(found)
        assert bool(found) == (length >= 7)
        kept = [one["sentences"][each["effect"]["sentence"]] for one in found for each in one["relations"]]
        assert Counter(kept) <= Counter(f"s{n}" for n in causes)
        assert len(kept) + drops["no_room_relation"] == len(causes)


def test_pairs_put_the_cause_first():
    page, drops = {"id": "p", "sentences": ["We left.", "It rained, you see."]}, Counter()
    (pair,) = pairs(page, [relation((1, 0, 9), (0, 0, 7)), relation((1, 9, 10), (0, 0, 7))], " ", drops)
    assert pair["sentences"] == ["It rained", "We left"]
    assert (pair["context"], pair["cause_span"], pair["effect_span"]) == (
        "We left. It rained, you see.",
        [9, 18],
        [0, 7],
    )
    assert drops == {"degenerate_pair": 1}


def test_a_pair_must_be_likely_unless_the_user_gave_it():
    given, drops = relation((0, 0, 2), (1, 0, 2)), Counter()
    found = [
        given | {"score": one, "certainty": other} for one, other in ((0.9, 0.4), (0.6, 0.9), (0.9, 0.2), (0.1, None))
    ]
    assert [pair["id"] for pair in pairs(numbered_page(2), found, " ", drops)] == ["p#0", "p#3"]
    assert drops == {"uncertain_pair": 2}
