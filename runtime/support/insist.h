// A device's call may fail for a passing reason, and has then done nothing.
#pragma once

#include <gpuc/error.hpp>

namespace gpuc::runtime {

/// Tries a few times, and throws the last error.
template <class Call> void insist(Call call) {
  constexpr int mostTries = 3;
  for (int tries = 1;; ++tries) {
    try {
      return call();
    } catch (const error &) {
      if (tries == mostTries)
        throw;
    }
  }
}

} // namespace gpuc::runtime
