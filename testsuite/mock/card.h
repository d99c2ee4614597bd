// What the stand-ins for libcuda and libamdhip64 share: cards that keep memory and check how they
// are used, but run no kernel.
//
// They are stricter than the real libraries. A misuse prints a line and ends the process with
// status 70, so that no caller can swallow it. The host cannot read a device address, and none is
// used twice. A copy happens as late as it may, at the next wait.
//
// The environment steers them; VENDOR is CUDA or HIP:
//
//     GPUC_MOCK_VENDOR_DEVICES  how many cards there are (1)
//     GPUC_MOCK_VENDOR_ARCH     what they are (sm_90, gfx942)
//     GPUC_MOCK_MEMORY          the bytes on each (2^30)
//     GPUC_MOCK_FAIL            FUNCTION=STATUS: that function fails with that status
//     GPUC_MOCK_LOG             if set, calls are logged on stderr
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace gpuc::mock {

enum Status : int {
  Success = 0,
  OutOfMemory = 2,
  NoDevice = 100,
  NoBinaryForGpu = 209,
};

using Dimensions = std::array<unsigned, 3>;

inline constexpr std::size_t defaultStackLimit = 1024;

template <class... Part> std::string join(const Part &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

std::string describe(const Dimensions &dimensions);
std::string setting(const std::string &name, const std::string &fallback);
void log(const std::string &line);
[[noreturn]] void reportMisuse(const std::string &line);

template <class... Part> void require(bool condition, const Part &...complaint) {
  if (!condition)
    reportMisuse(join(complaint...));
}

/// Holds the library's lock for the length of one call.
class Call {
public:
  explicit Call(const char *function);
  /// What `GPUC_MOCK_FAIL` has ordered, or `Success`.
  int failure = Success;

private:
  std::lock_guard<std::mutex> lock;
};

/// Opens the body of each function of a stand-in.
#define MOCK_CALL()                                                                                \
  const ::gpuc::mock::Call call(__func__);                                                         \
  if (call.failure != ::gpuc::mock::Success)                                                       \
  return call.failure

class Card {
public:
  explicit Card(int ordinal);

  int getMemory(std::size_t *free, std::size_t *total) const;
  int allocate(void **device, std::size_t bytes);
  int release(void *device);
  int allocateHost(void **host, std::size_t bytes, unsigned flags);
  int mapHost(void **device, void *host, unsigned flags);
  int upload(void *device, const void *host, std::size_t bytes, void *stream);
  int download(void *host, const void *device, std::size_t bytes, void *stream);
  int createStream(void **stream, unsigned flags);
  int synchronize(void *stream);
  int getLimit(std::size_t *value, int limit) const;
  int setLimit(int limit, std::size_t value);

  /// The rules on a launch that both vendors have.
  void checkLaunch(const Dimensions &blocks, const Dimensions &threads, void *stream) const;
  /// `allocation 2+16` or `mapping 1+0`. Empty unless the address is within, or at the end of,
  /// memory that a kernel on this card can reach.
  [[nodiscard]] std::string locate(const void *address) const;

  const int ordinal;
  std::size_t stackLimit = defaultStackLimit;

private:
  struct Block {
    std::string name;
    std::size_t bytes;
    char *contents;
  };
  struct Copy {
    void *to;
    const void *from;
    std::size_t bytes;
  };
  using Blocks = std::map<std::uintptr_t, Block>;

  [[nodiscard]] const Blocks::value_type *find(const void *address) const;
  char *contentsAt(const void *device, std::size_t bytes) const;
  void checkStream(void *stream) const;
  void finishCopies();

  std::size_t capacity;
  std::size_t used = 0;
  std::uintptr_t nextAddress;
  int allocations = 0, mappings = 0;
  Blocks blocks;
  std::deque<char> streams;
  std::vector<Copy> pending;
};

/// The cards of `vendor`, which is the same in every call.
std::deque<Card> &cards(const char *vendor);

/// The length of the ELF file at `image`, which loaders must work out from its headers.
std::size_t elfBytes(const void *image);

} // namespace gpuc::mock
