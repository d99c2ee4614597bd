// A launcher may bind each rank to cores of its own, several to one socket, or none at all, and no
// variable says which. So a rank looks at the bindings of the launcher's other children.
#include "runtime/support/cores.h"

#include "runtime/support/ranks.h"

#include <gpuc/error.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>

#include <dirent.h>
#include <sched.h>
#include <unistd.h>

[[gnu::weak]] int countPlaces() asm("omp_get_num_places");
[[gnu::weak]] int countPlaceCores(int place) asm("omp_get_place_num_procs");
[[gnu::weak]] void listPlaceCores(int place, int *cores) asm("omp_get_place_proc_ids");

namespace gpuc::runtime {
namespace {

/// Each set has 1024 cores.
constexpr std::size_t maskSets = 16;

/// Empty if it cannot be read.
std::string contentsOf(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Empty if the process is gone. 0 is the calling thread.
Cores coresOf(pid_t process) {
  std::vector<cpu_set_t> mask(maskSets);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  Cores cores;
  if (sched_getaffinity(process, bytes, mask.data()) == 0)
    for (int core = 0; core < static_cast<int>(8 * bytes); ++core)
      if (CPU_ISSET_S(core, bytes, mask.data()))
        cores.push_back(core);
  return cores;
}

/// 0 if there is none to be seen.
pid_t parentOf(pid_t process) {
  // The fields are the number, the name in brackets, the state and the parent.
  const std::string status = contentsOf("/proc/" + std::to_string(process) + "/stat");
  char state = 0;
  pid_t parent = 0;
  std::istringstream(status.substr(status.rfind(')') + 1)) >> state >> parent;
  return parent;
}

struct Lineage {
  pid_t launcher;
  /// The launcher's child: this process, or a script that it was started through.
  pid_t rank;
};

/// The launcher is the nearest ancestor that is not itself this rank.
Lineage findLineage(const Rank &rank) {
  const std::string mark = '\0' + (rank.variable + ("=" + std::to_string(rank.local))) + '\0';
  Lineage lineage{getppid(), getpid()};
  while (lineage.launcher != 0 &&
         ('\0' + contentsOf("/proc/" + std::to_string(lineage.launcher) + "/environ")).find(mark) !=
             std::string::npos)
    lineage = {parentOf(lineage.launcher), lineage.launcher};
  return lineage;
}

using Children = std::multimap<pid_t, pid_t>;

Children listChildren() {
  Children children;
  const std::unique_ptr<DIR, int (*)(DIR *)> folder(opendir("/proc"), closedir);
  while (const dirent *entry = folder ? readdir(folder.get()) : nullptr) {
    pid_t process = 0;
    std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), process);
    if (process != 0)
      children.emplace(parentOf(process), process);
  }
  return children;
}

/// A script that a rank is started through may bind it further.
Cores narrowestBinding(pid_t process, const Children &children) {
  Cores cores = coresOf(process);
  for (auto [child, end] = children.equal_range(process); child != end; ++child)
    if (Cores below = narrowestBinding(child->second, children);
        !below.empty() && below.size() < cores.size())
      cores = std::move(below);
  return cores;
}

double shareAmongRanks(const Cores &own, const Rank &rank) {
  const Lineage lineage = findLineage(rank);
  if (lineage.launcher == 0)
    return shareOfCores(own, {}, rank.localCount - 1, sysconf(_SC_NPROCESSORS_ONLN));
  const Children children = listChildren();
  std::vector<Cores> others;
  for (auto [child, end] = children.equal_range(lineage.launcher); child != end; ++child)
    if (child->second != lineage.rank)
      others.push_back(narrowestBinding(child->second, children));
  // One that has ended since it was listed has no binding, and counts as unseen.
  std::erase(others, Cores());
  // The launcher's other children, such as `ssh` to other nodes, are not bound.
  std::ranges::sort(others, {}, &Cores::size);
  others.resize(std::min<std::size_t>(others.size(), rank.localCount - 1));
  // Where this rank's first thread is bound more narrowly, the others' bindings say as little.
  if (coresOf(getpid()).size() < own.size())
    others.clear();
  return shareOfCores(own, others, rank.localCount - 1 - static_cast<int>(others.size()),
                      coresOf(lineage.launcher).size());
}

/// A program may bind its threads one by one. OpenMP's runtime even binds the first before `main`,
/// and then only its places tell what the process was given.
Cores findProcessCores() {
  std::set<int> cores;
  for (const pid_t thread : {0, getpid()})
    std::ranges::copy(coresOf(thread), std::inserter(cores, cores.end()));
  const bool mayBeBound = countPlaces && countPlaceCores && listPlaceCores &&
                          std::ssize(cores) < sysconf(_SC_NPROCESSORS_ONLN);
  for (int place = 0; mayBeBound && place < countPlaces(); ++place) {
    Cores own(countPlaceCores(place));
    listPlaceCores(place, own.data());
    cores.insert(own.begin(), own.end());
  }
  return {cores.begin(), cores.end()};
}

const Cores &processCores() {
  static const Cores *const cores = new Cores(findProcessCores());
  return *cores;
}

unsigned countUsableCores() {
  Cores own = processCores();
  if (own.empty()) {
    own.resize(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
    std::iota(own.begin(), own.end(), 0);
  }
  const Rank rank = findRank().value_or(Rank{});
  const double share =
      rank.localCount > 1 ? shareAmongRanks(own, rank) : static_cast<double>(own.size());
  const double quota = std::ceil(coresInQuota(contentsOf("/proc/self/cgroup"), "/sys/fs/cgroup"));
  constexpr double roundingError = 1e-6;
  return static_cast<unsigned>(
      std::max(1.0, std::min(share, quota / rank.localCount) + roundingError));
}

} // namespace

double shareOfCores(const Cores &own, const std::vector<Cores> &others, int unseen,
                    std::size_t launchersCores) {
  double share = 0;
  for (const int core : own) {
    const auto rivals = std::ranges::count_if(
        others, [&](const Cores &other) { return std::ranges::binary_search(other, core); });
    share += 1 / static_cast<double>(1 + rivals);
  }
  if (unseen == 0)
    return share;
  return std::min(share, static_cast<double>(std::max(launchersCores, own.size())) /
                             static_cast<double>(1 + others.size() + unseen));
}

double coresInQuota(const std::string &membership, const std::string &root) {
  double cores = HUGE_VAL;
  const auto limitBy = [&](const std::string &quotaAndPeriod) {
    double quota = 0, period = 0;
    if (std::istringstream(quotaAndPeriod) >> quota >> period && quota > 0 && period > 0)
      cores = std::min(cores, quota / period);
  };
  // A line is `0::/path` in version 2, and `4:cpu,cpuacct:/path` in version 1.
  std::istringstream lines(membership);
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::string mount = root + (controllers.empty() ? "" : "/cpu");
    // Every group above limits it too, and a container sees its own group as the root.
    for (path += '/'; !path.empty();) {
      path.resize(path.find('/') == std::string::npos ? 0 : path.rfind('/'));
      const std::string group = mount + path;
      limitBy(controllers.empty() ? contentsOf(group + "/cpu.max")
                                  : contentsOf(group + "/cpu.cfs_quota_us") + " " +
                                        contentsOf(group + "/cpu.cfs_period_us"));
    }
  }
  return cores;
}

void bindToProcessCores() {
  std::vector<cpu_set_t> mask(maskSets);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (const int core : processCores())
    CPU_SET_S(core, bytes, mask.data());
  sched_setaffinity(0, bytes, mask.data());
}

unsigned usableCores() {
  static const unsigned cores = countUsableCores();
  return cores;
}

unsigned cpuThreadCount() {
  constexpr unsigned most = 4096;
  const char *setting = std::getenv("GPUC_THREADS");
  if (!setting || !*setting)
    return usableCores();
  const char *end = setting + std::strlen(setting);
  unsigned threads = 0;
  if (std::from_chars(setting, end, threads).ptr != end || threads == 0 || threads > most)
    throw error("GPUC_THREADS=" + std::string(setting) + " is not a number from 1 to " +
                std::to_string(most) + "; unset it to use every core");
  return threads;
}

} // namespace gpuc::runtime
