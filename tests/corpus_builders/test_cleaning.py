import bz2
import random
import re
import subprocess
import sys
import time
from collections import Counter
from xml.etree import ElementTree

import mwparserfromhell
import pytest

from causalbert.corpus_builders.cleaning import Cleaner
from causalbert.corpus_builders.readers.records import Page
from causalbert.corpus_builders.wikitext import strip_wikitext

ENGLISH = (
    "The river rose during the night, and the people of the town moved their things to the hill behind the church."
)
GERMAN = (
    "Der Fluss stieg in der Nacht, und die Leute aus der Stadt brachten ihre Sachen auf den Hügel hinter der Kirche."
)
JAPANESE = "夜のうちに川の水が増えたので、町の人々は荷物を丘の上へ運んだ。"
CHINESE = "夜里河水上涨，镇上的人们把东西搬到了教堂后面的山上。"


def clean(text, markup="text", language="en", language_filter="crawls"):
    drops = Counter()
    return Cleaner(language, language_filter).sentences(Page(text, 1, markup), drops), dict(+drops)


def test_prose_keeps_its_case_and_characters():
    sentences = ["ＮＡＳＡ’s Café paid ½ of 5\xa0€ for ﬁsh 😀.", "If a < b and c > d, then AT&T calls f()."]
    assert clean(" ".join(sentences)) == (sentences, {})


def test_what_extractors_leave_is_removed():
    text = "Paris (; born 1900) was <b>big</b> () &amp; old.<br>"
    text += "It \x1b[32mhad\tsoft\xadware.\r\nWe get formula_3 here.\n..."
    expected = ["Paris (born 1900) was big & old.", "It had software."]
    assert clean(text) == (expected, {"markup_sentence": 1, "wordless_sentence": 1})


def test_holes_left_by_templates_drop_their_sentence():
    assert clean("Its area is . As of , seven live there. It is .5 km off.")[0] == ["It is .5 km off."]


def test_japanese_with_academic_punctuation_is_split():
    sentences = ["雨が降ったため，水位は１．５倍になった．", "町の人々は丘の上へ逃げた．"]
    assert clean("".join(sentences), "crawl", "ja") == (sentences, {})


def test_prose_about_notices_is_no_notice():
    prose = ["The firm changed its privacy policy after the fine.", "Many bakers use cookies as a base for this cake."]
    assert clean("\n".join([*prose, "By going on, you accept our privacy policy."]), "crawl")[0] == prose


def test_a_sentence_without_end_is_dropped():
    assert clean("This stays. " + "Word " * 500) == (["This stays."], {"too_long_sentence": 1})


@pytest.mark.parametrize("tags", ["<div>", "<div></span>"])
def test_html_that_would_stall_the_parser_is_dropped(tags):
    assert clean(tags * 20_000 + ENGLISH, "html") == ([], {"unclosed_tags_page": 1})


def test_a_flat_page_may_have_any_number_of_tags():
    assert clean(ENGLISH + "<br />" * 20_000, "html") == clean(ENGLISH, "html")


def test_wrapped_lines_are_joined_and_headings_are_not():
    text = "Chapter 1\nThe river rose during the night and reached\nLondon by noon.\nIt fell."
    expected = ["Chapter 1", "The river rose during the night and reached London by noon.", "It fell."]
    assert clean(text, "wrapped")[0] == expected


def test_menus_and_notices_leave_a_web_page():
    html = f"""<html><body><nav><a href="/">Home is where the menu starts.</a></nav>
    <script>var a = "It is code.";</script>
    <main><h1>Floods</h1><p>{ENGLISH}<sup>[1]</sup></p>
    <p>This site uses cookies to serve you better.</p></main></body>"""
    assert clean(html, "html") == ([ENGLISH], {"boilerplate_line": 2})


@pytest.mark.parametrize(
    ("text", "markup", "language", "language_filter", "kept"),
    [
        (ENGLISH, "crawl", "en", "crawls", True),
        (GERMAN, "crawl", "en", "crawls", False),
        (GERMAN, "text", "en", "crawls", True),
        (GERMAN, "text", "en", "all", False),
        (JAPANESE, "text", "en", "crawls", False),
        (JAPANESE, "text", "en", "none", True),
        (JAPANESE, "crawl", "ja", "crawls", True),
        (CHINESE, "crawl", "ja", "crawls", False),
    ],
)
def test_language_filter(text, markup, language, language_filter, kept):
    expected = ([text], {}) if kept else ([], {"other_language_page": 1})
    assert clean(text, markup, language, language_filter) == expected


def test_wikitext_by_hand():
    source = """{{Infobox|name={{nowrap|X}}|a=[[b|c]]
|}}
[[File:A.jpg|thumb|A [[dam]] in spring.]]
The '''Ouse''' ({{IPAc-en|u|z}}) is a [[River|stream]] of {{convert|84|km|mi}}.<ref name="a">Book, p. {{x|3}}.</ref>
== History ==
{| class="wikitable"
| A cell with a stop.
|}
It floods [[town]]s<ref name=a/> {{cn}}, says [http://example.org the ''Post'']<!-- Or not. -->.
Flow is <math>x^{2}</math> a day.
* An item.
[[Category:Rivers]] [[de:Ouse]]"""
    expected = ["The Ouse is a stream of 84 km.", "It floods towns, says the Post."]
    assert clean(source, "wikitext") == (expected, {"markup_sentence": 1})


def test_wikitext_agrees_with_a_full_parser(shared_data):
    dump = ElementTree.fromstring(bz2.decompress((shared_data / "formats/enwiki-shortened.xml.bz2").read_bytes()))
    articles = [element.text for element in dump.iterfind(".//{*}text") if len(element.text) > 5000][:12]
    ours, theirs = Counter(), Counter()
    for article in articles:
        ours.update(re.findall(r"\w+", " ".join(clean(article, "wikitext")[0])))
        paragraphs = re.sub(r"(?m)^(?:[*#:;=]|\[\[(?:File|Image|Category):).*|''+", "", article)
        code = mwparserfromhell.parse(paragraphs)
        for tag in code.filter_tags(recursive=False, matches=lambda tag: tag.tag in ("ref", "table", "gallery")):
            code.remove(tag)
        theirs.update(re.findall(r"\w+", code.strip_code()))
    assert (ours & theirs).total() > 0.97 * max(ours.total(), theirs.total())


def test_no_bracket_survives_in_random_wikitext():
    draw = random.Random(0)
    pieces = ["{{", "}}", "[[", "]]", "\n{|", "\n|}", "|", "<ref>", "</ref>", "<!--", "-->", "\n", " It rains. ", "a"]
    for _ in range(1000):
        sentences, _ = clean("".join(draw.choices(pieces, k=20)), "wikitext", language_filter="none")
        assert not re.search(r"\{\{|\}\}|\[\[|\]\]|</?ref>", " ".join(sentences))


@pytest.mark.parametrize(
    "piece", ["{{", "[[", "]]", "<ref>", "<ref ", "<!--", "[http://a ", " ", " (", "\n:", "「", "'"]
)
def test_unbalanced_markup_takes_linear_time(piece):
    start = time.process_time()
    clean(strip_wikitext(piece * 100_000), language="ja", language_filter="none")
    assert time.process_time() - start < 3


def test_one_row_adds_a_language_with_a_full_stop_of_its_own():
    program = """
from collections import Counter
from causalbert.core.languages import LANGUAGES, Writing
LANGUAGES["hi"] = Writing(space=" ", full_stops="।", letters="[ऀ-ॿ]+", least_letter_share=0.3, identified_as=("hi",))
from causalbert.corpus_builders.cleaning import Cleaner
from causalbert.corpus_builders.readers.records import Page
page = Page(position=1, text="रात में नदी बढ़ गई। लोग पहाड़ी पर चले गए। सुबह बारिश रुक गई।", markup="wikitext")
print(len(Cleaner("hi", "crawls").sentences(page, Counter())))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "3"
