"""The threads and the memory that the process is allowed."""

import math
import os

import numpy as np
import pytest

import riata
from riata._support import memory, threads
from riata._support.cgroups import cpu_quota, memory_limit

UNIFIED = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
SEPARATE = (
    "33 25 0:29 {0} /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
    "34 25 0:30 {0} /sys/fs/cgroup/cpu,cpuacct rw master:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "35 25 0:31 {0} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "36 25 0:32 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
)
MACHINES = {
    "version 2, in a container": (
        "0::/\n",
        UNIFIED,
        {"cpu.max": "150000 100000\n", "memory.max": "1024\n"},
        (1.5, 1024),
    ),
    "version 2, limited from above": (
        "0::/pods/one/task\n",
        UNIFIED,
        {
            "pods/cpu.max": "200000 100000\n",
            "pods/one/cpu.max": "400000 100000\n",
            "pods/one/task/cpu.max": "max 100000\n",
            "pods/one/memory.max": "2048\n",
            "pods/one/task/memory.max": "max\n",
            "pods/other/memory.max": "1\n",
        },
        (2, 2048),
    ),
    "version 1, nested": (
        "5:cpuset:/other\n4:memory:/jobs/7\n3:cpu,cpuacct:/jobs/7\n0::/\n",
        SEPARATE.format("/"),
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
            "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "cpu,cpuacct/jobs/7/cpu.cfs_quota_us": "25000\n",
            "cpu,cpuacct/jobs/7/cpu.cfs_period_us": "50000\n",
            "memory/jobs/memory.limit_in_bytes": "4096\n",
            "memory/jobs/7/memory.limit_in_bytes": "9223372036854771712\n",
        },
        (0.5, 4096),
    ),
    "version 1, with the container's group mounted as the top": (
        "4:memory:/my pod/inner\n3:cpu,cpuacct:/my pod\n",
        SEPARATE.format(r"/my\040pod"),
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "300000\n",
            "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "memory/inner/memory.limit_in_bytes": "512\n",
        },
        (3, 512),
    ),
    "junk": ("?\n0::/\n", "?\n" + UNIFIED, {"cpu.max": "5 0", "memory.max": ""}, (math.inf,) * 2),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_the_tightest_limit_of_any_enclosing_group_is_found(machine, tmp_path):
    groups, mounts, limits, expected = MACHINES[machine]
    files = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
    files |= {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cpu_quota(tmp_path), memory_limit(tmp_path)) == expected


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert cpu_quota(tmp_path) == memory_limit(tmp_path) == math.inf


@pytest.mark.parametrize(
    ("variable", "quota", "expected"),
    [
        *[("3", math.inf, 3), (" 4,2 ", math.inf, 4), ("64", math.inf, 8), ("2", 5, 2)],
        *[(junk, math.inf, 8) for junk in ("", "many", "0", "-1", "1.5", ",2")],
        *[("", 2.5, 3), ("4", 0.1, 1)],
    ],
)
def test_the_default_thread_count_is_the_least_limit(variable, quota, expected, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(threads, "cpu_quota", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads.thread_count(None) == expected
    assert threads.thread_count(16) == 16


def test_no_method_starts_a_thread_where_one_is_allowed(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("threading.Thread.start", lambda _: pytest.fail("a thread was started"))
    X = np.random.default_rng(0).standard_normal((8000, 30))
    y = X[:, 0] + X[::-1, 1]
    riata.cv_path(X, y > 0, family="binomial", folds=3, n_lambdas=5)
    for method in (riata.fit_ridge, riata.rigorous_lasso, riata.best_subsets, riata.best_model):
        method(X, y)


def test_a_request_beyond_the_containers_memory_is_refused(d, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**26)
    with pytest.raises(MemoryError, match=r"would need 0\.1 GiB, and this process may use 0\.1"):
        riata.fit_ridge(d.X, d.y, n_lambdas=10**6)
