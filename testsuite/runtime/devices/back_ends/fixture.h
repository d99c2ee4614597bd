#pragma once

#include "runtime/devices/selection.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include <dlfcn.h>

namespace gpuc::runtime {

using Bytes = std::vector<unsigned char>;
inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

inline Bytes randomBytes(std::size_t count, std::uint64_t seed) {
  Bytes bytes(count + sizeof seed);
  std::mt19937_64 random(seed);
  for (std::size_t at = 0; at < count; at += sizeof seed)
    *reinterpret_cast<std::uint64_t *>(&bytes[at]) = random();
  bytes.resize(count);
  return bytes;
}

/// Sets a variable of the stand-in library while it lives.
struct MockSetting {
  MockSetting(const char *variable, const std::string &value) : name(variable) {
    setenv(name, value.c_str(), 1);
  }
  ~MockSetting() { unsetenv(name); }
  const char *name;
};

/// The device that `GPUC_DEVICE` names. On a stand-in library, a test must leave nothing behind.
class BackEnd : public testing::Test {
protected:
  void SetUp() override {
    first = selectDevice({}).device;
    for (const char *file : {"libcuda.so.1", "libamdhip64.so.6"})
      if (void *loaded = dlopen(file, RTLD_NOW | RTLD_NOLOAD))
        library = loaded;
    mockCount = find<long(const char *)>("gpucMockCount");
    device = sibling();
  }

  void TearDown() override {
    for (void *block : blocks)
      device->release(block);
    device.reset();
    first.reset();
    for (const char *kind : {"allocations", "mappings", "streams", "events", "modules"})
      EXPECT_EQ(mockCount ? mockCount(kind) : 0, 0) << kind;
  }

  template <class Function> Function *find(const char *symbol) const {
    return reinterpret_cast<Function *>(library ? dlsym(library, symbol) : nullptr);
  }

  [[nodiscard]] std::unique_ptr<Device> sibling() const {
    std::unique_ptr<Device> made = first->sibling();
    made->enter();
    return made;
  }

  unsigned char *allocate(std::size_t bytes) {
    return static_cast<unsigned char *>(blocks.emplace_back(device->allocate(bytes)));
  }

  std::unique_ptr<Device> first;
  std::unique_ptr<Device> device;
  void *library = nullptr;
  /// Null unless the library is a stand-in.
  long (*mockCount)(const char *) = nullptr;
  std::vector<void *> blocks;
};

} // namespace gpuc::runtime
