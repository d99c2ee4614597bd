// The `printf` formats that a kernel may use. The compiler packs arguments by them, and the runtime
// unpacks them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuc::abi {

/// A format that starts with this goes to `stderr`. Only the kernels of OpenMP's loops have one,
/// and a runtime that does not know it never runs those.
inline constexpr std::string_view errorStreamPrefix = "\177stderr\177";

/// Text, and then at most one conversion.
struct FormatPart {
  enum class Argument { None, Int, Long, Double, Pointer, String };

  std::string format;
  Argument argument = Argument::None;
  /// The `int`s that come before the argument, one for each `*`.
  unsigned stars = 0;
  bool starPrecision = false;
  std::optional<unsigned> precision;
};

/// Nothing if the format has a conversion that a kernel cannot print, such as `%n`, `%Lf` or `%ls`.
std::optional<std::vector<FormatPart>> parseFormat(std::string_view format);

/// The message of a failure: `format` with the two numbers for its first two conversions of 64-bit
/// integers or of `double`s, whose bits they are then. Any others stay text, so that no stored
/// format can make it read or write memory.
std::string formatFailure(std::string_view format, long long first, long long second);

} // namespace gpuc::abi
