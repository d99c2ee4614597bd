// One implementation of one problem, with its own copy of the data.
#pragma once

#include "perf/rajaperf/arrays.h"

namespace perf::raja {

class Contender {
public:
  /// Ending a residency copies data, which can fail.
  virtual ~Contender() noexcept(false) = default;

  /// Copies the inputs to the device, where that is done by hand.
  virtual void send() {}
  /// Runs the problem's launches once. It may return before they end.
  virtual void step() = 0;
  virtual void wait() {}
  /// Brings the results to the host.
  virtual Answer fetch() = 0;

  /// The most that any of its kernels has used so far, if it knows.
  [[nodiscard]] virtual int registers() const { return 0; }
  /// What a sweep has chosen.
  [[nodiscard]] virtual std::string choices() const { return ""; }
};

struct Entry {
  const char *name;
  std::unique_ptr<Contender> (*make)(Size, const Arrays &);
};

using Entries = std::vector<Entry>;

template <class Implementation> Entry entryFor() {
  return {Implementation::name, [](Size size, const Arrays &arrays) -> std::unique_ptr<Contender> {
            return std::make_unique<Implementation>(size, arrays);
          }};
}

Entries gpucEntries();
/// These are gpuc's kernels on raw pointers, and OpenMP's loops as gpuc offloads them. A catalogue
/// may lack them.
[[gnu::weak]] Entries pointerEntries();
[[gnu::weak]] Entries offloadedEntries();
Entries serialEntries();
Entries openMpEntries();
Entries plainCudaEntries();
/// Has only some of the problems.
Entries tunedCudaEntries();
/// These are among the former.
Entries libraryEntries();

} // namespace perf::raja
