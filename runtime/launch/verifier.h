// Has the inspector verify a launch, unless an earlier one with the same numbers and the same index
// data has passed.
//
// A copy on a device tells by its stamp whether the data is the same. Data that has none is kept
// and compared. Where only bounds are open, the kernel can check those itself, so the inspector
// runs only once the same stamps have come a second time.
#pragma once

#include "runtime/launch/staged.h"

namespace gpuc::runtime {

class Verifier {
public:
  struct Result {
    /// True if the kernel must run with its fallback checks.
    bool needsChecks = false;
    /// True if the result holds while the residency table's revision and these values stay the
    /// same.
    bool lasts = true;
    std::vector<std::int64_t> indexValues = {};
  };

  /// Throws a `gpuc::error` if items race.
  Result verify(const Staged &launch, const Judgement &judgement);

private:
  /// What the index data was at a launch.
  struct Sighting {
    std::vector<Rows> rows;
    /// Each part of the data has a stamp, or else 0 and its bytes.
    std::vector<std::uint64_t> stamps;
    std::vector<std::byte> bytes = {};
    bool hasPassed = false;
  };

  void remember(std::vector<std::int64_t> key, Sighting sighting);

  /// A key has the verdict's, the index values, and the addresses of the index data, of the
  /// first rows, and of all that is compared.
  std::map<std::vector<std::int64_t>, Sighting> known;
  /// This is an upper bound.
  std::size_t keptBytes = 0;
  /// So many launches in a row have had only bounds open, and new index data.
  std::uint64_t misses = 0;
};

} // namespace gpuc::runtime
