// Has the inspector verify a launch, unless an earlier one with the same numbers and the same index
// data has passed.
//
// A copy on a device tells by its stamp whether the data is the same. Data that has none is kept
// and compared.
#pragma once

#include "runtime/launch/staged.h"

namespace gpuc::runtime {

class Verifier {
public:
  enum class Result : std::uint8_t {
    Needless,
    Passed,
    /// It has passed, and that holds for as long as the residency table's revision does.
    Lasts,
    /// Some item fails, so the kernel must run with all its checks to say why.
    WillFail
  };

  /// Throws a `gpuc::error` if items race.
  Result verify(const Staged &launch, const Judgement &judgement);

private:
  struct Pass {
    std::vector<std::int64_t> key;
    std::vector<Rows> rows;
    /// These are the parts of the index data.
    std::vector<Range> parts;
    /// Each part has a stamp, or else 0 and its bytes.
    std::vector<std::uint64_t> stamps;
    std::vector<std::byte> bytes;
  };

  /// The oldest comes first.
  std::vector<Pass> passed;
};

} // namespace gpuc::runtime
