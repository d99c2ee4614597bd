// AMD's generic targets. An image for one runs on each processor of its family.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpuc::abi {

struct AmdFamily {
  std::string_view name;
  std::array<std::string_view, 8> processors;

  [[nodiscard]] bool has(std::string_view processor) const {
    return !processor.empty() && std::ranges::count(processors, processor) != 0;
  }
};

inline constexpr std::array<AmdFamily, 4> amdFamilies{{
    {"gfx9-4-generic", {"gfx942", "gfx950"}},
    {"gfx10-3-generic",
     {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"}},
    {"gfx11-generic",
     {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"}},
    {"gfx12-generic", {"gfx1200", "gfx1201"}},
}};

/// Returns null unless `name` is that of a generic target.
inline const AmdFamily *findAmdFamily(std::string_view name) {
  const auto *found = std::ranges::find(amdFamilies, name, &AmdFamily::name);
  return found == amdFamilies.end() ? nullptr : found;
}

} // namespace gpuc::abi
