"""Any file and any formula gives a working result or a ValueError."""

import contextlib
import io
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from results import face, rows
from test_saving import RESULTS, edited, npy, saved

import riata
from riata._data.frames.transforms import FUNCTIONS

FRAME = rows(40)
MANY = settings(max_examples=8 * settings().max_examples)
names = st.sampled_from(sorted(RESULTS))
scalars = st.sampled_from(
    [None, True, False, 0, 1, 2, -1, 7, 2**31, 10**30, 0.5, "", "x", "_0_", "logit"]
)
tags = st.sampled_from(
    ["object", "array", "float", "tuple", "range", "dict", "labels", "frozenset"]
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tags, inner, max_size=1),
    max_leaves=4,
)
arrays = st.builds(
    lambda shape, value, dtype: np.full(shape, value).astype(dtype),
    st.lists(st.integers(0, 4), max_size=3),
    st.sampled_from([0, 1, -1, 10**9]),
    st.sampled_from(["f8", "f4", ">f8", "i8", "i4", "u1", "?", "U2", "M8[D]"]),
)


def use(stream):
    """Wrong numbers are beyond telling, but each part must still be usable."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        face(riata.load(stream), FRAME)


def places(value):
    """Every container within a manifest, with each of its keys."""
    for key in (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    ):
        yield value, key
        yield from places(value[key])


@MANY
@given(names, st.data())
def test_changed_bytes_are_noticed_or_harmless(name, data):
    content = bytearray(saved(RESULTS[name]))
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(ValueError):
        assert repr(riata.load(io.BytesIO(content))) == repr(RESULTS[name])


@MANY
@given(names, st.data())
def test_a_rewritten_manifest(name, data):
    def edit(parts):
        container, key = data.draw(st.sampled_from(list(places(parts["riata.json"]))))
        container[key] = data.draw(values)

    use(edited(RESULTS[name], edit))


@MANY
@given(names, arrays, st.data())
def test_a_replaced_array(name, array, data):
    def edit(parts):
        parts[f"{data.draw(st.integers(0, max(len(parts) - 2, 0)))}.npy"] = npy(array)

    use(edited(RESULTS[name], edit))


atoms = st.sampled_from(
    [
        "x",
        "k",
        "g",
        "flag",
        "`<z> é`",
        "count",
        "y",
        ".",
        "0",
        "1",
        "2",
        "-1",
        "2.5",
        "'a'",
        "nope",
        "TRUE",
        "99",
        "1:3",
        "!flag",
        "c(1, 4)",
        "ordered(g)",
        "df=4",
        "NULL",
    ]
)
functions = [*sorted(FUNCTIONS), "as.numeric", "np.log"]
terms = st.recursive(
    atoms,
    lambda inner: (
        st.builds(
            "{} {} {}".format,
            inner,
            st.sampled_from([*"+-*:/^>&", "%in%", "%%", "==", "|", "+"]),
            inner,
        )
        | st.builds("({})".format, inner)
        | st.builds(
            lambda name, given: f"{name}({', '.join(given)})",
            st.sampled_from(functions),
            st.lists(inner, max_size=3),
        )
    ),
    max_leaves=6,
)
noise = st.text("xygk~+-*:/^()`'\",.[]{}=_ 01\\\n\0#$%@!", max_size=12)


@pytest.mark.filterwarnings("ignore:Degrees of freedom", "ignore:Mean of empty slice")
@MANY
@given(
    st.builds("{} ~ {}".format, st.just("y") | terms, terms) | noise | noise.map("y ~ {}".format)
)
def test_any_formula(formula):
    try:
        model = riata.fit_glm(formula, FRAME)
    except ValueError:
        return
    predicted = model.predict(FRAME)
    assert_allclose(
        model.predict(FRAME[3:9]), predicted[3:9], rtol=1e-6, atol=1e-6 * np.abs(predicted).max()
    )
    try:
        content = saved(model)
    except ValueError as error:
        assert "stored one may use only" in str(error)  # noqa: PT017
    else:
        assert_allclose(riata.load(io.BytesIO(content)).predict(FRAME), predicted)
