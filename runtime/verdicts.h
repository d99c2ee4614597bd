// Safety rules 2 to 4 at launch: asks the solver, and remembers its answers.
#pragma once

#include "bundler/descriptor.h"
#include "bundler/solver.h"

#include <map>

namespace gpuc::runtime {

/// What the solver has shown of a launch that may run.
struct Verdict {
  /// Whether the bounds need no deferred checks.
  bool areBoundsProved = true;
  bool areStreamsAligned = true;
  /// For each of the footprint's covers.
  std::vector<bundler::ByteRange> filled;
};

/// Where a launch's data lies, as the solver's `Facts` take it.
struct Arrangement {
  std::vector<bundler::Place> objects;
  std::vector<bundler::Place> values;
  /// The object that each value comes from.
  std::vector<std::uint32_t> valueSources;
};

/// Those of one kernel. A verdict depends on the space, the sizes of the buffers, how they overlap,
/// and the integers that go into indices and conditions; not on addresses or other values.
class Verdicts {
public:
  /// Throws a `gpuc::error` if the launch must not run. The result lasts until the next call.
  const Verdict &judge(const bundler::Descriptor &descriptor, const std::byte *parameters,
                       std::span<const bundler::Axis> space, const Arrangement &arrangement);

private:
  using Known = std::map<std::vector<std::int64_t>, Verdict>;

  std::vector<std::int64_t> key;
  Known known;
  const Known::value_type *latest = nullptr;
};

} // namespace gpuc::runtime
