"""Starts ranks as a user would."""

import os
import shlex
import shutil

import pytest
from support import execute

needs_mpi = pytest.mark.skipif(not shutil.which("mpicc"), reason="needs MPI")
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
MPICC = shlex.split(os.environ.get("MPICC", "mpicc"))

# Open MPI's wrapper is then as quick as the other tests' compiler.
os.environ.setdefault("OMPI_CC", os.environ.get("CC", "cc"))
# Ranks that spin would take the cores from other tests.
os.environ.setdefault("OMPI_MCA_mpi_yield_when_idle", "1")
os.environ.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
# After a failure, Open MPI waits a second between signals.
os.environ.setdefault("OMPI_MCA_odls_base_sigkill_timeout", "0")
LENIENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def mpiexec(count, *command, env=None, **options):
    return execute(
        *MPIEXEC, "-n", count, *command, env={**LENIENT, "OPENBLAS_NUM_THREADS": "1", **(env or {})}, **options
    )
