// The ways in which a generated type crosses the boundary.
//
// A `Case` has a `Type`; `read` and `write`, which visit the fields that its kernel uses; and
// `readAll` and `writeAll`, which visit every field. All four rotate run-time indices by `shift`.
// The host runs the same functions as the kernel, and the two must agree.
#pragma once

#include "testsuite/generated/capture_fields.h"

#include <gpuc/gpuc.hpp>
#include <gtest/gtest.h>

#include <vector>

namespace capturetest {

inline constexpr std::size_t elementCount = 3;

/// A value that the compiler cannot know.
inline unsigned unknownShift() {
  const volatile unsigned shift = 7;
  return shift;
}

/// Fields as the host sees them.
struct Record {
  std::vector<const char *> fields;
  std::vector<std::uint64_t> words;

  auto sink() {
    return Sink{[this](const char *field, std::uint64_t word) {
      fields.push_back(field);
      words.push_back(word);
    }};
  }

  /// Room for a kernel's report, in which every word is wrong until it is written.
  [[nodiscard]] std::vector<std::uint64_t> blank() const {
    std::vector<std::uint64_t> room = words;
    for (std::uint64_t &word : room)
      word = ~word;
    return room;
  }

  void expectEqual(const std::vector<std::uint64_t> &found) const {
    ASSERT_FALSE(words.empty());
    ASSERT_EQ(found.size(), words.size());
    for (std::size_t k = 0; k < words.size(); ++k)
      ASSERT_EQ(found[k], words[k]) << "word " << k << " of the report, from " << fields[k];
  }
};

template <class Case> std::vector<typename Case::Type> filled(std::size_t count) {
  std::vector<typename Case::Type> objects(count);
  for (std::size_t i = 0; i < count; ++i)
    Case::writeAll(objects[i], Source{i}, 0);
  return objects;
}

/// `launch(objects, words, shift)` must report the objects, one after the other.
template <class Case, class Launch> void checkReading(std::size_t count, Launch launch) {
  const auto objects = filled<Case>(count);
  const unsigned shift = unknownShift();
  Record expected;
  auto sink = expected.sink();
  for (const auto &object : objects)
    Case::read(object, sink, shift);
  std::vector<std::uint64_t> words = expected.blank();
  launch(objects, words, shift);
  expected.expectEqual(words);
}

/// `launch(objects, seed, shift)` must write object `i` from `Source{seed + i}`.
template <class Case, class Launch> void checkWriting(std::size_t count, Launch launch) {
  auto onHost = filled<Case>(count);
  auto onDevice = onHost;
  const unsigned shift = unknownShift();
  const std::uint64_t seed = 1000 + shift;
  launch(onDevice, seed, shift);
  Record expected, found;
  auto expectedSink = expected.sink(), foundSink = found.sink();
  for (std::size_t i = 0; i < count; ++i) {
    Case::write(onHost[i], Source{seed + i}, shift);
    Case::readAll(onHost[i], expectedSink, 0);
    Case::readAll(onDevice[i], foundSink, 0);
  }
  expected.expectEqual(found.words);
}

/// Puts the object at an offset, in a class that is not flat.
template <class Case> struct Owner {
  char before = 0;
  typename Case::Type object;
  std::vector<std::uint64_t> words;

  void read(unsigned shift) {
    gpuc::parallel_for(1, [this, shift](int) { report<Case>(object, words.data(), shift); });
  }

  void write(std::uint64_t seed, unsigned shift) {
    gpuc::parallel_for(1, [=, this](int) { Case::write(object, Source{seed}, shift); });
  }
};

template <class Case> void readByCopy() {
  checkReading<Case>(1, [](const auto &objects, auto &words, unsigned shift) {
    const auto &object = objects[0];
    gpuc::parallel_for(1,
                       [shift, object, &words](int) { report<Case>(object, words.data(), shift); });
  });
}

template <class Case> void readByReference() {
  checkReading<Case>(1, [](const auto &objects, auto &words, unsigned shift) {
    const auto &object = objects[0];
    gpuc::parallel_for(1, [&](int) { report<Case>(object, words.data(), shift); });
  });
}

template <class Case> void readThroughThis() {
  checkReading<Case>(1, [](const auto &objects, auto &words, unsigned shift) {
    Owner<Case> owner{0, objects[0], words};
    owner.read(shift);
    words = owner.words;
  });
}

template <class Case> void readAsElements() {
  checkReading<Case>(elementCount, [](const auto &objects, auto &words, unsigned shift) {
    const std::size_t each = words.size() / objects.size();
    const auto out = gpuc::assume_disjoint(words);
    gpuc::parallel_for(objects.size(),
                       [&](std::size_t i) { report<Case>(objects[i], &out[i * each], shift); });
  });
}

template <class Case> void writeByReference() {
  checkWriting<Case>(1, [](auto &objects, std::uint64_t seed, unsigned shift) {
    auto &object = objects[0];
    gpuc::parallel_for(1, [&](int) { Case::write(object, Source{seed}, shift); });
  });
}

template <class Case> void writeThroughThis() {
  checkWriting<Case>(1, [](auto &objects, std::uint64_t seed, unsigned shift) {
    Owner<Case> owner{0, objects[0], {}};
    owner.write(seed, shift);
    objects[0] = owner.object;
  });
}

template <class Case> void writeAsElements() {
  checkWriting<Case>(elementCount, [](auto &objects, std::uint64_t seed, unsigned shift) {
    gpuc::parallel_for(objects.size(),
                       [&](std::size_t i) { Case::write(objects[i], Source{seed + i}, shift); });
  });
}

} // namespace capturetest
