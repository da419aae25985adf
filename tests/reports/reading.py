"""Reports and workbooks, read back as their readers' programs would."""

import io
from html.parser import HTMLParser

from python_calamine import CalamineWorkbook

HOSTILE = ["<img src=x>", "</td><script>", "=1+1", "{=A1}", "SEPT2", "007", "1e5", "{{ 7*7 }}", "<r>&</r>"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.rows, self._texts, self._cell = set(), [], [], [], None
        self.feed(html)
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        if tag == "tr":
            self.rows.append([])
        self._cell = self.rows[-1] if tag in ("td", "th") else None
        if self._cell is not None:
            self._cell.append("")

    def handle_endtag(self, tag):
        self._cell = None

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts.append(data)
        if self._cell is not None:
            self._cell[-1] += data

    @property
    def stands_alone(self):
        loads = self.tags & {"script", "img", "link", "iframe", "object"}
        return not loads and all(link.startswith("#") for link in self.links)


def sheets(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }
