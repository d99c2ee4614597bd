#include "runtime/profile/report.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace gpuc::runtime {

namespace {

/// Returns the length of the UTF-8 character with which the text starts, or 0 if there is none.
std::size_t characterLength(std::string_view text) {
  const std::size_t length = std::countl_one(static_cast<unsigned char>(text[0]));
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  char32_t code = text[0] & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  const bool isSurrogate = 0xd800 <= code && code < 0xe000;
  return least[length - 2] <= code && code <= 0x10ffff && !isSurrogate ? length : 0;
}

} // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view replacement = "\xef\xbf\xbd";
  std::string result;
  while (!text.empty()) {
    const std::size_t length = characterLength(text);
    result += length == 0                                 ? replacement
              : static_cast<unsigned char>(text[0]) < ' ' ? " "
                                                          : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string jsonString(std::string_view text) {
  std::string result = "\"";
  for (const char character : printable(text)) {
    if (character == '"' || character == '\\')
      result += '\\';
    result += character;
  }
  return result + '"';
}

std::string decimal(double value, int digits) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, digits).ptr};
}

} // namespace gpuc::runtime
