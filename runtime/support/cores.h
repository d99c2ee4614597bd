// How much of the machine's processor is this process's to use.
#pragma once

#include <string>
#include <vector>

namespace gpuc::runtime {

/// `GPUC_THREADS`, or else `usableCores`.
unsigned cpuThreadCount();

/// The cores that it is bound to, less those that other ranks of its job have a claim on, and no
/// more than its part of the control group's quota. At least 1.
unsigned usableCores();

/// Lets the calling thread run on all the cores of the process, whichever thread has started it.
void bindToProcessCores();

/// Core numbers, in ascending order.
using Cores = std::vector<int>;

/// Splits each of `own` evenly among the ranks that may run on it. The binding of `unseen` further
/// ranks is unknown; they are taken to spread evenly over `launchersCores` cores.
double shareOfCores(const Cores &own, const std::vector<Cores> &others, int unseen,
                    std::size_t launchersCores);

/// The cores' worth of time that the control groups allow; infinite without a limit. `membership`
/// is the text of `/proc/self/cgroup`, and `root` is where the groups are mounted.
double coresInQuota(const std::string &membership, const std::string &root);

} // namespace gpuc::runtime
