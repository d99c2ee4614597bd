#include "abi/print_format.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace gpuc::abi {
namespace {

using Argument = FormatPart::Argument;

std::string_view takeAll(std::string_view &text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

bool takeOne(std::string_view &text, char character) {
  const bool found = text.starts_with(character);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

std::optional<Argument> argumentOf(std::string_view length, char conversion) {
  const auto isOneOf = [&](std::string_view set) { return set.find(conversion) != set.npos; };
  if (isOneOf("diouxX")) {
    if (length.empty() || length == "h" || length == "hh")
      return Argument::Int;
    if (length == "ll" || length.size() == 1)
      return Argument::Long;
  }
  if (isOneOf("fFeEgGaA") && (length.empty() || length == "l"))
    return Argument::Double;
  if (length.empty() && isOneOf("cps"))
    return conversion == 'c'   ? Argument::Int
           : conversion == 'p' ? Argument::Pointer
                               : Argument::String;
  return std::nullopt;
}

/// `text` starts after the percent sign.
bool takeConversion(std::string_view &text, FormatPart &part) {
  constexpr std::string_view digits = "0123456789";
  if (takeOne(text, '%'))
    return true;
  takeAll(text, "-+ #0'");
  if (takeOne(text, '*'))
    ++part.stars;
  else
    takeAll(text, digits);
  if (takeOne(text, '.')) {
    part.starPrecision = takeOne(text, '*');
    if (part.starPrecision) {
      ++part.stars;
    } else {
      const std::string_view number = takeAll(text, digits);
      std::from_chars(number.begin(), number.end(), part.precision.emplace(0));
    }
  }
  const std::string_view length = takeAll(text, "hljzt");
  const std::optional<Argument> argument =
      text.empty() ? std::nullopt : argumentOf(length, text.front());
  if (!argument)
    return false;
  part.argument = *argument;
  text.remove_prefix(1);
  return true;
}

} // namespace

std::optional<std::vector<FormatPart>> parseFormat(std::string_view format) {
  std::vector<FormatPart> parts;
  while (!format.empty()) {
    FormatPart &part = parts.emplace_back();
    std::string_view rest = format.substr(std::min(format.find('%'), format.size()));
    if (takeOne(rest, '%') && !takeConversion(rest, part))
      return std::nullopt;
    part.format = format.substr(0, format.size() - rest.size());
    format = rest;
  }
  return parts;
}

std::string formatFailure(std::string_view format, long long first, long long second) {
  // It leaves room for a width, but not for one that fills the memory.
  constexpr std::size_t longestConversion = 7;
  const std::optional<std::vector<FormatPart>> parts = parseFormat(format);
  if (!parts)
    return std::string(format);
  std::string text;
  unsigned used = 0;
  for (const FormatPart &part : *parts) {
    const std::size_t start = std::min(part.format.find('%'), part.format.size());
    const std::string conversion = part.format.substr(start);
    text.append(part.format, 0, start);
    const bool isDouble = part.argument == Argument::Double;
    if ((part.argument != Argument::Long && !isDouble) || part.stars != 0 || used == 2 ||
        conversion.size() > longestConversion) {
      text += conversion == "%%" ? "%" : conversion;
      continue;
    }
    const long long number = used++ == 0 ? first : second;
    const auto append = [&](auto value) {
      std::string digits(std::snprintf(nullptr, 0, conversion.c_str(), value), '\0');
      std::snprintf(digits.data(), digits.size() + 1, conversion.c_str(), value);
      text += digits;
    };
    isDouble ? append(__builtin_bit_cast(double, number)) : append(number);
  }
  return text;
}

} // namespace gpuc::abi
