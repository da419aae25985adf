"""Users' text, made safe for the places that would read it as markup."""

import html
import re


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
