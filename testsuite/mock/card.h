// A card of the stand-ins for libcuda and libamdhip64. It keeps memory and checks how it is used,
// but runs no kernel's code. The host cannot read a device address, and none is used twice.
#pragma once

#include "abi/kernel_abi.h"
#include "testsuite/mock/library.h"
#include "testsuite/mock/stream.h"

#include <array>
#include <map>

namespace gpuc::mock {

using Dimensions = std::array<unsigned, 3>;

inline constexpr std::size_t defaultStackLimit = 1024;

inline constexpr unsigned mappedFlag = 2;

std::string describe(const Dimensions &dimensions);

class Card {
public:
  explicit Card(int ordinal);

  int getMemory(std::size_t *free, std::size_t *total) const;
  int allocate(void **device, std::size_t bytes);
  void release(void *device);
  int allocateHost(void **host, std::size_t bytes, unsigned flags);
  void releaseHost(void *host);
  int mapHost(void **device, void *host, unsigned flags);
  int upload(void *device, const void *host, std::size_t bytes, void *stream);
  int download(void *host, const void *device, std::size_t bytes, void *stream);
  int fill(void *device, unsigned char value, std::size_t bytes, void *stream);
  int createStream(void **stream, unsigned flags);
  void destroyStream(void *stream);
  void synchronize(void *stream);
  /// The host is about to watch the word, which the stand-in cannot see. So this waits.
  int writeWord(void *word, std::uint32_t value, void *stream);
  /// Does the work of all streams.
  void finish();
  int createEvent(void **event, unsigned flags);
  void destroyEvent(void *event);
  int record(void *event, void *stream);
  int orderAfter(void *stream, void *event, unsigned flags);
  int query(void *event);
  void waitFor(void *event);
  int time(float *milliseconds, void *from, void *to);
  void addModule(const void *module);
  void removeModule(const void *module);
  int getLimit(std::size_t *value, int limit) const;
  int setLimit(int limit, std::size_t value);

  /// Ends all that the card has, so that any later use of it is a misuse or a fault.
  void reset();

  /// The rules on a launch that both vendors have.
  void checkLaunch(const Dimensions &blocks, const Dimensions &threads, void *stream) const;
  /// Puts a kernel in the stream. `parameters` ends with a null pointer.
  /// Each step of a sequence kernel counts as a launch.
  void launch(const void *module, const std::string &name, void *stream, void **parameters);
  /// `allocation 2+16` or `mapping 1+0`. Empty unless the address is within, or at the end of,
  /// memory that a kernel on this card can reach.
  [[nodiscard]] std::string locate(const void *address) const;
  /// Where the host finds those bytes, which must lie within one allocation.
  char *contentsAt(const void *device, std::size_t bytes) const;

  const int ordinal;
  std::size_t stackLimit = defaultStackLimit;
  /// How often the program has reset the card.
  unsigned resets = 0;

private:
  void launchOne(const void *module, void *stream, void **parameters);
  struct Block {
    std::string name;
    std::size_t bytes;
    char *contents;
  };
  struct Event {
    bool isTimed;
    Mark mark;
  };
  using Blocks = std::map<std::uintptr_t, Block>;

  [[nodiscard]] const Blocks::value_type *find(const void *address) const;
  const std::shared_ptr<Stream> &streamAt(void *stream) const;
  Event &eventAt(void *event);
  void copy(void *to, const void *from, std::size_t bytes, void *stream);
  /// Null unless `address` is that of a control block.
  abi::Control *controlAt(const void *address) const;

  std::size_t capacity;
  std::size_t used = 0;
  std::uintptr_t nextAddress;
  int allocations = 0, mappings = 0;
  Blocks blocks;
  /// By their handles, none of which is used twice.
  std::map<void *, std::shared_ptr<Stream>> streams;
  std::map<void *, Event> events;
  int streamsMade = 0;
  /// Each with the number of its kernels that are yet to run.
  std::map<const void *, int> modules;
};

/// The cards of `vendor`, which is the same in every call.
std::deque<Card> &cards(const char *vendor);

/// Whether the byte is pinned, and not mapped.
bool isPinned(const void *host);

/// The length of the ELF file at `image`, which loaders must work out from its headers.
std::size_t elfBytes(const void *image);

} // namespace gpuc::mock
