"""What each column of an upload's tables is for."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from sweepd.data.blocks import Labels, Reading
from sweepd.data.parts import SPLIT_WORDS
from sweepd.data.readers import domains
from sweepd.data.readers.tables import grouping, kinds, label_column, lacking
from sweepd.data.readers.tables.columns import SAMPLE_ROWS, Columns, codes, held_pairs
from sweepd.data.readers.tables.table import DOMAIN_NAMES, LABEL_NAMES, Table, distinct
from sweepd.errors import Invalid
from sweepd_spaces.schema import Column, Kind, Role, column_key
from sweepd_trainers.cells import is_text, matches, numbers
from sweepd_trainers.contract import Array

_ID = re.compile(
    r"(?i:id|index|idx|level_0|uuid|#|no\.|nr\.?|row([ _]?(id|no|num|number))?|.*[ _.-]id|id[ _].*)"
    r"|.*[a-z]I[dD]"
)
_SITES = re.compile(r"site|hospital|cent(er|re)|clinic|data ?set|source|study|cohort|batch|lab")
_KEEP = "; `keep` makes it a feature"
_REASONS: dict[Role, str] = {
    "split": "gives each row's split",
    "id": f"an id, returned beside predictions{_KEEP}",
    "group": "the group: its rows stay on one side of every split",
}


def spelling_matters(names: Sequence[str], reading: Reading) -> list[bool]:
    """Whether each column's cells may be names, though they look like numbers."""
    options = reading.options
    named = [options.label, options.domain_column, options.group, options.id, *options.ignore]
    named += [column for column, kind in options.kinds if kind != "number"]
    if reading.known:
        named += [c.name for c in reading.known.table if c.kind != "number" or c.role != "feature"]
    keys = {*LABEL_NAMES, *DOMAIN_NAMES, *map(column_key, filter(None, named))}
    return [
        bool(column_key(name) in keys or _ID.fullmatch(name) or grouping.PERSON.fullmatch(name))
        for name in names
    ]


class Roles:
    def __init__(self, columns: Columns, reading: Reading) -> None:
        self._columns, self._reading = columns, reading
        options = reading.options
        unread = set(map(column_key, columns.unread))
        ignore = [name for name in options.ignore if column_key(name) not in unread]
        self._ignored = {columns.given(name, "ignore") for name in ignore}
        self._kinds = {columns.given(name, "kind"): cast(Kind, k) for name, k in options.kinds}
        self._kept = {columns.given(name, "keep") for name in options.keep} | self._kinds.keys()
        given = {
            option: columns.given(name, option)
            for option in ("label", "domain_column", "group", "id")
            if (name := getattr(options, option))
        }
        self._refuse_contradictions(given)
        taken = {*self._ignored, *self._kept, *given.values()}
        self._free = [key for key in columns.names if key not in taken]

        self.domain = given.get("domain_column") or self._claim(self._domain())
        self.split = self._claim(self._split())
        plain = [key for key in self._free if not self._is_named_id(key)]
        self.label = given.get("label") or self._claim(label_column.guess(columns, plain, reading))
        self.domains = [self._domains_of(table) for table in columns.tables]
        self.group = given.get("group") or self._claim(self._group())
        self.id = given.get("id") or self._claim(self._id()) or self.group
        self.by_stem = False
        """Whether the group is what is left of a cell without its last number."""
        if self.group and (stems := grouping.stems(sample := columns.sample(self.group))):
            self.by_stem = True
            reading.notes.append(f"The group of {sample[0].as_py()!r} is {stems[0].as_py()!r}.")

    def schema(self) -> list[Column]:
        roles: dict[str | None, Role] = {self.id: "id", self.group: "group", self.split: "split"}
        roles |= {self.domain: "domain", self.label: "label"}
        table = []
        for key, name in self._columns.names.items():
            kind = self._kinds.get(key) or self._columns.kind(key)
            column = Column(name=name, kind=kind or "number", role=roles.get(key, "feature"))
            if column.role in ("label", "domain", "split"):
                column.kind = "boolean" if kind == "boolean" else "category"
            if column.role == "feature" and (reason := self._reason_to_ignore(key)):
                column.role, column.reason = "ignored", reason
            elif column.role == "feature" and kind == "text":
                column.kind = "category"
            column.reason = column.reason or _REASONS.get(column.role)
            table.append(column)
        for name, why in self._columns.unread.items():
            table.append(Column(name=name, kind="text", role="ignored", reason=why))
        self._check([column_key(c.name) for c in table if c.role == "feature"], table)
        return table

    def _refuse_contradictions(self, given: dict[str, str]) -> None:
        uses = [*given.items(), *(("ignore", key) for key in self._ignored)]
        uses += [("kind" if key in self._kinds else "keep", key) for key in self._kept]
        first: dict[str, str] = {}
        for option, key in uses:
            other = first.setdefault(key, option)
            if other != option and {other, option} != {"group", "id"}:
                name = self._columns.names[key]
                raise Invalid(f"`{option}` and `{other}` both name {name!r}; leave one out")
        options = self._reading.options
        if len({(column_key(name), kind) for name, kind in options.kinds}) > len(self._kinds):
            raise Invalid("`kind` gives one column two kinds; leave one out")

    def _claim(self, key: str | None) -> str | None:
        if key in self._free:
            self._free.remove(key)
        return key

    def _is_named_id(self, key: str) -> bool:
        return key in self._columns.indexes or bool(_ID.fullmatch(self._columns.names[key]))

    def _domain(self) -> str | None:
        if all(table.upload.domain for table in self._columns.tables):
            return None
        found = [key for key in self._free if key in DOMAIN_NAMES]
        return label_column.only(self._columns, found, "domain", "domain_column")

    def _split(self) -> str | None:
        for key in ("split", "set", "subset"):
            if key in self._free and all(map(is_text, found := self._columns.cells(key))):
                words = {word.lower() for cells in found for word in cells.unique().tolist()}
                if words <= SPLIT_WORDS.keys():
                    return key
        return None

    def _domains_of(self, table: Table) -> Labels:
        if (found := table.distinct(self.domain)) is None:
            return Labels([table.own_place[0]], np.zeros(len(table.lines), np.int16))
        name = self._columns.names[str(self.domain)]
        if (row := domains.first_blank(found)) is not None:
            raise Invalid(
                f"{table.place(row, name)} is empty; every row needs a domain, so fill it in or "
                "remove the row, or name another `domain_column`"
            )
        return domains.named(found, table.upload, f"column {name!r} of {table.file}")

    @cached_property
    def _sampled_domains(self) -> Array:
        seen: dict[object, int] = {}
        places = [[seen.setdefault(name, len(seen)) for name in d.values] for d in self.domains]
        pairs = zip(places, self.domains, strict=True)
        return np.concatenate([np.array(at)[found.codes[:SAMPLE_ROWS]] for at, found in pairs])

    @cached_property
    def _sampled_labels(self) -> Array:
        return codes(self._columns.sample(str(self.label)))

    def _is_personal(self, key: str) -> bool:
        """Whether it is named as people are, and has too many values to be a category."""
        if not grouping.PERSON.fullmatch(key) or self._columns.kind(key) in ("date", "boolean"):
            return False
        values = self._columns.sample(key).unique()
        enough = len(values) >= grouping.FEWEST or matches(values, r"\d") > 2
        return enough and not (numbers(values) % 1 > 0).any()

    def _group(self) -> str | None:
        named = [key for key in self._free if self._is_personal(key)]
        named += [k for k in self._free if self._is_named_id(k) and not self._counts_rows(k)]
        others = [key for key in self._free if key not in named and self._could_name_groups(key)]
        for key in (*named, *others):
            sample = self._columns.sample(key)
            stems = grouping.stems(sample)
            groups, labels = codes(sample if stems is None else stems), self._sampled_labels
            by_name = key in named and stems is None and key not in self._columns.indexes
            likely = by_name or grouping.gives_away_labels(groups, labels)
            if likely and grouping.can_split(groups, self._sampled_domains, labels):
                self._reading.notes.append(
                    f"{self._columns.names[key]!r} looks like people or things with several rows "
                    "each, so it is the group; `group`, `keep` or `ignore` overrides that."
                )
                return key
        return None

    def _could_name_groups(self, key: str) -> bool:
        if self._columns.kind(key) != "number":
            return self._columns.kind(key) in ("category", "text")
        steps = np.diff(numbers(self._columns.cells(key, 200)[0]))
        return bool(((steps == 0) | (steps == 1)).all() and steps.any())

    def _id(self) -> str | None:
        columns = self._columns
        filled = [key for key in self._free if columns.kind(key)]
        found = [k for k in filled if _ID.fullmatch(columns.names[k]) or self._is_personal(k)]
        found += [key for key in filled if columns.kind(key) == "text"]
        found += [k for k in filled if k in columns.indexes and not k.startswith(("unnamed", "__"))]
        found += [k for k in filled if k not in columns.indexes and self._counts_rows(k)]
        for key in found:
            sample = columns.sample(key)
            pairs = np.stack([self._sampled_domains, codes(sample)])
            pairs = pairs[:, pairs[1] >= 0]
            short = sample.nbytes < 200 * len(sample)
            if short and np.unique(pairs, axis=1).shape[1] >= 0.5 * pairs.shape[1]:
                return key
        return None

    def _counts_rows(self, key: str) -> bool:
        is_number = self._columns.kind(key) == "number"
        return is_number and all(map(kinds.counts_rows, self._columns.cells(key)))

    def _reason_to_ignore(self, key: str) -> str | None:
        kind = self._columns.kind(key)
        if key in self._kept:
            return None
        if key in self._ignored:
            return "left out with `ignore`"
        if key in self._columns.indexes:
            return "a data frame's index"
        if self._is_named_id(key) or self._is_personal(key):
            return f"an id, by its name; `group` keeps its rows together, and{_KEEP[1:]}"
        if kind is None:
            return "empty"
        if key in (*LABEL_NAMES, "domain") or self._repeats_label(key):
            return f"named like a label or domain{_KEEP}"
        if kind == "text":
            return f"text that seldom repeats{_KEEP}"
        if kind == "category" and sum(map(kinds.count_filled, self._columns.cells(key))) < 3:
            return f"nearly empty{_KEEP}"
        if self._counts_rows(key):
            return f"an index, since it counts the rows{_KEEP}"
        if values := self._one_value_a_domain(key):
            if values > 1:
                return f"one value in each domain, so it only names the domain{_KEEP}"
            if kind != "number":
                return f"the same in every row{_KEEP}"
        return None

    def _repeats_label(self, key: str) -> bool:
        """As `species_name` does beside `species`. Under an unrelated name, it is only noted."""
        words = {*re.findall(r"[^\W\d_]+", key)}
        related = bool(words & {*LABEL_NAMES, *re.findall(r"[^\W\d_]{3,}", str(self.label))})
        if not (related or self._columns.kind(key) in ("category", "boolean")):
            return False
        pairs = np.stack([codes(self._columns.sample(key)), self._sampled_labels])
        pairs = pairs[:, (pairs >= 0).all(axis=0)]
        found = np.unique(pairs[:, :2000], axis=1)
        same = 1 < found.shape[1] == len(set(found[0])) == len(set(found[1]))
        if same and not related and pairs.shape[1] >= 20:
            name = self._columns.names[key]
            self._reading.notes.append(
                f"{name!r} alone tells the label; give `ignore` if new rows will not have it."
            )
        return same and related

    def _one_value_a_domain(self, key: str) -> int:
        """How many values it has, if each domain has one; otherwise 0."""
        seen: dict[object, str] = {}
        for most in (200, None):  # the first rows settle nearly every column
            for table, found in zip(self._columns.tables, self.domains, strict=True):
                cells = table.column(key, most)
                if cells is None or len(cells.unique()) > len(found.values):
                    return 0
                values = distinct(cells)
                pairs = held_pairs(values.codes, found.codes[:most])
                for code, domain in pairs:
                    value = str(values.values[code])
                    if not value or seen.setdefault(found.values[domain], value) != value:
                        return 0
                if 5 * len(pairs) > len(found.codes):
                    return 0
        return len(set(seen.values()))

    def _check(self, features: list[str], schema: list[Column]) -> None:
        columns = self._columns
        if not features:
            why = "; ".join([f"{c.name[:60]!r}: {c.reason}" for c in schema if c.reason][:5])
            raise Invalid(f"{columns.tables[0].file} has no column to learn from ({why})")
        for table in columns.tables:
            lacking.check(table, columns, features, self._kept)
        sites = [k for k in features if _SITES.fullmatch(k) and columns.kind(k) == "category"]
        if sites and not self._sampled_domains.any():
            name = columns.names[sites[0]]
            self._reading.notes.append(f"If {name!r} names the domains, give `domain_column`.")
