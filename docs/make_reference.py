"""Writes reference.md from the docstrings of the public names. Run it after changing one of them."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import gibcore
from gibcore import api, nn
from gibcore.ranking.result import Ranking
from gibcore.runs.results import Run

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Python reference

`python docs/make_reference.py` writes this page from the docstrings. For examples, see
[Command line and Python](command-line-and-python.md). Mistakes in the input raise `gibcore.GibError`."""

# The members that are meant for users. The classes' other members serve the app, and may change.
MEMBERS = {
    gibcore.MLGIB: "fit predict_proba candidates explain plot transform fit_transform",
    gibcore.SGIB: "fit transform fit_transform",
    Run: "predictions candidates new_labels explain explanations label_scores edges networks embeddings "
    "coordinates history export predict notes changes",
    Ranking: "table full_table candidates shortlist modules for_module explain verdict enrichment networks "
    "figure save",
    nn.MLGIBConv: "forward bottleneck_loss fit_dictionary set_dictionary reset_parameters",
    nn.SGIB: "forward loss loss_terms",
}


def signature(function: Callable) -> str:
    """Without `self` and the types, which would bury the names."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def section(match: re.Match[str]) -> str:
    """A docstring's section, such as `Args:`, in Markdown."""
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title == "Example":
        return f"```pycon\n{body}\n```\n"
    if title == "Returns":
        return f"**Returns:** {body}\n"
    items = re.sub(r"^(\S+):", r"- `\1`:", body, flags=re.MULTILINE)
    return f"**{title}:**\n\n{items}\n"


def description(thing: object) -> str:
    text = (inspect.getdoc(thing) or "") + "\n"
    return re.sub(r"^(Args|Attributes|Returns|Example):\n((?: .*\n)+)", section, text, flags=re.MULTILINE)


def entry(name: str, thing: Callable | property) -> str:
    call = "" if isinstance(thing, property) else signature(thing)
    return f"### `{name}{call}`\n\n{description(thing)}"


def blocks() -> Iterator[str]:
    yield INTRODUCTION
    yield "## Functions"
    for name in [*api.__all__, "register"]:
        yield entry(f"gibcore.{name}", getattr(gibcore, name))

    first_owner = {}
    for owner, members in MEMBERS.items():
        title = "nn." * owner.__module__.startswith("gibcore.nn") + owner.__name__
        yield f"## {title}"
        if owner is Run:  # users get these two from functions, and never build them
            yield description(Run)
        elif owner is Ranking:
            yield "The ranking of one list, as `gibcore.examine_list` returns it."
        else:
            yield entry(f"gibcore.{title}", owner)
        for name in members.split():
            member = getattr(owner, name)
            if first_owner.setdefault(member, title) == title:
                yield entry(f"{title}.{name}", member)
            else:
                yield f"`{title}.{name}` is the same as `{first_owner[member]}.{name}`."


def page() -> str:
    return "\n\n".join(block.strip() for block in blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
