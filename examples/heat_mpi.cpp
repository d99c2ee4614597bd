// heat.cpp, with the plate cut into strips of rows, one for each MPI rank. A strip stays on its
// rank's device, and only its first and last rows travel, to the neighbours. The code is
// plain MPI on plain vectors.
//
//     OMPI_CXX=gpuc mpicxx -O2 heat_mpi.cpp -lpng -o heat_mpi
//     mpirun -n 4 ./heat_mpi [PICTURE.png [POINTS]]

#include "support/command_line.hpp"
#include "support/hot_spots.hpp"
#include "support/png.hpp"

#include <gpuc/gpuc.hpp>

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

namespace {

using hot_spots::endTime;
using hot_spots::exact;

double overRanks(double value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

/// Sends the strip's first and last rows to the neighbours, and puts theirs in the halos.
void exchange(const gpuc::view<double, 2> &u, int top, int end, int rank, int ranks) {
  const int count = static_cast<int>(u.extent(1));
  std::vector<MPI_Request> requests;
  const auto swapRows = [&](int edge, int halo, int neighbour) {
    MPI_Irecv(&u(halo, 0), count, MPI_DOUBLE, neighbour, 0, MPI_COMM_WORLD,
              &requests.emplace_back());
    MPI_Isend(&u(edge, 0), count, MPI_DOUBLE, neighbour, 0, MPI_COMM_WORLD,
              &requests.emplace_back());
  };
  if (rank > 0)
    swapRows(top, top - 1, rank - 1);
  if (rank + 1 < ranks)
    swapRows(end - 1, end, rank + 1);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

/// Only rank 0 gets the pixels.
hot_spots::Solution solve(int n, int rank, int ranks) {
  const double h = 1.0 / (n + 1);
  const int steps = static_cast<int>(std::ceil(endTime / (0.2 * h * h)));
  const double rate = endTime / steps / (h * h);
  const auto firstRowOf = [&](int which) { return 1 + n * which / ranks; };

  // Rows keep the numbers that they have on the whole plate. Rows `top - 1` and `end` are the
  // halos: copies of the neighbours' rows, or the plate's cold edges.
  const int top = firstRowOf(rank), end = firstRowOf(rank + 1);
  const gpuc::range stored{top - 1, end + 1};
  const gpuc::grid strip{gpuc::range{top, end}, gpuc::range{1, n + 1}};
  std::vector<double> first((end - top + 2) * (n + 2)), second(first.size());
  gpuc::view u(first, stored, n + 2), next(second, stored, n + 2);

  gpuc::parallel_for(strip, [&](int j, int i) { u(j, i) = exact(i * h, j * h, 0); });
  for (int step = 0; step < steps; ++step) {
    exchange(u, top, end, rank, ranks);
    gpuc::parallel_for(strip, [&](int j, int i) {
      const double around = u(j - 1, i) + u(j + 1, i) + u(j, i - 1) + u(j, i + 1);
      next(j, i) = u(j, i) + rate * (around - 4 * u(j, i));
    });
    std::swap(u, next);
  }

  const auto larger = [](double a, double b) { return std::max(a, b); };
  const auto heatAt = [&](int j, int i) { return u(j, i) * h * h; };
  const auto valueAt = [&](int j, int i) { return u(j, i); };
  const auto errorAt = [&](int j, int i) {
    return std::abs(u(j, i) - exact(i * h, j * h, endTime));
  };
  const double heat = overRanks(gpuc::reduce(strip, 0.0, std::plus<>{}, heatAt), MPI_SUM);
  const double peak = overRanks(gpuc::reduce(strip, 0.0, larger, valueAt), MPI_MAX);
  const double error = overRanks(gpuc::reduce(strip, 0.0, larger, errorAt), MPI_MAX);

  std::vector<std::uint8_t> pixels((end - top) * n), picture(rank == 0 ? n * n : 0);
  gpuc::parallel_for(gpuc::grid{end - top, n}, [&](int j, int i) {
    pixels[j * n + i] = static_cast<std::uint8_t>(std::round(255 * u(top + j, i + 1) / peak));
  });
  std::vector<int> counts(ranks), starts(ranks);
  for (int k = 0; k < ranks; ++k) {
    starts[k] = (firstRowOf(k) - 1) * n;
    counts[k] = (firstRowOf(k + 1) - firstRowOf(k)) * n;
  }
  MPI_Gatherv(pixels.data(), counts[rank], MPI_UINT8_T, picture.data(), counts.data(),
              starts.data(), MPI_UINT8_T, 0, MPI_COMM_WORLD);
  return {steps, heat, peak, error, std::move(picture)};
}

void simulate(const CommandLine &arguments) {
  const std::string path = arguments.text(0, "heat.png");
  const int n = arguments.count(1, 512, 16384);
  int rank = 0, ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > n)
    throw std::runtime_error("each of the " + std::to_string(ranks) +
                             " ranks needs a row; use more points or fewer ranks");

  const hot_spots::Solution solution = solve(n, rank, ranks);
  if (rank != 0)
    return;
  png::write(path, solution.pixels, n);

  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("ranks: %d\n", ranks);
  hot_spots::printResults(n, solution, path);
}

} // namespace

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  // The other ranks may be waiting for one that has failed.
  if (const int status =
          CommandLine::run(argc, argv, {"heat_mpi [PICTURE.png [POINTS]]", 0, 2}, simulate))
    MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}
