"""A type checker sees each public function's whole signature."""

import inspect
import os
from pathlib import Path

import pytest
from mypy import api

import riata
from riata._support import choices

FUNCTIONS = [own for name in riata.__all__ if inspect.isfunction(own := getattr(riata, name))]
RIGHT = """
import riata
X, y = [[1.0]], [1.0]
cv = riata.cv_path(X, y, l1_ratio=0.5, family="binomial", penalty_factor=[1], measure="auc")
cv.at("min").predict(X, kind="class")
riata.fit_path(X, y, family=riata.families.Binomial("probit"), missing="drop")
riata.stepwise(X, y, criterion=3, direction="forward")
"""
WRONG = [
    "riata.fit_path(X, y, l1ratio=0.5)",
    "riata.cv_path(X, y, penaltyfactor=[1])",
    "riata.fit_path(X, y, family='binomal')",
    "riata.cv_path(X, y, measure='acu')",
    "riata.fit_glm(X, y, se='HC9')",
    "riata.best_model(X, y, criterion='BIC')",
    "riata.best_subsets(X, y, method='seqrep')",
    "riata.families.Cox('exact')",
    "cv.at('lambda.min')",
    "cv.predict(X, kind='probability')",
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda own: own.__name__)
def test_no_signature_hides_keywords(function):
    kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    assert inspect.Parameter.VAR_KEYWORD not in kinds


def test_cross_validation_takes_every_option_of_a_path_with_its_default():
    of_path, of_cv = (inspect.signature(own).parameters for own in (riata.fit_path, riata.cv_path))
    assert {name: of_cv[name].default for name in of_path} == {
        name: own.default for name, own in of_path.items()
    }


def test_mypy_passes_right_calls_and_finds_each_wrong_one(tmp_path, monkeypatch):
    (program := tmp_path / "program.py").write_text(RIGHT + "\n".join(WRONG))
    (tmp_path / "riata").symlink_to(Path(riata.__file__).parent)
    monkeypatch.chdir(tmp_path)
    options = ["--follow-imports=silent", "--no-site-packages", f"--cache-dir={os.devnull}"]
    lines = api.run([*options, program.name])[0].splitlines()
    found = {int(line.split(":")[1]) for line in lines if ": error:" in line}
    first = RIGHT.count("\n") + 1
    assert found == set(range(first, first + len(WRONG))), "\n".join(lines)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        (choices.FamilyName, lambda d: riata.fit_path(d.X, d.y, family="?")),
        (choices.CriterionName, lambda d: riata.stepwise(d.X, d.y, criterion="?")),
        (choices.Direction, lambda d: riata.stepwise(d.X, d.y, direction="?")),
        (choices.Missing, lambda d: riata.fit_glm(d.X, d.y, missing="?")),
        (choices.StandardErrors, lambda d: riata.fit_glm(d.X, d.y, se="?")),
        (choices.Unseen, lambda d: riata.fit_glm(d.X, d.y).predict(d.X, unseen="?")),
        (choices.RidgeRule, lambda d: riata.fit_ridge(d.X, d.y).at("?")),
        (choices.RidgeScale, lambda d: riata.convert_lambda(1, "?", "Ridge", d.y)),
        (choices.PathAxis, lambda d: riata.fit_path(d.X, d.y).plot(against="?")),
        (choices.SubsetCriterion, lambda d: riata.best_subsets(d.X, d.y, folds=3).best("?")),
    ],
)
def test_the_types_list_the_words_that_are_taken(d, words, call):
    with pytest.raises(ValueError, match="must be one of") as caught:
        call(d)
    assert set(str(caught.value).split("'")[1:-2:2]) == set(choices.words_of(words))


@pytest.mark.parametrize(
    ("function", "keyword", "hint"),
    [
        (riata.cv_path, "alpha", "glmnet's alpha.*l1_ratio.*scikit-learn's.*lambdas"),
        (riata.cv_path, "nfolds", "here it is called 'folds'"),
        (riata.fit_glm, "sample_weight", "here it is called 'weights'"),
        (riata.fit_path, "l1ratio", "did you mean 'l1_ratio'"),
        (riata.fit_path, "nfolds", "unexpected keyword argument 'nfolds'$"),
    ],
)
def test_an_unknown_keyword_is_explained(d, function, keyword, hint):
    with pytest.raises(TypeError, match=hint):
        function(d.X, d.y, **{keyword: 1})
