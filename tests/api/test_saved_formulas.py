"""A saved formula holds riata's own state, never learns again, and outlives format 1."""

import ast
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from r_formulas import NEW, TRAINING
from test_saving import edited, npy, saved

import riata
from riata._data.frames.functions.stateful import Stateful
from riata._data.frames.transforms import ABBREVIATIONS, CONSTANTS, FUNCTIONS
from riata._saving.formulas import NAMES

FORMAT_1 = Path(__file__).parents[1] / "saved" / "format-1-formulas"
FACES = json.loads((FORMAT_1 / "faces.json").read_text())
LEARNERS = [
    *("poly(x, 2)", "bs(x, 4)", "ns(x, 2)", "cr(x, 3)", "cc(x, 3)", "scale(x)", "center(x)"),
    *("cut(x, 3)", "factor(g, labels='L')", "C(g)", "ordered(g)", "as_ordered(g)", "Surv(x, flag)"),
    *("relevel(g, 'q')", "as_numeric(o)", "as_integer(o)"),
]
SUMMARISERS = ["I(x - mean(x))", "I(x - x.mean())", "I(x - np.quantile(x, 0.2))"]


@pytest.mark.parametrize("name", FACES)
def test_a_format_1_formula_predicts_as_it_did(name):
    expected, model = FACES[name], riata.load(FORMAT_1 / f"{name}.riata")
    for own in (model, riata.load(io.BytesIO(saved(model)))):
        assert own.feature_names == expected["feature_names"]
        assert_allclose(own.predict(NEW), expected["predicted"], rtol=1e-11)
        assert_allclose(own.predict(NEW[3:4]), expected["predicted"][3], rtol=1e-11)
        assert_allclose(riata.assess(own, NEW).deviance, expected["deviance"], rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("polynomials", '"norms2"', '"norms"'),
        ("polynomials", '["center"', '["centre"'),
        ("b_splines", '["knots"', '["breaks"'),
        ("b_splines", "degree=two", "degree=_0_"),
        ("b_splines", "degree=two", "degree=print()"),
        ("cubic_splines", '["cyclic"', '["periodic"'),
    ],
)
def test_a_damaged_format_1_formula_is_refused(name, old, new):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(FORMAT_1 / f"{name}.riata") as source,
        zipfile.ZipFile(stream, "w") as copy,
    ):
        for part in source.namelist():
            copy.writestr(part, source.read(part).replace(old.encode(), new.encode()))
    with pytest.raises(ValueError, match="damaged"):
        riata.load(stream)


def test_every_name_can_be_saved_and_every_learner_is_tried():
    assert {*FUNCTIONS, *CONSTANTS, *ABBREVIATIONS} - {"np"} == NAMES
    learners = {name for name, own in FUNCTIONS.items() if isinstance(own, Stateful)}
    assert {ast.parse(term, mode="eval").body.func.id for term in LEARNERS} == learners


def stored_expression(parts):
    objects = parts["riata.json"]["objects"]
    return next(own["fields"] for own in objects if own["kind"] == "Expression")


def stored_state(parts):
    return stored_expression(parts)["learnt"]["dict"][0][1]["dict"]


@pytest.mark.parametrize("term", [*LEARNERS, *SUMMARISERS, "I(o > 'lo')", "I(g > 'p')"])
def test_new_rows_never_teach_a_transform(term):
    model = riata.fit_glm(f"y ~ {term}", TRAINING)
    expression = model._predictor.encoding.coded_terms[0].parts[0].variable.expression
    expression.learnt.clear()
    expression.summaries.clear()
    for rows in (NEW, NEW[:1]):
        with pytest.raises(ValueError, match="cannot evaluate"):
            model.predict(rows)
    assert expression.learnt == expression.summaries == {}


@pytest.mark.parametrize("term", LEARNERS + SUMMARISERS)
def test_a_file_that_lacks_a_state_is_refused(term):
    def forget(parts):
        stored_expression(parts).update(learnt={"dict": []}, summaries={"dict": []})

    with pytest.raises(ValueError, match="damaged.*it lacks"):
        riata.load(edited(riata.fit_glm(f"y ~ {term}", TRAINING), forget))


@pytest.mark.parametrize("term", [*LEARNERS, "I(o > 'lo')"])
def test_each_field_of_a_state_is_checked(term):
    model, states = riata.fit_glm(f"y ~ {term}", TRAINING), []
    edited(model, lambda parts: states.append(stored_state(parts)))
    for place, (_, value) in enumerate(states[0]):

        def rename(parts, place=place):
            stored_state(parts)[place][0] += "_"

        def retype(parts, place=place):
            stored_state(parts)[place][1] = {"tuple": []}

        def replace_array(change, value=value):
            file = f"{value['array']}.npy"
            return lambda parts: parts.update({file: npy(change(np.load(io.BytesIO(parts[file]))))})

        edits = [rename, retype]
        if isinstance(value, dict):
            changes = [lambda own: own * np.nan, lambda own: own[None], lambda own: own[:-2]]
            edits += map(replace_array, changes)
        for edit in edits:
            with pytest.raises(ValueError, match="damaged.*state of"):
                riata.load(edited(model, edit))


@pytest.mark.parametrize("summary", [[1.0, 2.0], "x", None, {"object": 0}])
def test_a_summary_is_checked(summary):
    def edit(parts):
        stored_expression(parts)["summaries"]["dict"][0][1] = summary

    with pytest.raises(ValueError, match="damaged"):
        riata.load(edited(riata.fit_glm("y ~ I(x - mean(x))", TRAINING), edit))


def test_what_led_to_a_summary_is_not_kept():
    content = saved(riata.fit_glm("y ~ I(x - mean(c(x, z)))", TRAINING))
    assert TRAINING.x.to_numpy()[:4].tobytes() not in content
