import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from results import assert_same, every_result, face, rows

import riata

RESULTS = every_result()
SAVED = Path(__file__).parents[1] / "saved"


def saved(result):
    stream = io.BytesIO()
    riata.save(result, stream)
    return stream.getvalue()


def edited(result, edit, compression=zipfile.ZIP_STORED):
    """The file, after `edit` has changed a mapping from its parts' names to their contents."""
    source, stream = zipfile.ZipFile(io.BytesIO(saved(result))), io.BytesIO()
    parts = {name: source.read(name) for name in source.namelist()}
    parts["riata.json"] = json.loads(parts["riata.json"])
    edit(parts)
    parts["riata.json"] = json.dumps(parts["riata.json"])
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream


def test_every_kind_of_result_is_tried():
    kinds = {getattr(riata, name) for name in riata.__all__}
    assert {kind for kind in kinds if hasattr(kind, "_repr_html_")} == set(
        map(type, RESULTS.values())
    )


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_whole(name, tmp_path):
    result, frame = RESULTS[name], rows(9)
    riata.save(result, tmp_path / "file")
    loaded = riata.load(str(tmp_path / "file"))
    assert type(loaded) is type(result)
    assert_same(face(loaded, frame), face(result, frame))
    assert_same(face(pickle.loads(pickle.dumps(result)), frame), face(result, frame))


@pytest.mark.parametrize(
    "file",
    sorted(SAVED.glob("format-?/*.riata")),
    ids=lambda file: f"{file.parent.name} {file.stem}",
)
def test_every_format_still_opens(file):
    expected = json.loads(file.with_name("faces.json").read_text(encoding="utf-8"))[file.stem]
    assert_same(face(riata.load(file), rows(9)), expected, rtol=1e-10)


def test_the_present_format_has_a_file_of_every_result():
    manifest = json.loads(zipfile.ZipFile(io.BytesIO(saved(RESULTS["model"]))).read("riata.json"))
    folder = SAVED / f"format-{manifest['format']}"
    assert {file.stem for file in folder.glob("*.riata")} == set(RESULTS)


@pytest.mark.parametrize("shape", [(400, 5), (30, 200)])
def test_no_training_row_is_kept(shape):
    r = np.random.default_rng(0)
    X, y = r.standard_normal(shape), r.standard_normal(shape[0])
    for result in [
        riata.cv_path(X, y, n_lambdas=3, relax=True),
        riata.fit_path(X, y > 0, family="binomial", n_lambdas=3),
        riata.fit_ridge(X, y, n_lambdas=3),
        riata.best_subsets(X, y, max_size=2, method="forward"),
        riata.stepwise(X[:, :5], y),
        riata.rigorous_lasso(X, y),
    ]:
        for content in (saved(result), pickle.dumps(result)):
            assert not any(value.tobytes() in content for value in (*X[7, :5], y[7]))


def test_intervals_and_dates_serve_as_levels_but_not_as_classes():
    frame = rows().assign(band=lambda own: pd.cut(own.x, 3))
    model = riata.fit_glm("y ~ band", frame)
    assert_same(
        riata.load(io.BytesIO(saved(model))).predict(frame).tolist(), model.predict(frame).tolist()
    )
    with pytest.raises(ValueError, match="Interval .in its classes"):
        saved(riata.fit_path("band ~ y", frame, family="multinomial"))


def double(x):
    return 2 * x


@pytest.mark.parametrize(
    ("term", "named"),
    [
        ("double(x)", "double"),
        ("np.sinh(x)", "np.sinh"),
        ("I((x + 1).real)", ".real"),
        ("I(x[:])", "Subscript"),
    ],
)
def test_save_names_what_it_cannot_store(term, named, tmp_path):
    with pytest.raises(ValueError, match=f"uses .*{named}"):
        riata.save(riata.fit_glm(f"y ~ {term}", rows()), tmp_path / "file")
    assert not list(tmp_path.iterdir())


def test_a_family_of_ones_own_is_refused(d):
    class Mine(riata.families.Poisson):
        pass

    with pytest.raises(ValueError, match="Mine"):
        saved(riata.fit_glm(d.X, d.yb, family=Mine()))


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    riata.save(RESULTS["model"], tmp_path / "file")
    (tmp_path / "file").chmod(0o640)
    (tmp_path / "link").symlink_to("file")
    riata.save(RESULTS["test"], tmp_path / "link")
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o640

    def disk_is_full(descriptor):
        raise OSError

    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match="^$"):
        riata.save(RESULTS["path"], tmp_path / "file")
    assert sorted(os.listdir(tmp_path)) == ["file", "link"]
    assert isinstance(riata.load(tmp_path / "file"), riata.JointTest)


def with_code(code):
    def edit(parts):
        for stored in parts["riata.json"]["objects"]:
            if stored["kind"] == "Expression":
                stored["fields"]["code"] = code

    return edited(riata.fit_glm("y ~ I(x + 1)", rows()), edit)


@pytest.mark.parametrize(
    "code",
    [
        "print(_0_)",
        "_0_.__class__",
        "np.load(_0_)",
        "(lambda: _0_)()",
        "[x for x in _0_]",
        "f'{_0_}'",
        "_call(0, _0_)",
        "np",
        "_1_",
    ],
)
def test_a_files_formula_is_held_to_the_list(code):
    with pytest.raises(ValueError, match="damaged.*formula"):
        riata.load(with_code(code))


@pytest.mark.parametrize(
    "code", ["_0_ * 9**9**9**9", "'a' * 10000000000000", "poly(_0_, 99999999999)", "cut(_0_, 1e12)"]
)
def test_a_listed_formula_cannot_run_away(code):
    with pytest.raises(ValueError, match="cannot evaluate|not finite"):
        riata.load(with_code(code)).predict(rows())


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=True)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda parts: parts["riata.json"].update(format=99), "format 99.*upgrade"),
        (lambda parts: parts["riata.json"]["objects"].pop(), "no result"),
        (lambda parts: parts["riata.json"]["objects"][0].update(kind="Popen"), "unknown kind"),
        (lambda parts: parts.pop("0.npy"), "lacks 0.npy"),
        (lambda parts: parts.update({"0.npy": npy(np.array([print]))}), "holds object"),
        (lambda parts: parts.update({"0.npy": npy(np.zeros(4))}), "spread is not of the size"),
        (lambda parts: parts.update({"0.npy": npy(np.zeros(10**4))[:200]}), "not as long"),
    ],
)
def test_a_changed_file_is_refused(edit, message):
    with pytest.raises(ValueError, match=message):
        riata.load(edited(RESULTS["model"], edit))


def test_other_files_are_refused(tmp_path):
    content = saved(RESULTS["path"])
    for stream in [
        *map(
            io.BytesIO,
            [b"", content[:-30], pickle.dumps(RESULTS["path"]), content.replace(b"grid", b"flat")],
        ),
        edited(RESULTS["path"], lambda parts: None, zipfile.ZIP_DEFLATED),
    ]:
        with pytest.raises(ValueError, match="damaged, or was not written by riata"):
            riata.load(stream)
    with pytest.raises(ValueError, match="more than max_bytes"):
        riata.load(io.BytesIO(content), max_bytes=100)
    with pytest.raises(FileNotFoundError):
        riata.load(tmp_path / "absent")


def test_format_1_still_tells_apart_text_that_is_now_one_level():
    folder = SAVED / "format-1-text"
    frame = {"g": ["a", "a ", "b ", "b"], "y": [1.0, 2.0, 4.0, 4.0], "x": [5, 5, 5, 5]}
    assert_same(riata.load(folder / "levels.riata").predict(frame).tolist(), frame["y"], 1e-12)
    assert riata.assess(riata.load(folder / "classes.riata"), frame).accuracy == 1
    survival = riata.load(folder / "strata.riata").survival(frame, [1.5])
    assert (survival[:, 0] == 1).tolist() == [False, True, True, True]
