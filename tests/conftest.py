import os

import pytest

# Test workers already fill the cores, and idle BLAS and OpenMP threads spin.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# The tests read plain text, whatever the shell that started them prefers.
for variable in ("FORCE_COLOR", "NO_COLOR", "LEAKGUARD_DEBUG"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session", autouse=True)
def without_the_server_tests_plugins():
    """They would add a warning and a second to each pytest that a test starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "-p no:asyncio -p no:pytest-lsp")
        yield
