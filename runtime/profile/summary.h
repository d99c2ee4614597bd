// What each form of the report says, in the order in which it does.
#pragma once

#include "runtime/profile/report.h"

#include <array>

namespace gpuc::runtime {

struct Counter {
  const char *key;
  const char *label;
  std::uint64_t value;
};
/// The launches come first.
std::array<Counter, 4> totals(const Report &report);

/// These are the seconds of all kernels, and of all copies in each direction.
struct Times {
  double kernels = 0;
  double in = 0;
  double out = 0;
};
Times timesOf(const Report &report);

/// Returns the kernels that have run. The dearest comes first, with its copies counted.
std::vector<const KernelProfile *> byCost(const Report &report);
/// Each scope comes before those within it, and neighbours in the order of their first visits.
std::vector<const ScopeProfile *> scopesInOrder(const Report &report);
double gigabytesPerSecond(const Traffic &traffic);
std::vector<std::string> hints(const Report &report);

/// What has brought data back at one place of the program.
struct Fetch {
  std::string cause;
  std::string location;
  Traffic traffic;
};
/// The dearest comes first.
std::vector<Fetch> fetches(const Report &report);

/// This has a place, a reason and a count.
using HostCall = std::tuple<std::string, std::string, std::uint64_t>;
std::vector<HostCall> hostCalls(const Report &report);

} // namespace gpuc::runtime
