"""Which of two classes is the one looked for, and so the one that F1 is of."""

from collections.abc import Sequence

from sweepd.data.labels import tidy
from sweepd_spaces.strict import FieldError, unknown
from sweepd_trainers.problem import Label, sorted_order

_YES = "1 +1 true t yes y positive pos + +ve present"
_NO = (
    "false f no n negative neg - -ve absent none other normal healthy well benign control ham "
    "clean legitimate ok"
)
_NOT = ("no ", "not ", "non ", "no-", "not-", "non-", "no_", "not_", "non_")


def default(classes: Sequence[Label], rows: Sequence[int]) -> int:
    """The position of the one that the names point to, or else of the one with fewer `rows`."""
    names = [str(tidy(label)).casefold() for label in classes]
    if sorted(names) in (["1", "2"], ["f", "m"]):  # codes of two equals, and no yes or no
        names = ["", ""]

    def leaning(name: str) -> int:
        is_no = name in ("0", "-1", *_NO.split()) or name.startswith(_NOT)
        return (name in _YES.split()) - is_no

    return max(sorted_order(classes)[::-1], key=lambda i: (leaning(names[i]), -rows[i]))


def named(classes: Sequence[Label], given: Label) -> int:
    """The position of the class that `data.positive` names. Raises `FieldError`."""
    if len(classes) != 2:
        message = f"there are {len(classes):,} classes, and F1 is their mean; leave this out"
        raise FieldError("data.positive", given, message)
    names = [str(tidy(label)) for label in classes]
    wanted = [str(tidy(given))]
    if isinstance(given, bool):  # as some YAML writers and readers have these
        wanted += ["yes", "on", "1"] if given else ["no", "off", "0"]
    elif isinstance(classes[0], bool):
        wanted.append({"1": "True", "0": "False"}.get(wanted[0], ""))
    for key in (str, str.casefold):
        for i, name in enumerate(names):
            if key(name) in map(key, wanted):
                return i
    raise FieldError("data.positive", given, unknown("class", str(given), names))
