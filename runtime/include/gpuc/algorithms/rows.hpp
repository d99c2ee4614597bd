// What a sort moves: keys, and with each a value, if there are any.
#pragma once

#include <gpuc/algorithms/sequence.hpp>

namespace gpuc::detail {

struct no_value {};

template <class Value> inline constexpr bool is_value = !std::is_same_v<Value, no_value>;

template <class Key, class Value>
inline constexpr std::size_t row_bytes = sizeof(Key) + (is_value<Value> ? sizeof(Value) : 0);

/// Rows as a kernel uses them, in a buffer or in scratch.
template <class Key, class Value> struct row_pointer {
  Key *keys;
  Value *values;

  [[nodiscard]] row_pointer operator+(std::int64_t rows) const {
    return {keys + rows, is_value<Value> ? values + rows : values};
  }

  void copy(std::int64_t to, const row_pointer &source, std::int64_t from) const {
    detail::put(keys[to], source.keys[from]);
    if constexpr (is_value<Value>)
      detail::put(values[to], source.values[from]);
  }

  /// See `sequence::trust`.
  [[nodiscard]] row_pointer trusted() const {
    detail::trust(keys);
    if constexpr (is_value<Value>)
      detail::trust(values);
    return *this;
  }
};

template <class Key, class Value> struct rows {
  sequence<Key> keys;
  sequence<Value> values;

  [[nodiscard]] std::int64_t size() const { return keys.size; }
  [[nodiscard]] row_pointer<Key, Value> trusted() const {
    return row_pointer<Key, Value>{keys.memory.data(),
                                   is_value<Value> ? values.memory.data() : nullptr}
        .trusted();
  }
};

#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// Each pass of a sort goes from the rows to these, or back.
template <class Key, class Value> class spare_rows {
public:
  explicit spare_rows(std::int64_t size) : keys_(size), values_(is_value<Value> ? size : 0) {}

  [[nodiscard]] rows<Key, Value> all() { return {keys_.all(), values_.all()}; }

private:
  temporary<Key> keys_;
  temporary<Value> values_;
};

} // inline namespace
} // namespace gpuc::detail
