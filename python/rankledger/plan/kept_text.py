"""Writes chosen lines out as what they are: verbatim, in order, and under their call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from posixpath import basename

from ..ledger.planning import Excerpt, Voice
from .clipping import READ_TOOL
from .kept_history import ParsedHistory

GAP = "..."
_GAPS = f'"{GAP}" marks a gap, and "{GAP}12" one that ends at line 12.'


def legend(*, readable: bool) -> str:
    more = f", or give its id to {READ_TOOL}" if readable else ""
    return (
        f"[Verbatim lines from earlier steps, each under its step's number and call. {_GAPS} "
        f"For the rest, repeat the call{more}.]"
    )


def shortened(excerpts: Sequence[Excerpt], text: str, entry: int | None) -> str:
    """What stands in for an output that is too long. `entry` is where the rest can be read."""
    hidden = len(text) - sum(excerpt.end - excerpt.start for excerpt in excerpts)
    more = f"{READ_TOOL}(id={entry})" if entry else "ask for a smaller part"
    notice = f"[{hidden} characters not shown: {more}. {_GAPS}]"
    return "\n".join([*_lines(excerpts), notice])


class Staleness:
    """Which views of a file a later step has overtaken, by editing or reading it again."""

    def __init__(self, history: ParsedHistory) -> None:
        self._history = history
        self._last_use: dict[str, int] = {}
        self.replaced: list[int] = []
        """The outputs of calls on a file that were made again."""
        views: dict[str, int] = {}
        for at in range(history.start, len(history.pages)):
            page = history.pages[at].page
            if page.files and page.voice is Voice.OUTPUT:
                self._last_use.update(dict.fromkeys(page.files, history.step_of(at)))
                earlier, views[page.answers] = views.get(page.answers), at
                # An answer such as "unchanged" or an error is no new view.
                if earlier and 2 * len(page.text) > len(history.pages[earlier].page.text):
                    self.replaced.append(earlier)

    def remark(self, pages: Sequence[int]) -> str:
        """For pages of the same files, oldest first."""
        files, step_of = self._history.pages[pages[0]].page.files, self._history.step_of
        last = max((self._last_use.get(file, 0) for file in files), default=0)
        if last > step_of(pages[-1]):
            return "maybe stale"
        return f"maybe stale before step {last}" if last > step_of(pages[0]) else ""

    def warning(self, pages: Iterable[int]) -> list[str]:
        """For a note that stays as it is: its files that were used since it was written."""
        pages = sorted(set(pages))
        written = self._history.step_of(pages[-1]) if pages else 0
        files = {file for at in pages for file in self._history.pages[at].page.files}
        stale = sorted(file for file in files if self._last_use.get(file, 0) > written)
        return [f"[Used again since, so maybe stale above: {', '.join(stale)}]"] if stale else []


def sections(
    history: ParsedHistory, excerpts: Sequence[Excerpt], staleness: Staleness, *, readable: bool
) -> list[str]:
    """What several steps show of one file goes under one title, which saves most of a heading."""
    by_page = {at: list(found) for at, found in groupby(excerpts, key=lambda each: each.page)}
    groups: dict[str | tuple[int, int, str], list[int]] = {}
    for at in by_page:
        page = history.pages[at].page
        key = page.path or (history.step_of(at), page.call, page.heading)
        groups[key] = [*groups.pop(key, ()), at]  # The one with the latest page goes last.
    names = Counter(basename(key) for key in groups if isinstance(key, str))
    lines: list[str] = []
    for key, pages in groups.items():
        stale, file = staleness.remark(pages), ""
        if isinstance(key, str) and history.step_of(pages[0]) != history.step_of(pages[-1]):
            file = basename(key)
            lines.append(_remarked(f"## {file if names[file] == 1 else key}", stale))
        for before, at in zip([None, *pages], pages, strict=False):
            title, remarks = _heading(history, at, before, file, readable=readable)
            body = _lines(by_page[at])
            if history.pages[at].page.voice is Voice.CALL:
                title, body = f"{history.step_of(at)}. {''.join(body)}", []
            if not file:
                lines += [_remarked(f"## {title}".rstrip(), *remarks, stale if body else ""), *body]
                continue
            # This heading marks the gaps on both of its sides.
            if lines[-1] == GAP:
                lines.pop()
            lines.append(_remarked(f"{GAP} {title}".rstrip(), *remarks))
            lines += body[1:] if body[:1] == [GAP] else body
    return lines


def _heading(
    history: ParsedHistory, at: int, before: int | None, file: str, *, readable: bool
) -> tuple[str, list[str]]:
    """A page's title and remarks. Neither the `file` nor the call of the page `before` is named."""
    page, step, entries = history.pages[at].page, history.step_of(at), history.item_of(at).entries
    is_output = page.voice is Voice.OUTPUT
    can_be_read = readable and entries and (is_output or page.voice is Voice.USER)
    entry = f"id {entries[0]}" if can_be_read else ""
    if before is not None and (step, page.call) == (
        history.step_of(before),
        history.pages[before].page.call,
    ):
        return "", ["output" if is_output else page.label, entry]
    return f"{step}. {page.heading.removesuffix(f' {file}')}", [page.label, entry]


def _remarked(title: str, *remarks: str) -> str:
    remark = ", ".join(filter(None, remarks))
    return f"{title} ({remark})" if remark else title


def _lines(excerpts: Iterable[Excerpt]) -> list[str]:
    lines: list[str] = []
    is_whole = True
    for excerpt in excerpts:
        if excerpt.number > 1 or not excerpt.starts_page:
            lines.append(f"{GAP}{excerpt.number or ''}")
        lines.append(excerpt.text)
        is_whole = excerpt.ends_page
    return lines if is_whole else [*lines, GAP]
