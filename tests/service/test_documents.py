import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepd.errors import Invalid
from sweepd.spec import Spec
from sweepd.spec.parsing import parse, validate

SPEC = "name: café\ntrainer: probe\nbudget: {trials: 3}\n"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}x]\n" for i in range(1, 12)
)

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["low", "high", "choices", "x", "trials"]), inner, max_size=3
        )
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "saved",
    [
        SPEC.encode("utf-8-sig"),
        SPEC.encode("utf-16"),
        SPEC.replace("\n", "\r\n").encode(),
        f"---\n# a comment\n{SPEC}...\n".encode(),
        json.dumps(parse(SPEC), indent="\t").encode("utf-8-sig"),
    ],
)
def test_a_spec_reads_the_same_however_it_was_saved(saved):
    assert parse(saved) == {"name": "café", "trainer": "probe", "budget": {"trials": 3}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAUGHS, "aliases written out"),
        ("a: &a [*a]", "levels deep"),
        ("[" * 100_000, "levels deep"),
        ("a: &a {b: 1}\nc: {<<: *a}", "merge keys"),
        ("a: !!python/object/apply:os.getpid []", "constructor"),
        ("a: !!binary aGk=", "not plain data"),
        ("a: 1\na: 2", "duplicate key"),
        ('{"a": 1, "a": 2}', "twice"),
        ("a:\n\tb: 1", "line 2.*not tabs"),
        ("a:\xa01\nb: 2", "line 1 has a no-break space"),
        ('{"a": "\\ud800"}', "half a character"),
        (SPEC.encode("cp1252"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_document_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        parse(text)


@given(st.binary(max_size=60) | st.text("{}[]:,-&*!|>'\"%@`?#\n a1.<", max_size=30))
def test_any_text_is_plain_data_or_refused(text):
    try:
        document = parse(text)
    except Invalid as error:
        assert str(error)
    else:
        assert isinstance(document, dict | list | str | int | float | None)


@given(st.dictionaries(st.sampled_from(list(Spec.model_fields)), values, max_size=3))
def test_any_spec_survives_storing_or_is_refused_in_valid_json(changes):
    try:
        spec = validate(Spec, parse(json.dumps({"trainer": "probe", **changes})))
    except Invalid as error:
        assert json.dumps([str(error), error.problems], allow_nan=False)
    else:
        assert Spec.model_validate(spec.written()) == spec
