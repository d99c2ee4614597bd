// `-fgpuc-check` for `assume_disjoint`: remembers which item has touched which bytes. The items run
// one after another, in order.
#pragma once

#include "abi/descriptor.h"
#include "abi/kernel_abi.h"

#include <array>
#include <map>
#include <span>

namespace gpuc::runtime {

class RaceWatch {
public:
  RaceWatch(const abi::Descriptor &watched, std::span<const abi::Axis> launched)
      : descriptor(watched), space(launched) {}

  /// As `Control::watch`.
  void note(abi::U64 site, abi::U64 how, abi::U64 address, abi::U64 bytes, abi::I64 index);

  /// The first that was found; empty if there is none.
  std::string race;

private:
  struct Touch {
    /// Its position in the space; negative for none.
    std::int64_t item = -1;
    abi::U64 site = 0;
  };
  /// Bytes with one history: the first touch of each kind. If any other item has made one of that
  /// kind, the first was another's.
  struct Cell {
    abi::U64 end = 0;
    std::array<Touch, 4> first = {};
  };

  void cutAt(abi::U64 address);
  [[nodiscard]] std::string describe(Touch touch, abi::U64 how, const std::string &what) const;

  const abi::Descriptor &descriptor;
  std::span<const abi::Axis> space;
  std::int64_t item = -1;
  std::map<abi::U64, Cell> cells;
};

} // namespace gpuc::runtime
