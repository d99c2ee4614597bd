// The encoding of the manifest. A structure lists its members in `fields`. Numbers and enums are
// zigzag LEB128; strings and vectors are a count and their elements.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gpuc::bundler {

/// The newest. A structure lists what a later version has added under a test of `version`.
inline constexpr std::uint32_t bundleVersion = 9;

class Encoder {
public:
  template <class... T> void operator()(T &...values) { (put(values), ...); }

  std::string bytes;
  std::uint32_t version = bundleVersion;

private:
  template <class T> void put(T &value) {
    if constexpr (std::is_scalar_v<T>) {
      const auto number = static_cast<std::int64_t>(value);
      std::uint64_t rest = (static_cast<std::uint64_t>(number) << 1) ^ (number >> 63);
      for (; rest >= 0x80; rest >>= 7)
        bytes.push_back(static_cast<char>(rest | 0x80));
      bytes.push_back(static_cast<char>(rest));
    } else if constexpr (requires { value.fields(*this); }) {
      value.fields(*this);
    } else {
      std::uint64_t count = value.size();
      put(count);
      if constexpr (std::is_same_v<T, std::string>)
        bytes += value;
      else
        for (auto &element : value)
          put(element);
    }
  }
};

class Decoder {
public:
  explicit Decoder(std::string_view encoded) : bytes(encoded) {}

  template <class... T> void operator()(T &...values) { (get(values), ...); }

  /// Whether the input held exactly what was asked for.
  [[nodiscard]] bool succeeded() const { return !failed && bytes.empty(); }

  std::uint32_t version = bundleVersion;

private:
  std::int64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80)
        return static_cast<std::int64_t>((value >> 1) ^ -(value & 1));
    }
    failed = true;
    return 0;
  }

  template <class T> void get(T &value) {
    if constexpr (std::is_enum_v<T>) {
      const std::int64_t read = number();
      failed |= read < 0 || read > static_cast<std::int64_t>(T::Last);
      value = failed ? T{} : static_cast<T>(read);
    } else if constexpr (std::is_scalar_v<T>) {
      const std::int64_t read = number();
      value = static_cast<T>(read);
      failed |= static_cast<std::int64_t>(value) != read;
    } else if constexpr (requires { value.fields(*this); }) {
      value.fields(*this);
    } else {
      const auto count = static_cast<std::uint64_t>(number());
      failed |= count > bytes.size();
      if constexpr (std::is_same_v<T, std::string>) {
        value = bytes.substr(0, count);
        bytes.remove_prefix(value.size());
      } else {
        while (!failed && value.size() < count)
          get(value.emplace_back());
      }
    }
  }

  std::string_view bytes;
  bool failed = false;
};

} // namespace gpuc::bundler
