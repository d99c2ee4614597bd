#include "runtime/profile/report.h"

#include <array>
#include <charconv>

namespace gpuc::runtime {

std::string jsonString(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\')
      result += '\\';
    result += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
  }
  return result + '"';
}

std::string decimal(double value, int digits) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, digits).ptr};
}

} // namespace gpuc::runtime
