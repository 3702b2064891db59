"""riata works away from its checkout: as a wheel, from a git URL, and inside another package."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).parents[2]
UNOPTIMISED = "-Csetup-args=-Doptimization=0"  # It builds in half of the time.
JOB = """
import io, pickle, numpy as np

def job(riata):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 10))
    y = 2 * X[:, 3] - X[:, 7] + rng.standard_normal(200)
    cv, file = riata.cv_path(X, y), io.BytesIO()
    assert cv.path.kkt.max() <= 1e-4 and {"x3", "x7"} <= set(cv.at("1se").selected)
    assert riata.best_subsets(X, y).at(2).selected == ["x3", "x7"]
    assert type(pickle.loads(pickle.dumps(cv))) is riata.CrossValidation
    riata.save(cv, file)
    return file
"""


def run(*command, cwd):
    """An environment in the folder has its tools on the path, as if it were active."""
    path = os.pathsep.join([str(cwd / "venv" / "bin"), os.environ["PATH"]])
    subprocess.run(list(map(str, command)), cwd=cwd, check=True, env=os.environ | {"PATH": path})


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv" / "bin" / "python"
        run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)

    def install(self, *what):
        pip = sys.executable, "-m", "pip", "--python", self.python
        run(*pip, "install", "-q", *what, cwd=self.folder)

    def run(self, code):
        run(self.python, "-I", "-c", JOB + code, cwd=self.folder)


@pytest.fixture(scope="module")
def distributions(tmp_path_factory):
    """The sdist of the last commit, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def test_the_wheel_needs_only_its_three_dependencies(distributions, tmp_path):
    names = zipfile.ZipFile(distributions[1]).namelist()
    assert {"riata/py.typed", "riata/_core/__init__.pyi"} <= set(names)
    assert not [name for name in names if name.endswith((".pyc", ".pxd", ".pyx", ".h", ".a"))]
    environment = Environment(tmp_path)
    environment.install(distributions[1])
    environment.run(
        """
import importlib.metadata, riata
job(riata)
installed = {own.name for own in importlib.metadata.distributions()}
assert installed == {"riata", "numpy", "scipy", "threadpoolctl"}, installed
assert importlib.metadata.version("riata") == riata.__version__
try:
    import riata.sklearn
except ImportError as error:
    assert "riata[sklearn]" in str(error)
else:
    raise AssertionError
"""
    )


def test_an_install_from_a_git_url(tmp_path):
    environment = Environment(tmp_path)
    environment.install(f"git+{ROOT.as_uri()}", UNOPTIMISED)
    environment.run("import riata; job(riata)")


def test_a_vendored_copy_works_alone_and_beside_a_normal_install(distributions, tmp_path):
    project = Path(shutil.copytree(ROOT / "examples" / "downstream", tmp_path / "project"))
    with tarfile.open(distributions[0]) as sdist:
        sdist.extractall(project / "subprojects", filter="data")
    next((project / "subprojects").iterdir()).rename(project / "subprojects" / "riata")
    environment = Environment(tmp_path)
    environment.install(project, UNOPTIMISED)
    environment.run(
        """
import importlib.util, downstream
assert importlib.util.find_spec("riata") is None
job(downstream.riata)
"""
    )
    environment.install(distributions[1])
    environment.run(
        """
import riata, downstream
assert downstream.riata._core.Threads is not riata._core.Threads
assert type(riata.load(job(downstream.riata))) is riata.CrossValidation
assert type(downstream.riata.load(job(riata))) is downstream.riata.CrossValidation
"""
    )


EXTENDED = """
import sys, riata
sys.path.insert(0, "project/tests")
from core_parts import solve, structure_of
from riata import _core

rng = np.random.default_rng(0)
X, weights, lambdas = rng.standard_normal((100, 200)), np.full(100, 0.01), np.geomspace(1, 0.15, 9)
y = 2 * X[:, 0] - X[:, 1] + rng.standard_t(3, 100)
Z = (X - X.mean(axis=0)) / X.std(axis=0)

def assert_stationary(coef, residual, slopes):
    gradient = residual @ Z / 100
    assert abs(residual.mean()) < 1e-6 and (np.abs(gradient) <= slopes + 1e-6).all()
    assert np.abs(gradient - slopes * np.sign(coef))[coef != 0].max() < 1e-6

assert list(riata.fit_path(X, y).work.solvers) == ["covariance descent"]
job(riata)

loss = _core.HuberLoss(y, weights, None)
coef, eta = solve(X, loss, _core.ElasticNet(1, 1, **structure_of(X)), lambdas)
assert abs(loss.delta - np.abs(y - eta).mean()) < 1e-6
assert_stationary(coef, np.clip(y - eta, -loss.delta, loss.delta), 0.15)

penalty = _core.MinimaxConcave(3, **structure_of(X))
coef, eta = solve(X, _core.SquaredError(y, weights, None), penalty, lambdas)
assert np.abs(coef).max() > 3 * 0.15
assert_stationary(coef, y - eta, np.maximum(0.15 - np.abs(coef) / 3, 0))
"""


def test_an_editable_install_takes_new_parts_and_rebuilds_only_them(distributions, tmp_path):
    with tarfile.open(distributions[0]) as sdist:
        sdist.extractall(tmp_path, filter="data")
    project = next(tmp_path.iterdir()).rename(tmp_path / "project")
    environment, core = Environment(tmp_path), project / "src" / "riata" / "_core"
    environment.install("meson-python", "meson", "ninja", "cython", "scipy")
    environment.install("--no-build-isolation", "--editable", project, UNOPTIMISED)
    environment.run("import riata; job(riata)")

    def built():
        return {own.name: own.stat().st_mtime_ns for own in (project / "build").rglob("*.so")}

    before = built()
    for folder, name in [
        ("loss", "huber"),
        ("penalty", "minimax_concave"),
        ("inner", "covariance_descent"),
    ]:
        shutil.copy(project / "examples" / "extending" / f"{name}.pyx", core / folder)
    with (core / "__init__.py").open("a") as file:
        file.write("from .loss.huber import HuberLoss\n")
        file.write("from .penalty.minimax_concave import MinimaxConcave\n")
    with (core / "inner" / "__init__.py").open("a") as file:
        file.write("from .covariance_descent import CovarianceDescent\n")
        file.write("DIRECT_SOLVERS.insert(0, CovarianceDescent)\n")
    with (core / "path" / "screening.pyx").open("a") as file:
        file.write("EDITED = True\n")
    environment.run(EXTENDED)
    rebuilt = {name.split(".")[0] for name, _ in built().items() - before.items()}
    assert rebuilt == {"huber", "minimax_concave", "covariance_descent", "screening"}
