import pytest
from problems import STORES, base

from riata._core import native
from riata._paths.problem import Problem


@pytest.fixture
def d():
    return base()


@pytest.fixture(params=STORES)
def store(request):
    return STORES[request.param]


@pytest.fixture(params=["moments", "rows"])
def either_design(request, monkeypatch):
    """Small Gaussian problems would otherwise never reach the code that reads rows."""
    monkeypatch.setattr(Problem, "_moments_pay", lambda *_: request.param == "moments")


@pytest.fixture(params=native.kernel_tables())
def each_kernel_table(request):
    before = native.current_kernels()
    native.use_kernels(request.param)
    yield
    native.use_kernels(before)
