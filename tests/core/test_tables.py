import pytest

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
        ("a.csv", "id,sentence\n1,a\n", "no header that names text"),
        ("a.csv", "text,Text\na,b\n", "two columns `text`"),
        ("a.csv", "text\ncafé\n".encode("cp1252"), "not UTF-8"),
        ("a.xlsx", "", "must end in"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)
