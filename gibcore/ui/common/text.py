"""Users' text, made safe for the places that would read it as markup."""

import html
import re
from collections.abc import Iterable


def plain(text: object) -> str:
    """For Streamlit's Markdown: labels, captions and messages.

    Escaping punctuation stops Markdown itself. Emoji codes, links and arrows are found after unescaping,
    so an invisible word joiner breaks those up.
    """
    joined = re.sub(r"(?<=:)(?=//|[\w+/-]+:)|(?<=www)(?=\.)|(?=@)|(?<=[-<>~])(?=[->=])", "\u2060", str(text))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)


def in_chart(text: object) -> str:
    """For Plotly's text, which renders some HTML, TeX between dollars and %{templates}."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def in_tooltip(text: object) -> str:
    """For ECharts' tooltips, which are HTML with {templates}."""
    return html.escape(str(text)).replace("{", "&#123;")


def in_label(text: object) -> str:
    """For ECharts' labels, which are plain text with {templates}."""
    return str(text).replace("{", "{\u2060")


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def shortened(name: str, most: int) -> str:
    """Without its middle, since names often differ only at the end."""
    head = (most - 1) // 2
    return name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}"


def told_apart(names: Iterable[str], most: int) -> list[str]:
    """Shortened to `most` characters, but for names that would then read alike."""
    names = list(names)
    short = [shortened(name, most) for name in names]
    return [name if short.count(text) > 1 else text for name, text in zip(names, short, strict=True)]
