// heat.cpp, with the plate cut into strips of rows, one for each MPI rank. A strip stays on its
// rank's device, and only its first and last rows travel, to the neighbours.
//
//     OMPI_CXX=gpuc mpicxx -O2 heat_mpi.cpp -o heat_mpi
//     mpirun -n 4 ./heat_mpi [PICTURE.png [POINTS]]

#include "support/command_line.hpp"
#include "support/hot_spots.hpp"
#include "support/png.hpp"

#include <gpuc/gpuc.hpp>

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

using hot_spots::endTime;
using hot_spots::exact;

double overRanks(double value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

/// Sends row `edge` to a neighbour, and puts the neighbour's row in row `halo`.
void exchange(const gpuc::resident &keep, const gpuc::view<double, 2> &u, int edge, int halo,
              int neighbour) {
  const auto out = keep.read(u.subview(edge, gpuc::all));
  const auto in = keep.overwrite(u.subview(halo, gpuc::all));
  const int count = static_cast<int>(out.size());
  MPI_Sendrecv(out.data(), count, MPI_DOUBLE, neighbour, 0, in.data(), count, MPI_DOUBLE, neighbour,
               0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void simulate(const CommandLine &arguments) {
  const std::string path = arguments.text(0, "heat.png");
  const int n = arguments.count(1, 512, 16384);
  const double h = 1.0 / (n + 1);
  const int steps = static_cast<int>(std::ceil(endTime / (0.2 * h * h)));
  const double rate = endTime / steps / (h * h);

  int rank = 0, ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > n)
    throw std::runtime_error("each of the " + std::to_string(ranks) +
                             " ranks needs a row; use more points or fewer ranks");
  const auto firstRowOf = [&](int which) { return 1 + n * which / ranks; };

  // Rows keep the numbers that they have on the whole plate. Rows `top - 1` and `end` are the
  // halos: copies of the neighbours' rows, or the plate's cold edges.
  const int top = firstRowOf(rank), end = firstRowOf(rank + 1);
  const gpuc::range stored{top - 1, end + 1};
  const gpuc::grid strip{gpuc::range{top, end}, gpuc::range{1, n + 1}};
  std::vector<double> first((end - top + 2) * (n + 2)), second(first.size());
  gpuc::view u(first, stored, n + 2), next(second, stored, n + 2);
  const gpuc::resident keep{first, second};

  gpuc::parallel_for(strip, [&](int j, int i) { u(j, i) = exact(i * h, j * h, 0); });
  for (int step = 0; step < steps; ++step) {
    // Even ranks turn to the next rank first and odd ones to the one before, so all pair off.
    for (const bool downwards : {rank % 2 == 0, rank % 2 != 0}) {
      if (downwards && rank + 1 < ranks)
        exchange(keep, u, end - 1, end, rank + 1);
      if (!downwards && rank > 0)
        exchange(keep, u, top, top - 1, rank - 1);
    }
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
  if (rank != 0)
    return;
  png::write(path, picture, n);

  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("ranks: %d\n", ranks);
  hot_spots::printResults(n, steps, heat, peak, error, path);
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
