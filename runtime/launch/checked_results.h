// Puts the checked kernel's results in place of what its replay has stored, so that a tool changes
// no bit. Host code lacks some of a kernel's rules, such as that a NaN loses in a maximum.
#pragma once

#include "runtime/launch/place.h"

namespace gpuc::runtime {

class CheckedResults {
public:
  /// Comes after the temporary copies are filled, and before the kernel runs on them.
  CheckedResults(const Request &request, const Placement &placement);

  /// If other threads exist, a change that the kernel has not made may be theirs or the replay's.
  /// This then throws a `gpuc::error`, since either guess could give a wrong answer.
  void restore(bool hasOtherThreads) const;

private:
  struct Part {
    Range host;
    const std::byte *copy;
    std::vector<std::byte> before;
    /// Whatever the kernel writes there consists of whole, aligned units of so many bytes.
    std::size_t unit;
    std::uint32_t object;
  };

  const Request &request;
  std::vector<Part> parts;
};

} // namespace gpuc::runtime
