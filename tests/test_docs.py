"""The manual must not drift from the product."""

import re
import shlex
from pkgutil import resolve_name

import pytest

from causalbert.core.arguments import parse_arguments
from causalbert.launch.cli import COMMANDS
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)


def prose(page):
    return CODE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    for language, code in CODE.findall(page.read_text(encoding="utf-8")):
        if language in ("bash", "sh", "console"):
            for line in re.findall(r"^[$ ]*causalbert (.*)", code.replace("\\\n", " "), re.MULTILINE):
                yield shlex.split(line, comments=True)


def test_every_link_leads_somewhere():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page))]
    assert len(links) > 50
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {path}"
        assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


@pytest.mark.parametrize("words", [words for page in PAGES for words in commands(page)], ids=" ".join)
def test_every_command_is_accepted(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.yaml").touch()
    length = 1 if words[0] in COMMANDS else 2
    settings = resolve_name(f"causalbert.{COMMANDS[' '.join(words[:length])].settings}")
    assert isinstance(parse_arguments(settings, words[length:], program="causalbert", summary=""), settings)
