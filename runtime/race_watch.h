// `-fgpuc-check` for `assume_disjoint`: remembers which item has touched which bytes. The items run
// one after another, in order.
#pragma once

#include "bundler/descriptor.h"
#include "bundler/kernel_abi.h"

#include <array>
#include <map>
#include <span>

namespace gpuc::runtime {

class RaceWatch {
public:
  RaceWatch(const bundler::Descriptor &watched, std::span<const bundler::Axis> launched)
      : descriptor(watched), space(launched) {}

  /// As `Control::watch`.
  void note(bundler::U64 site, bundler::U64 how, bundler::U64 address, bundler::U64 bytes,
            bundler::I64 index);

  /// The first that was found; empty if there is none.
  std::string race;

private:
  struct Touch {
    /// Its position in the space; negative for none.
    std::int64_t item = -1;
    bundler::U64 site = 0;
  };
  /// Bytes with one history: the first touch of each kind. If any other item has made one of that
  /// kind, the first was another's.
  struct Cell {
    bundler::U64 end = 0;
    std::array<Touch, 4> first = {};
  };

  void cutAt(bundler::U64 address);
  [[nodiscard]] std::string describe(Touch touch, bundler::U64 how, const std::string &what) const;

  const bundler::Descriptor &descriptor;
  std::span<const bundler::Axis> space;
  std::int64_t item = -1;
  std::map<bundler::U64, Cell> cells;
};

} // namespace gpuc::runtime
