import bz2
import gzip
import html
import io
import json
import lzma
import random
import re
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from causalbert.core.errors import InputError
from causalbert.corpus_builders.chunks import chunks_of
from causalbert.corpus_builders.engine import Engine
from causalbert.corpus_builders.pages import read_pages
from causalbert.corpus_builders.readers.records import Reading, Skipped
from causalbert.corpus_builders.readers.sources import File, Sources
from causalbert.corpus_builders.settings import BuildSettings

PAGES = [
    ["The river rose during the night, and the people left.", "They came back to the café in the spring."],
    ["A baker opened her shop at the end of the street.", "Everyone in the town bought bread from her."],
]
TEXTS = [" ".join(page) for page in PAGES]
COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def parquet(texts, **options):
    pq.write_table(pa.table({"text": texts}), file := io.BytesIO(), **options)
    return file.getvalue()


def warc(*records):
    """Each record is a status (None for WET), a content type, a body and any further HTTP headers."""
    writer = WARCWriter(file := io.BytesIO(), gzip=False)
    for number, (status, content_type, body, *more) in enumerate(records):
        headers = status and StatusAndHeaders(status, [("Content-Type", content_type), *more], protocol="HTTP/1.1")
        kind, own_type = ("response", "") if status else ("conversion", content_type)
        url = f"http://example.org/{number}"
        writer.write_record(
            writer.create_warc_record(url, kind, io.BytesIO(body), len(body), own_type, http_headers=headers)
        )
    return file.getvalue()


def dump(texts):
    pages = "".join(
        f"<page><title>T</title><ns>0</ns><revision><text>{one}</text></revision></page>\n" for one in texts
    )
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">\n{pages}</mediawiki>'.encode()


def docs(texts):
    return "".join(f'<doc id="1" url="u" title="A &amp; B">\nA & B\n\n{one}\n</doc>\n' for one in texts).encode()


def json_lines(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def responses(texts):
    return warc(*(("200 OK", "text/html; charset=utf-8", f"<p>{text}</p>".encode()) for text in texts))


FILES = {
    "a.jsonl": json_lines(TEXTS),
    "a.parquet": parquet(TEXTS),
    "a.csv": ("Title;Text\n" + "".join(f"T;{text}\n" for text in TEXTS)).encode(),
    "a.warc": responses(TEXTS),
    "a.wet": warc(*((None, "text/plain", f"Home\nLog in\n{text}\n".encode()) for text in TEXTS)),
    "dump.xml": dump(TEXTS),
    "wiki_00": docs(TEXTS),
    "wiki_01": "".join(json.dumps({"title": "T", "text": f"T\n\n{text}"}) + "\n" for text in TEXTS).encode(),
    "bert.txt": "\n\n".join("\n".join(page) for page in PAGES).encode(),
    "paragraphs.txt": "\n\n".join(TEXTS).encode(),
    "lines.txt": "\n".join(TEXTS).encode(),
}


@pytest.fixture
def read(tmp_path):
    """Runs the first stage alone, which unlike a corpus may hold a single page."""

    def run(source, content=None, **options):
        if content is not None:
            (source := tmp_path / source).write_bytes(content)
        settings = BuildSettings(name="web", source=source, workspace=tmp_path / "workspace", workers=1, **options)
        stage = read_pages(Engine(settings), Sources.find(settings), settings)
        return [page for chunk in chunks_of(stage) for page in chunk.read()["sentences"].to_pylist()], stage.counts

    return run


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pages(read, name):
    assert read(name, FILES[name])[0] == PAGES


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("name", ["a.warc", "dump.xml", "wiki_01"])
def test_files_of_several_compressed_members(read, name, suffix):
    members = (COMPRESSORS[suffix](part) for part in (FILES[name][:100], FILES[name][100:]))
    assert read(name + suffix, b"".join(members))[0] == PAGES


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(("parquet", "warc", "wet"))])
@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_files_saved_on_windows_or_by_excel_for_mac(read, name, line_end):
    assert read(name.upper(), b"\xef\xbb\xbf" + FILES[name].replace(b"\n", line_end))[0] == PAGES


def entries(path, content, **options):
    path.write_bytes(content)
    return [entry for _, entry in File(path, path.name, 0, "").read(Reading(**options))]


@pytest.mark.parametrize("seed", range(5))
def test_random_texts_come_back_as_written(tmp_path, seed):
    draw = random.Random(seed)
    bits = [*"a é雨😀Ａ\u0301\u2028\x85\t,;\"'\\<>&{", "&amp;", "</page>", "WARC/1.0", "]]>", "word " * 2000]
    texts = ["x" + "".join(draw.choices(bits, k=draw.randrange(12))) + "y" for _ in range(20)]
    files = {
        "jsonl": "\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in texts).encode(),
        "warc": warc(*((None, "text/plain", text.encode()) for text in texts)),
        "mediawiki": dump(map(html.escape, texts)),
        "wikiextractor": docs(texts),
        "lines": "\r\n".join(texts).encode(),
        "paragraphs": "\n \n\n".join(texts).encode(),
    }
    for name, content in files.items():
        suffix, cut = draw.choice(list(COMPRESSORS)), draw.randrange(len(content))
        stored = COMPRESSORS[suffix](content[:cut]) + COMPRESSORS[suffix](content[cut:])
        assert [page.text.strip() for page in entries(tmp_path / f"a{suffix}", stored, format=name)] == texts


def test_compressed_responses_are_unpacked_within_the_limit(tmp_path):
    def chunked(body, encoding="gzip"):
        headers = ("Content-Encoding", encoding), ("Transfer-Encoding", "chunked")
        return "200 OK", "text/html", b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body), *headers

    content = warc(chunked(gzip.compress(b"Hi.")), chunked(gzip.compress(bytes(2**27))), chunked(b"\x0b\x01", "br"))
    tracemalloc.start()
    page, *others = entries(tmp_path / "a.warc", content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (page.text, others) == ("Hi.", [Skipped("too_large"), Skipped("unread_encoding")])
    assert peak < 2**27


def test_folders_and_globs(read, tmp_path, monkeypatch):
    for path, text in {"in/a/1.txt": TEXTS[0], "in/b/1.html": f"<p>{TEXTS[1]}</p>", "in/README.md": "No data."}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text, encoding="utf-8")
    (tmp_path / "in/~$open-in-excel.csv").write_bytes(b"\xff")
    assert read(tmp_path / "in")[0] == PAGES
    assert read(f"{tmp_path}/in/**/1.*")[0] == PAGES
    assert read([tmp_path / "in", tmp_path / "in/a/1.txt"])[0] == PAGES
    assert read(tmp_path)[0] == PAGES, "the workspace lies in this folder, and is no source"
    monkeypatch.chdir(tmp_path / "in/a")
    assert read("..")[0] == PAGES
    for name in ("latest", "current"):
        (tmp_path / "in" / name).symlink_to(".")
    assert read(tmp_path / "in")[0] == PAGES


def test_a_tables_empty_text_cell_is_a_counted_drop(read):
    pages, counts = read("a.csv", FILES["a.csv"] + b"Only a title;\n")
    assert pages == PAGES
    assert counts["dropped"]["empty_page"] == 1


def test_a_named_text_field(read):
    content = "".join(json.dumps({"page": {"body": text}}) + "\n" for text in TEXTS).encode()
    assert read("a.jsonl", content, text_field="page.body")[0] == PAGES
    with pytest.raises(InputError, match=r"line 1: there is no field `text`, only: page\. Name one with --text-field"):
        read("a.jsonl", content)


def test_crawled_pages_are_decoded_and_the_rest_is_counted(read):
    text = "夜のうちに川の水が増えたので、町の人々は荷物を丘の上へ運んだ。"
    content = warc(
        ("200 OK", "text/html; charset=Shift_JIS", f"<p>{text}</p>".encode("shift_jis")),
        ("200 OK", "text/html", f'<meta charset="euc-jp"><p>{text}</p>'.encode("euc_jp")),
        ("200 OK", "text/html; charset=nonsense", f"<p>{text}</p>".encode()),
        ("404 Not Found", "text/html", f"<p>{text}</p>".encode()),
        ("200 OK", "image/png", b"\x89PNG"),
    )
    pages, counts = read("a.warc", content, language="ja")
    assert pages == [[text]] * 3
    assert counts["dropped"] == {"http_error_page": 1, "not_html_page": 1}


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        (
            "a.jsonl",
            json_lines(TEXTS[:1]) + b'{"text": oops}\n' + json_lines(TEXTS[1:]),
            "line 2, column 10: this is not",
        ),
        ("a.jsonl", json_lines(TEXTS) + b'{"text": "caf\xe9"}', "line 3: byte 14 is not UTF-8"),
        ("a.jsonl", json_lines(TEXTS) + b'{"text": 7}', "line 3: `text` must be text"),
        ("a.jsonl", b"a" * (2**24 + 9) + b"\n" + json_lines(TEXTS), "line 1: the line is longer than the limit"),
        ("a.jsonl", json_lines(TEXTS) + b"[]", "line 3: each line must be one JSON object"),
        ("a.jsonl.gz", gzip.compress(json_lines(TEXTS))[:-4], "line 3: the compressed data is cut off"),
        ("dump.xml", dump([*TEXTS, "More."])[:-30], "line 4: the dump ends before its closing tag"),
        ("dump.xml", dump([*TEXTS, "a < b"]), "line 4: the XML is broken"),
        ("wiki_00", docs([*TEXTS, "More."])[:-8], "line 11: the file ends inside this <doc>"),
        ("a.warc", responses([*TEXTS, "More."])[:-10], "record 3: the file ends inside this record"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_and_can_be_skipped(read, name, content, fault):
    with pytest.raises(InputError, match=re.escape(f"{name}, {fault}") + r".*\n.*--skip-damaged"):
        read(name, content)
    pages, counts = read(name, content, skip_damaged=True)
    assert pages == PAGES
    assert counts["dropped"] == {"damaged_record": 1}
    assert counts["damage"][0].startswith(f"{name}, {fault}")


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.warc", "dump.xml", "a.warc.gz", "a.jsonl.gz", "a.jsonl.bz2", "a.jsonl.xz", "a.jsonl.zst"]
)
def test_a_cut_never_passes_silently(read, name):
    inner, suffix = re.fullmatch(r"(\w+\.\w+)(.*)", name).groups()
    whole = COMPRESSORS[suffix](FILES[inner])
    # A WARC file that ends between two records is a whole one.
    ends = [match.start() for match in re.finditer(rb"WARC/1\.0|\Z", whole)] if name == "a.warc" else []
    cuts = [cut for cut in range(12, len(whole)) if not any(end - 4 <= cut <= end for end in ends)]
    for cut in random.Random(0).sample(cuts, 60):
        with pytest.raises(InputError, match=re.escape(name) + r", (line|row|record|byte) \d"):
            read(name, whole[:cut])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", b"PNG\0\0", "line 1: this is binary data"),
        ("a.xml", b"<feed>Words.</feed>", "no MediaWiki dump"),
        ("a.jsonl.zst", COMPRESSORS[".zst"](b"a" * 2**20) * 1000, "line 1: the line is longer than the limit"),
        ("a.jsonl.zst", COMPRESSORS[".zst"]((b" " * 1023 + b"\n") * 1024) * 500, "expands more than 500 times"),
        ("a.xml.zst", COMPRESSORS[".zst"](b"<mediawiki>" + b"a" * 2**25), "larger than the limit"),
        ("a.xml", b"<mediawiki>" + b"<a>" * 2**17, "100,000 elements"),
        ("a.warc", b"WARC/1.0\r\n" + b"a" * 2**21, "record 1: the header is larger than the limit"),
        ("a.warc", gzip.compress(FILES["a.warc"]), "The name of a compressed file must say so"),
        ("a.parquet", parquet(["a" * 2**18] * 200, compression="zstd"), "expands more than 500 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_text_is_refused(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "pages_read", "sentence"),
    [
        ("bert-sample_text.txt", {"bert": 3}, "Gold, surely!"),
        ("c4-sample.01.json.gz", {"jsonl": 10}, "Tributes to the mum"),
        ("commoncrawl-whirlwind.warc.gz", {"warc": 1}, "Escopete ye un municipio"),
        ("commoncrawl-whirlwind.warc.wet.gz", {"warc": 1}, "Escopete ye un municipio"),
        ("dolma-cc_en_head-0091.jsonl.gz", {"jsonl": 10}, "We will be starting"),
        ("enwiki-shortened.xml.bz2", {"mediawiki": 206}, "Anarchism is a"),
        ("enwiki-table-markup.xml.bz2", {"mediawiki": 5}, "Estonia received"),
        ("fineweb-style.parquet", {"parquet": 15}, "The coronavirus has"),
        ("jawiki-2022-truncated.xml.bz2", None, "音楽の分類"),
        ("wikiextractor-doc.wiki_00", {"wikiextractor": 100}, "The Premier of"),
        ("wikiextractor-json.wiki_00", {"jsonl": 35}, "Anarchism is a"),
    ],
)
def test_real_files_become_clean_prose(read, shared_data, name, pages_read, sentence):
    path, is_cut = shared_data / "formats" / name, "truncated" in name
    pages, counts = read(path, language="ja" if is_cut else "en", language_filter="none", skip_damaged=is_cut)
    text = "\n".join(one for page in pages for one in page)
    assert f"\n{sentence}" in f"\n{text}"
    assert not re.findall(r"\[\[|\]\]|\{\{|\}\}|\{\||</?(?:ref|br|div|span|doc|p)\b|&\w+;|'''|^==|thumb\|", text, re.M)
    if is_cut:
        assert counts["damage"][0].startswith(f"{name}, line 104786: the dump ends")
    else:
        assert counts["pages_read"] == pages_read
