#include "runtime/support/ranks.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include <sys/stat.h>

namespace gpuc::runtime {
namespace {

struct Variables {
  const char *world;
  const char *local;
  const char *localCount;
};

/// Under Slurm, these launchers start their daemons with `srun`, and the ranks inherit Slurm's
/// variables from those. So they all come before Slurm.
constexpr std::array<Variables, 6> launchers{{
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE"},
    // Hydra, which is MPICH's and Intel MPI's.
    {"PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"PALS_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
}};

/// Nothing unless the variable is a number from 0 to `INT_MAX`.
std::optional<int> numberIn(const char *variable) {
  const char *text = std::getenv(variable);
  if (!text)
    return std::nullopt;
  const char *end = text + std::strlen(text);
  int value = -1;
  if (std::from_chars(text, end, value).ptr != end || value < 0)
    return std::nullopt;
  return value;
}

/// Slurm writes `4(x2),3` for four tasks on each of two nodes and three on a third.
std::optional<int> slurmTasksHere() {
  const char *list = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  int node = numberIn("SLURM_NODEID").value_or(0);
  std::istringstream entries(list ? list : "");
  for (std::string entry; std::getline(entries, entry, ',');) {
    int tasks = 0, nodes = 1;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): nine digits always fit.
    if (std::sscanf(entry.c_str(), "%9d(x%9d)", &tasks, &nodes) < 1 || nodes < 1)
      break;
    if (node < nodes)
      return tasks;
    node -= nodes;
  }
  return std::nullopt;
}

/// A batch script and an interactive shell have `SLURM_LOCALID` too, but are alone on the node. The
/// first is no step. The second has a step number beyond `INT_MAX`, or is task 0 of `srun --pty`.
/// The steps that it starts inherit `SLURM_PTY_PORT`, but not its terminal.
bool isSlurmTask() {
  const bool isShell = std::getenv("SLURM_PTY_PORT") && numberIn("SLURM_PROCID").value_or(0) == 0 &&
                       std::ifstream("/dev/tty").is_open();
  return (numberIn("SLURM_STEP_ID") || numberIn("SLURM_STEPID")) && !isShell;
}

/// Flux does not say how many tasks a node has, and spreads them evenly unless it is told not to.
std::optional<int> fluxTasksHere() {
  const int nodes = std::max(1, numberIn("FLUX_JOB_NNODES").value_or(1));
  return (std::int64_t{numberIn("FLUX_JOB_SIZE").value_or(1)} + nodes - 1) / nodes;
}

/// On a Cray, Slurm sets the ranks of PALS, but not its count.
std::optional<int> countFrom(const char *variable) {
  const std::optional<int> count = numberIn(variable);
  return count ? count : numberIn("PMI_LOCAL_SIZE");
}

std::optional<Rank> rankFrom(const char *world, const char *variable, std::optional<int> count) {
  const std::optional<int> local = numberIn(variable);
  if (!local || *local == INT_MAX)
    return std::nullopt;
  // Hydra with `-pmi-port` has another name for the rank.
  return Rank{numberIn(world).value_or(numberIn("PMI_ID").value_or(*local)), *local,
              std::max(count.value_or(0), *local + 1), variable};
}

} // namespace

std::optional<Rank> findRank() {
  for (const Variables &names : launchers)
    if (const auto rank = rankFrom(names.world, names.local, countFrom(names.localCount)))
      return rank;
  if (const auto rank = rankFrom("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", fluxTasksHere()))
    return rank;
  return isSlurmTask() ? rankFrom("SLURM_PROCID", "SLURM_LOCALID", slurmTasksHere()) : std::nullopt;
}

std::string pathForRank(const std::string &path) {
  const std::optional<Rank> rank = findRank();
  struct stat file{};
  if (!rank || rank->world == 0 || path.empty() || path.starts_with("/dev/std") ||
      path.starts_with("/dev/fd/") || (stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode)))
    return path;
  const std::size_t name = path.rfind('/') + 1, dot = path.rfind('.');
  const std::size_t at = dot != std::string::npos && dot > name ? dot : path.size();
  return path.substr(0, at) + "." + std::to_string(rank->world) + path.substr(at);
}

} // namespace gpuc::runtime
