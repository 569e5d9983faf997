import os

# Test workers already fill the cores, and idle BLAS and OpenMP threads spin.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# The tests read plain text, whatever the shell that started them prefers.
for variable in ("FORCE_COLOR", "NO_COLOR", "LEAKGUARD_DEBUG"):
    os.environ.pop(variable, None)
