"""Adds the feature 'openmpi' and '%mpirun', which keeps a job on this machine."""

import shutil
import subprocess
from typing import Any


def configure(config: Any) -> None:
    mpirun, mpicxx = (
        shutil.which(name, path=config.environment["PATH"]) for name in ("mpirun", "mpicxx")
    )
    if not mpirun or not mpicxx:
        return
    version = subprocess.run([mpirun, "--version"], capture_output=True, text=True, check=False)
    if "Open MPI" not in version.stdout:
        return
    config.available_features.add("openmpi")
    config.environment.update(
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        # Shared memory between the ranks, the loopback to the launcher, and no need for ssh.
        OMPI_MCA_pml="ob1",
        OMPI_MCA_btl="^tcp,openib,ofi,uct,usnic",
        OMPI_MCA_osc="^ucx",
        OMPI_MCA_oob_tcp_if_include="lo",
        OMPI_MCA_plm="isolated",
        # Containers refuse one process the other's memory, and may have fewer cores than ranks.
        OMPI_MCA_btl_vader_single_copy_mechanism="none",
        OMPI_MCA_mpi_yield_when_idle="1",
    )
    config.substitutions.append(("%mpirun", f"{mpirun} --oversubscribe"))


configure(globals()["config"])
