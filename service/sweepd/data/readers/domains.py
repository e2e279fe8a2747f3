"""Divides one file's rows among the domains and splits that its columns name."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sweepd.data import limits
from sweepd.data.blocks import Block, Labels
from sweepd.data.labels import refuse_near_twins, tidy
from sweepd.data.parts import SPLIT_WORDS, SPLITS, Split, Upload
from sweepd.errors import Invalid


def named(found: Labels, upload: Upload, place: str) -> Labels:
    """A column's values, none of them blank, as the names of domains in sorted order."""
    limits.check(place, len(found.values), limits.MAX_DOMAINS, "domains")
    names = [str(tidy(value)) for value in found.values]
    domains = sorted(set(names))
    refuse_near_twins(domains, f"{place}: the domains")
    if upload.domain and len(domains) > 1:
        raise Invalid(f"{place} names several domains; give the file no domain of its own")
    codes = np.array([domains.index(name) for name in names], np.int16)[found.codes]
    return Labels([upload.domain] if upload.domain else domains, codes)


def first_blank(found: Labels) -> int | None:
    blank = [i for i, value in enumerate(found.values) if tidy(value) is None]
    return int(np.isin(found.codes, blank).argmax()) if blank else None


def divide(block: Block, domains: Labels | None, words: Labels | None = None) -> Iterator[Block]:
    """`words` are the names of splits."""
    if domains is None and words is None:
        yield block
        return
    domains = domains or Labels([block.domain], np.zeros(len(block), np.int16))
    splits: list[Split | None] = list(SPLITS.values()) if words else [block.split]
    group = domains.codes * len(splits)
    if words:
        codes = [splits.index(SPLIT_WORDS[str(word).lower()]) for word in words.values]
        group = group + np.array(codes, np.int16)[words.codes]
    for code in np.unique(group).tolist():
        rows = np.flatnonzero(group == code).astype(np.int32)
        yield replace(
            block,
            domain=str(domains.values[code // len(splits)]),
            split=splits[code % len(splits)],
            x=block.x[rows],
            labels=block.labels and block.labels.take(rows),
            groups=block.groups and block.groups.take(rows),
            id_rows=rows,
            file_rows=rows if block.file_rows is None else block.file_rows[rows],
        )
