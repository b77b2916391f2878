"""Figures and lists as a report writes them."""

from collections.abc import Sequence


def points(score: float) -> str:
    return f"{100 * score:.1f}"


def signed(score: float) -> str:
    return f"{100 * score:+.1f}".replace("-", "−")


def between(interval: tuple[float, float]) -> str:
    return " to ".join(map(signed, interval))


def short(count: float) -> str:
    for suffix, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= 0.9995 * size:
            return f"{count / size:.3g}{suffix}"
    return f"{count:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
