#pragma once

namespace gpuc::codegen {

struct SafetyOptions {
  /// Without `-fno-gpuc-bounds`.
  bool checksBounds = true;
  /// With `-fgpuc-check`.
  bool watches = false;
};

} // namespace gpuc::codegen
