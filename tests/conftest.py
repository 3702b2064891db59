import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings
from problems import STORES, base
from reference import in_library

from riata import _core
from riata._core.tuning import tuning

plt.switch_backend("agg")

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=1500, derandomize=False
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--campaign",
        default="0:48",
        metavar="START:STOP",
        help="the seeds of the random campaign in test_campaign.py",
    )


def pytest_generate_tests(metafunc):
    if "campaign_seed" in metafunc.fixturenames:
        start, stop = map(int, metafunc.config.getoption("campaign").split(":"))
        metafunc.parametrize("campaign_seed", range(start, stop))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["pandas", "polars"])
def lib(request):
    """Converts a pandas frame to each library's."""
    return lambda frame: in_library(frame, request.param)


@pytest.fixture
def d():
    return base()


@pytest.fixture(params=STORES)
def store(request):
    return STORES[request.param]


@pytest.fixture(params=["moments", "rows"])
def either_design(request):
    """Small Gaussian problems would otherwise never reach the code that reads rows."""
    by_moments = {"max_columns_always_by_moments": float("inf")}
    with tuning(**by_moments if request.param == "moments" else {"max_columns_for_moments": -1}):
        yield


@pytest.fixture(params=_core.kernel_tables())
def each_kernel_table(request):
    before = _core.current_kernels()
    _core.use_kernels(request.param)
    yield
    _core.use_kernels(before)
