// HIP 6.0 crashes at a hidden argument that it does not know, and so does the stand-in. It is given
// no kernel with one.
//
// REQUIRES: amdgpu
// DEFINE: %{run} = env LD_LIBRARY_PATH=%mocks/hip GPUC_DEVICE=hip
// RUN: %gpuc -O2 --offload-arch=gfx942 %s -o %t
// RUN: %{run} GPUC_MOCK_HIP_VERSION=60140091 %t | grep launched
// RUN: %{run} GPUC_MOCK_HIP_VERSION=60032830 %t | grep 'they need ROCm 6.1'
#include <gpuc/gpuc.hpp>

int main(int count, char **) try {
  std::vector<int> cells(64);
  gpuc::parallel_teams(1, gpuc::shape<64>(), [&](auto team, int) {
    const gpuc::scratch<int> line(team, 64 * count);
    team.each([&](int k) { line[k] = k; });
    team.each([&](int k) { cells[k] = line[63 - k]; });
  });
  std::puts("launched");
} catch (const gpuc::error &failure) {
  std::puts(failure.what());
}
