import json
import random
import tracemalloc

import pytest

from causalbert.core import tables
from causalbert.core.errors import InputError
from causalbert.core.tables import read_rows

CLEAN = [{"id": "1", "text": 'Rain, "heavy" rain\nfell.', "judgment:Ann": "1"}, {"id": "2", "text": "雨 🌧"}]
CSV = 'id,text,judgment:Ann\n1,"Rain, ""heavy"" rain\nfell.",1\n2,雨 🌧,\n'


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.values for row in read_rows(folder / name, ["text"])]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CSV),
        ("WINDOWS.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("titled.csv", "My candidates,,\n\n" + CSV + ",,\n\n"),
        ("headings.csv", CSV.replace("id,text,judgment:Ann", " ID , Text ,Judgment: Ann")),
        ("spaced.csv", 'id, text, judgment:Ann\n1, "Rain, ""heavy"" rain\nfell.", 1\n2, 雨 🌧, \n'),
        ("semicolons.csv", 'id;text;judgment:Ann\n1;"Rain, ""heavy"" rain\nfell.";1\n2;雨 🌧\n'),
        ("tabs.tsv", 'id\ttext\tjudgment:Ann\t\n1\t"Rain, ""heavy"" rain\nfell."\t1\t\n2\t雨 🌧\t\t\n'),
        (
            "rows.jsonl",
            '\ufeff{"id": "1", "text": "Rain, \\"heavy\\" rain\\nfell.", "judgment:Ann": "1"}\r\n'
            '\r\n{"id": "2", "text": "雨 🌧"}',
        ),
    ],
)
def test_files_as_people_save_them_give_the_clean_rows(name, content, tmp_path):
    assert read(tmp_path, name, content) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2, column .* not JSON"),
        ("a.jsonl", '{"sentence": "a"}', "line 1: `text` is missing. The row has: sentence"),
        ("a.jsonl", "[1]", "one JSON object"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,rain, then floods\n', "line 4: 3 cells under 2 headings"),
        ("a.tsv", 'text\n"Rain" fell\n', "line 2: .*quotes"),
        ("a.tsv", 'text\tlabel\n"Rain\t1\n\nfell."\t0\n', "line 2: a quote opens here and swallows"),
        ("a.tsv", 'group\ttext\tlabel\n\t"Rain\t1\n\twind\t0\n\tfell"\t0\n', "line 2: a quote opens here"),
        ("a.tsv", 'id\ttext\tlabel\n1\t"Rain\n2\twind\n3\tfell"\t0\n', "line 2: a quote opens here"),
        ("a.csv", "id,sentence\n1,a\n", "no header that names text"),
        ("a.csv", "text,Text\na,b\n", "two columns `text`"),
        ("a.csv", "text\ncafé\n".encode("cp1252"), "not UTF-8"),
        ("a.xlsx", "", "must end in"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_long_page_is_read_whole_and_may_be_indented(tmp_path):
    page = "Rain.\n\tIt fell. " * 20_000
    assert read(tmp_path, "a.tsv", f'id\ttext\n1\t"{page}"\n') == [{"id": "1", "text": page}]


@pytest.mark.parametrize(
    ("name", "start", "repeated", "line"),
    [
        ("a.jsonl", '{"text": "a"}\n', "a", 2),
        ("a.csv", "", "a", 1),
        ("a.csv", 'text\na\n"', "never closed\n", 3),
        ("a.tsv", "text\n", '"a\n"\t', 2),
    ],
)
def test_a_row_without_end_is_refused_unread(name, start, repeated, line, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "LONGEST_ROW", 1000)
    (tmp_path / name).write_text(start + repeated * 1_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"line {line}: the row has over 1,000 characters"):
            list(read_rows(tmp_path / name, ["text"]))
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", range(3))
def test_any_rows_come_back_with_their_lines_however_they_are_saved(seed, tmp_path):
    draw, pieces = random.Random(seed), [*'a,;" \\#=雨🌧\x00\x0c\x85\u2028\n', "e\u0301", "NA"]
    for _ in range(50):
        suffix, delimiter = draw.choice([("csv", ","), ("csv", ";"), ("csv", "\t"), ("tsv", "\t"), ("jsonl", "")])
        end, names = draw.choice(["\n", "\r\n"]), draw.sample(["text", "id", "judgment:Ann"], 3)
        path, expected, content = tmp_path / f"a.{suffix}", [], draw.choice(["", "\ufeff"])
        if delimiter:
            content += draw.choice(["", f"A title{end}{end}"]) + delimiter.join(map(str.title, names)) + end
        for _ in range(draw.randrange(6)):
            content += end * draw.randrange(2)
            cells = {name: "".join(draw.choices(pieces, k=draw.randrange(8))) for name in names}
            cells["text"] += "."
            filled = {name: cell for name, cell in cells.items() if cell.strip()}
            expected.append((filled, f"{path}, line {content.count(chr(10)) + 1}"))
            quoted = (
                '"' + cell.replace('"', '""') + '"' if {*cell} & {delimiter, '"', "\n"} else cell
                for cell in cells.values()
            )
            content += (delimiter.join(quoted) if delimiter else json.dumps(filled, ensure_ascii=False)) + end
        path.write_bytes(content.encode())
        assert [(row.values, row.where) for row in read_rows(path, ["text"])] == expected
