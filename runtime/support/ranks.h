// This process's place among the ranks of an MPI job. It comes from the launcher's environment, so
// the runtime needs no MPI library, and knows it before `MPI_Init`.
#pragma once

#include <optional>
#include <string>

namespace gpuc::runtime {

struct Rank {
  /// In `MPI_COMM_WORLD`.
  int world = 0;
  /// Among the `localCount` ranks on this machine.
  int local = 0;
  int localCount = 1;
  /// The variable that gives `local`. The launcher sets it for each rank.
  const char *variable = nullptr;
};

/// Nothing for a process that no launcher has started.
std::optional<Rank> findRank();

/// Keeps ranks from writing one file: rank 3 gets `report.3.json` for `report.json`. Rank 0, a
/// process that is no rank, and a device or a pipe keep `path`.
std::string pathForRank(const std::string &path);

} // namespace gpuc::runtime
