// The ranks on one machine take its usable cards in turn.
//
// REQUIRES: nvptx
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/cuda:%mocks/hip GPUC_MOCK_HIP_DEVICES=0 \
// DEFINE:   GPUC_MOCK_CUDA_DEVICES=4
// DEFINE: %{gets} = %t 2>&1 | FileCheck %s --match-full-lines
// RUN: %gpuc --offload-arch=sm_90 %s -o %t
#include <gpuc/gpuc.hpp>

int main() try {
  std::vector<int> cells(8);
  gpuc::parallel_for(8, [&](int i) { cells[i] = i; });
  // CHECK: cuda:[[CARD]]
  std::puts(gpuc::device_name().c_str());
} catch (const std::exception &error) {
  std::puts(error.what());
}

// RUN: %{run} OMPI_COMM_WORLD_LOCAL_RANK=2 %{gets} -DCARD=2
// RUN: %{run} MPI_LOCALRANKID=7 %{gets} -DCARD=3

// A rank opens no card but its own.
// RUN: %{run} PALS_LOCAL_RANKID=1 GPUC_MOCK_LOG=1 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OWN --implicit-check-not='context of'
// OWN: context of card 1

// The launcher has left this rank one card, which the driver then calls 0.
// RUN: %{run} GPUC_MOCK_CUDA_DEVICES=1 SLURM_STEP_ID=0 SLURM_LOCALID=3 %{gets} -DCARD=0

// A card without an image has no turn, and one that cannot be opened passes its turn on.
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_90,sm_75,sm_90 MPI_LOCALRANKID=2 %{gets} -DCARD=3
// RUN: %{run} GPUC_MOCK_CUDA_ARCH=sm_90,sm_75,sm_90 MPI_LOCALRANKID=3 %{gets} -DCARD=0
// RUN: %{run} GPUC_MOCK_FAIL=cuDevicePrimaryCtxRetain=46@1 MPI_LOCALRANKID=1 %{gets} -DCARD=2

// The user's choice stands.
// RUN: %{run} GPUC_DEVICE=cuda:1 OMPI_COMM_WORLD_LOCAL_RANK=2 %{gets} -DCARD=1

// RUN: %if openmpi %{ %{run} %mpirun -n 6 %t | sort | FileCheck %s --check-prefix=JOB %}
// JOB-COUNT-2: cuda:0
// JOB-COUNT-2: cuda:1
// JOB-NEXT: cuda:2
// JOB-NEXT: cuda:3
