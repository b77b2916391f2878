"""Strips wikitext to its paragraphs in one pass over its brackets. Tables, lists, captions and references go."""

import re
from collections.abc import Callable

GAP = "\ufffc"
"""Stands where a formula was. The sentence around it has lost its sense, and is dropped later."""

_DEEPEST_NESTING = 40

_HIDDEN_TAGS = "ref|references|gallery|timeline|imagemap|score|graph|syntaxhighlight|source|pre|table|includeonly"
_HIDDEN_TAGS += "|templatedata|mapframe|hiero"
_FORMULA_TAGS = ("math", "chem", "ce")
_OPENING = re.compile(rf"<!--|<({_HIDDEN_TAGS}|{'|'.join(_FORMULA_TAGS)})(?:\s[^<>]*)?(?<!/)>", re.IGNORECASE)
_PLAIN_LINK = re.compile(r"\[\[(?:[^\[\]{}|:\n]*+\|)?([^\[\]{}|:\n]*+)\]\]")
_BRACKET = re.compile(r"(\{\{|\}\}|\[\[|\]\]|\n[: ]*+\{\||\n *+\|\}(?!\}))")
_CLOSERS = {"{{": "}}", "[[": "]]", "{|": "|}"}
_NOT_SHOWN = re.compile(
    r"\s*(?:(?i:file|image|category|media)|ファイル|画像|カテゴリ|[a-z]{2,3}(?:-[a-z-]+)?|simple)\s*:"
)
_NOT_PARAGRAPH = re.compile(r"\n(?:[*#:;=|!]|----)[^\n]*")
_EXTERNAL_LINK = re.compile(r"\[(?:https?:|ftp:)?//[^\s\[\]]*+ ?([^\[\]\n]*+)\]")
_INLINE_MARKUP = [
    (re.compile(r"<br\b[^<>]*>", re.IGNORECASE), " "),
    (re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*+(?:\s[^<>\n]*+|/)?>"), ""),
    (re.compile(r"''(?:'''|')?"), ""),
    (re.compile(r"__[A-Z]+__"), ""),
    # What stood around a template or reference that is gone.
    (re.compile(r"「」|『』"), GAP),
    (re.compile(r"\n *[,、]"), "\n" + GAP),
    (re.compile(r" (?<!  ) *+(?=[,.;)](?:\s|$)|[、。）])"), ""),
    (re.compile(r"([,:;、])[,;、]+"), r"\1"),
]


def strip_wikitext(source: str) -> str:
    text = _resolve_brackets("\n" + _PLAIN_LINK.sub(_label, _without_hidden(source)))
    text = _EXTERNAL_LINK.sub(_label, _NOT_PARAGRAPH.sub("\n", text))
    for pattern, replacement in _INLINE_MARKUP:
        text = pattern.sub(replacement, text)
    return text


def _label(link: re.Match[str]) -> str:
    return link[1]


def _without_hidden(text: str) -> str:
    """Removes comments and the elements whose content is not prose."""
    pieces, position = [], 0
    never_closed: set[str] = set()  # Searching for the same missing tag again and again would take quadratic time.
    while opening := _OPENING.search(text, position):
        tag = (opening[1] or "").lower()
        pieces += [text[position : opening.start()], GAP if tag in _FORMULA_TAGS else ""]
        position = opening.end()
        if tag not in never_closed:
            if closing := re.compile(rf"</(?i:{tag})\s*>" if tag else "-->").search(text, position):
                position = closing.end()
            else:
                never_closed.add(tag)
    return "".join([*pieces, text[position:]])


def _resolve_brackets(text: str) -> str:
    """Replaces templates, links and tables, innermost first. A lone bracket stays, and marks its sentence."""
    first, *rest = _BRACKET.split(text)
    openers, contents = [""], [[first]]
    for token, following in zip(rest[::2], rest[1::2], strict=True):
        bracket = token[-2:]
        if bracket in _CLOSERS and len(openers) < _DEEPEST_NESTING:
            openers.append(bracket)
            contents.append([following])
            continue
        depth = next((n for n in range(len(openers) - 1, 0, -1) if _CLOSERS[openers[n]] == bracket), 0)
        if depth:
            shown = _RENDERERS[openers[depth]]("".join(contents[depth]))
            del openers[depth:], contents[depth:]
            contents[-1] += [shown, following]
        else:
            contents[-1] += [token, following]
    return "".join(opener + "".join(content) for opener, content in zip(openers, contents, strict=True))


def _link(content: str) -> str:
    return "" if _NOT_SHOWN.match(content) else content.split("|", 1)[-1].removeprefix(":")


def _template(content: str) -> str:
    """Most templates are boxes and notes. Those in the table stand for words of a sentence."""
    name, _, rest = content.partition("|")
    name = name.strip().lower()
    if not (render := _TEMPLATES.get("lang-" if name.startswith("lang-") else name)):
        return ""
    return render([argument.strip() for argument in rest.split("|") if "=" not in argument] or [""])


def _quantity(arguments: list[str]) -> str:
    """{{convert|5|to|7|km|mi}} is "5 to 7 km"."""
    is_range = len(arguments) > 3 and arguments[1] in ("-", "–", "to", "and", "or", "by", "x", "×")
    return " ".join(arguments[: 4 if is_range else 2])


def _constant(text: str) -> Callable[[list[str]], str]:
    return lambda _: text


_FIRST_ARGUMENT = "lang- nowrap nobr nq small smaller big sc em abbr nihongo ill sic sup sub mvar var val ipa angbr"
_FIRST_ARGUMENT += " 仮リンク 読み仮名 ruby ルビ en"
_TEMPLATES: dict[str, Callable[[list[str]], str]] = {
    **dict.fromkeys(_FIRST_ARGUMENT.split(), lambda arguments: arguments[0]),
    **dict.fromkeys(("lang", "transl", "transliteration", "script", "unicode"), lambda arguments: arguments[-1]),
    **dict.fromkeys(("convert", "cvt"), _quantity),
    **dict.fromkeys(("math", "tmath", "chem", "chem2", "frac", "sfrac", "e"), _constant(GAP)),
    **dict.fromkeys(("snd", "spnd", "spaced ndash"), _constant(" – ")),
    "as of": lambda arguments: f"As of {arguments[0]}",
    "circa": lambda arguments: f"c. {arguments[0]}",
    "和暦": lambda arguments: f"{arguments[0]}年",
    "ndash": _constant("–"),
    "mdash": _constant("—"),
    "nbsp": _constant(" "),
    "'": _constant("’"),
    "'s": _constant("’s"),
}
_RENDERERS: dict[str, Callable[[str], str]] = {"{{": _template, "[[": _link, "{|": lambda _: "\n"}
