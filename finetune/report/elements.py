"""HTML and SVG are built as a tree, so that no text can become markup."""

from xml.etree.ElementTree import Element

from causalbert.core.progress import printable


def element(name: str, /, *children: Element | str, **attributes: str | float) -> Element:
    """The name may carry classes, as in "p.answer"."""
    tag, *classes = name.split(".")
    made = Element(tag, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        made.set(key.replace("_", "-"), printable(value) if isinstance(value, str) else f"{value:.5g}")
    for child in children:
        if not isinstance(child, str):
            made.append(child)
        elif len(made):
            made[-1].tail = (made[-1].tail or "") + printable(child)
        else:
            made.text = (made.text or "") + printable(child)
    return made
