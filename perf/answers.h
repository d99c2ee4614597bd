// The benchmark's inputs, and the check of what a contender makes of them.
#pragma once

#include "perf/stream.h"

#include <cmath>
#include <limits>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>

namespace perf {

/// The four operations that write `c` give values in four disjoint ranges, so an element that one
/// of them leaves out never passes for right.
template <class T> Arrays<T> makeInputs(std::size_t n) {
  Arrays<T> arrays{std::vector<T>(n), std::vector<T>(n),
                   std::vector<T>(n, std::numeric_limits<T>::quiet_NaN()), T(0.4)};
  std::minstd_rand engine; // NOLINT(bugprone-random-generator-seed): runs must be comparable.
  const auto fraction = [&] { return static_cast<T>(engine() * 0x1p-31); };
  for (std::size_t i = 0; i < n; ++i) {
    arrays.a[i] = 1 + fraction();
    arrays.b[i] = 3 + fraction();
  }
  return arrays;
}

template <class T>
long double expectedElement(Operation operation, const Arrays<T> &inputs, std::size_t i) {
  const long double a = inputs.a[i], b = inputs.b[i];
  switch (operation) {
  case Operation::Copy:
    return a;
  case Operation::Mul:
    return inputs.scalar * a;
  case Operation::Add:
    return a + b;
  case Operation::Triad:
    return a + inputs.scalar * b;
  case Operation::Dot:
    break;
  }
  return a * b;
}

/// Runs the operation once, and throws unless the result is right. `who` opens the message.
template <class T>
void checkAnswer(Stream<T> &stream, Operation operation, const Arrays<T> &inputs,
                 const std::string &who) {
  const auto expectNear = [&](T got, long double wanted, int roundings, std::size_t index) {
    if (std::fabs(got - wanted) <= roundings * std::numeric_limits<T>::epsilon() * wanted)
      return;
    std::ostringstream message;
    message.precision(std::numeric_limits<T>::max_digits10);
    message << who << " gives " << got << " at index " << index << ", not " << wanted;
    throw std::runtime_error(message.str());
  };

  stream.run(operation);
  stream.wait();
  const std::size_t n = inputs.a.size();
  if (operation == Operation::Dot) {
    long double wanted = 0;
    for (std::size_t i = 0; i < n; ++i)
      wanted += expectedElement(operation, inputs, i);
    expectNear(stream.sum(), wanted, 1000, 0);
    return;
  }
  const std::vector<T> output = stream.output();
  for (std::size_t i = 0; i < n; ++i)
    expectNear(output.at(i), expectedElement(operation, inputs, i), 2, i);
}

} // namespace perf
