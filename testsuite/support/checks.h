// What the run-time tests share.
#pragma once

#include <gpuc/gpuc.hpp>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

template <class T> std::vector<T> counting(std::size_t count, T first = T{}) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Whether element `i` is `expected(i)` throughout. A failure shows the first that is not.
template <class Container, class Expected>
testing::AssertionResult holds(const Container &values, Expected expected) {
  for (std::size_t i = 0; i < std::size(values); ++i) {
    const auto wanted = static_cast<std::decay_t<decltype(values[i])>>(expected(i));
    if (!(values[i] == wanted))
      return testing::AssertionFailure()
             << "element " << i << " is " << testing::PrintToString(values[i]) << ", and not "
             << testing::PrintToString(wanted);
  }
  return testing::AssertionSuccess();
}

/// Whether `action` throws a `gpuc::error` whose text has all of `parts`.
template <class Action>
testing::AssertionResult failsWith(std::initializer_list<std::string> parts, Action action) {
  try {
    action();
  } catch (const gpuc::error &failure) {
    for (const std::string &part : parts)
      if (std::string(failure.what()).find(part) == std::string::npos)
        return testing::AssertionFailure() << "'" << failure.what() << "' lacks '" << part << "'";
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline bool onGpu() { return !gpuc::device_name().starts_with("cpu"); }
