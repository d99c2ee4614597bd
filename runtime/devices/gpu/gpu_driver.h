// One GPU, as its vendor's library presents it.
//
// Most calls of the vendors' libraries differ only in name: the parameters, the flags and the
// status codes used here are the same, and a device address is passed as a pointer is. So this
// class makes those calls through a table, `Api`. A vendor's folder derives from it, fills the
// table, and overrides what really differs.
#pragma once

#include "runtime/devices/device.h"
#include "runtime/devices/gpu/common_abi.h"
#include "runtime/devices/gpu/vendor_library.h"

#include <array>
#include <functional>

namespace gpuc::runtime {

struct Shape {
  std::array<std::uint32_t, 3> blocks{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};
  /// Each block gets this much.
  std::uint32_t scratchBytes = 0;
};

class GpuDriver;

/// The result of looking for a card.
struct Probe {
  std::unique_ptr<GpuDriver> driver;
  /// Without a driver, this says why, as in "there are only 2 CUDA devices".
  std::string problem;
  /// True if there seems to be a card, even one that cannot be used.
  bool cardPresent = false;
  /// With a driver, this is the number of cards that its vendor has here.
  int count = 0;
};

/// Calls come from any host thread, and may overlap, but for those that load a module or look into
/// one. A failure throws a `gpuc::error` that names the call and the cause.
class GpuDriver {
public:
  struct Properties {
    /// These three read like `cuda:0`, `NVIDIA H100 80GB HBM3` and `sm_90`.
    std::string name;
    std::string model;
    std::string arch;
    std::uint32_t multiprocessors = 0;
    /// The most blocks of up to `abi::blockThreads` threads in each dimension of a grid.
    std::array<std::uint32_t, 3> maxBlocks{};
    /// The most scratch that a block can have.
    std::uint32_t scratchBytes = 0;
    /// True if `writeWord` may be called.
    bool writesWords = false;
  };
  struct Names {
    /// Messages call the vendor and its library by these two.
    const char *title;
    const char *library;
    /// `GPUC_DEVICE` calls the vendor by this one.
    const char *prefix;
    /// This file exists if the system has a driver for a card of the vendor.
    const char *deviceFile;
  };

  /// A card keeps the stack of its largest kernel for every thread that it can run at once, some
  /// 270,000. Up to this size, that is worth not having to get it again for each launch.
  static constexpr std::size_t largestKeptStack = std::size_t{16} << 10;

  /// Looks for card `ordinal` through the first of `files` that loads.
  template <class Driver>
  static Probe probe(const Names &names, const std::vector<std::string> &files, int ordinal) {
    return probe(names, files, ordinal, [](const VendorLibrary &library) {
      return std::unique_ptr<GpuDriver>(new Driver(library));
    });
  }
  virtual ~GpuDriver() = default;

  /// These two need no context, and so no `open`.
  [[nodiscard]] const Properties &properties() const { return card; }
  /// Returns the images that should run on this card, best first.
  [[nodiscard]] virtual std::vector<const bundler::Image *>
  usableImages(const bundler::Manifest &manifest) const = 0;

  /// Creates the context. It is called once, before all that follow.
  void open() { own = createBinding(); }
  /// Whether the program has destroyed the context since, with its streams and its pinned memory.
  [[nodiscard]] virtual bool wasReset() const { return false; }

  MemorySize memory();
  /// Returns a block that is aligned to 256 bytes, or null if the card is full.
  void *allocate(std::size_t bytes);
  void release(void *device);
  /// Returns host memory that kernels can write, aligned to 256 bytes.
  void *allocateMapped(std::size_t bytes);
  void *deviceAddress(void *mapped);
  /// Returns host memory that the copy engines of all cards can reach, or null if there is none.
  void *allocatePinned(std::size_t bytes);
  /// This is as `Device::bytesPerSecond`.
  [[nodiscard]] virtual double bytesPerSecond() const { return 0; }
  /// True if anyone has pinned this byte.
  virtual bool isPinned(const void *host) = 0;
  /// Releases mapped memory too.
  void releasePinned(void *host) { checkOnCard(api.releaseHost, host); }

  void waitForCard() { checkOnCard(api.synchronizeCard); }
  void *createStream();
  void destroyStream(void *stream) { checkOnCard(api.destroyStream, stream); }
  /// These two may return before they have touched `host`.
  void upload(void *device, const void *host, std::size_t bytes, void *stream);
  void download(void *host, const void *device, std::size_t bytes, void *stream);
  void clear(void *device, std::size_t bytes, void *stream) {
    checkOnCard(api.fill, device, static_cast<unsigned char>(0), bytes, stream);
  }
  void synchronize(void *stream) { checkOnCard(api.synchronize, stream); }
  /// Has the card write a word of mapped memory, once all the stream's work so far can be seen.
  virtual void writeWord(void * /*device*/, std::uint32_t /*value*/, void * /*stream*/) {}

  void *createEvent(bool isTimed);
  void destroyEvent(void *event) { checkOnCard(api.destroyEvent, event); }
  void record(void *event, void *stream) { checkOnCard(api.record, event, stream); }
  void orderAfter(void *event, void *stream) { checkOnCard(api.orderAfter, stream, event, 0U); }
  bool hasPassed(void *event);
  void waitFor(void *event) { checkOnCard(api.waitForEvent, event); }
  /// Both events must have passed.
  double secondsBetween(void *from, void *to);

  /// The image's bytes may be gone after the call.
  virtual void *loadModule(const bundler::Image &image) = 0;
  /// Waits for all streams first.
  virtual void unloadModule(void *module);
  virtual void *findFunction(void *module, const std::string &name);
  /// Lets each thread of `function` use `bytes` of stack beyond its own frame. Never shrinks it.
  virtual void reserveStack(void *function, std::size_t bytes);
  /// Makes launches of a kernel with large locals. If the card would keep much memory for those,
  /// this waits, and gives it back.
  void withLargeStack(void *function, void *stream, const std::function<void()> &launches);
  /// Lets each block of `function` use all the scratch that the card has for one.
  virtual void allowScratch(void * /*function*/) {}
  /// Returns without waiting. `parameters` points to each parameter's value.
  void launch(void *function, const Shape &shape, void **parameters, void *stream);
  /// Launches a kernel that itself waits until the writes of the one before it can be seen.
  virtual void launchEarly(void *function, const Shape &shape, void **parameters, void *stream) {
    launch(function, shape, parameters, stream);
  }

protected:
  using enum vendor::Status;

  /// A thread's calls go to its binding, which is the vendor's context or device number.
  using Binding = std::uintptr_t;

  struct Api {
    VendorFunction<int(int *count)> countDevices;
    VendorFunction<int(std::size_t *free, std::size_t *total)> getMemory;
    VendorFunction<int(void **device, std::size_t bytes)> allocate;
    VendorFunction<int(void *device)> release;
    VendorFunction<int(void **host, std::size_t bytes, unsigned flags)> allocateHost;
    VendorFunction<int(void **device, void *host, unsigned flags)> mapHost;
    VendorFunction<int(void *device, const void *host, std::size_t bytes, void *stream)> upload;
    VendorFunction<int(void *host, const void *device, std::size_t bytes, void *stream)> download;
    VendorFunction<int(void *device, unsigned char value, std::size_t bytes, void *stream)> fill;
    VendorFunction<int(void **stream, unsigned flags)> createStream;
    VendorFunction<int(void *stream)> synchronize;
    VendorFunction<int(void *host)> releaseHost;
    VendorFunction<int(void *stream)> destroyStream;
    VendorFunction<int()> synchronizeCard;
    VendorFunction<int(void **event, unsigned flags)> createEvent;
    VendorFunction<int(void *event)> destroyEvent;
    VendorFunction<int(void *event, void *stream)> record;
    VendorFunction<int(void *stream, void *event, unsigned flags)> orderAfter;
    VendorFunction<int(void *event)> queryEvent;
    VendorFunction<int(void *event)> waitForEvent;
    VendorFunction<int(float *milliseconds, void *from, void *to)> timeEvents;
    VendorFunction<int(void *module)> unloadModule;
    VendorFunction<int(void **function, void *module, const char *name)> findFunction;
    VendorFunction<int(std::size_t *value, int limit)> getLimit;
    VendorFunction<int(int limit, std::size_t value)> setLimit;
    VendorFunction<int(void *function, unsigned blocksX, unsigned blocksY, unsigned blocksZ,
                       unsigned threadsX, unsigned threadsY, unsigned threadsZ,
                       unsigned sharedBytes, void *stream, void **parameters, void **extra)>
        launch;
  };

  /// With these further flags, the host can read what a kernel has written to mapped memory, and
  /// what a copy has written before an event.
  GpuDriver(const Api &functions, unsigned forMapping, unsigned forEvents)
      : api(functions),
        mappingFlags(vendor::portableHostMemory | vendor::mappedHostMemory | forMapping),
        eventFlags(forEvents) {}

  /// Starts the library, and returns whether it has a card to offer.
  virtual bool start() { return true; }
  /// Chooses the card. The result needs no name.
  virtual Properties choose(int ordinal) = 0;
  virtual Binding createBinding() = 0;
  virtual Binding currentBinding() = 0;
  virtual void bind(Binding binding) = 0;
  /// Returns the stack that a kernel needs for itself.
  virtual std::size_t frameBytes(void *function) = 0;
  [[nodiscard]] virtual std::string explain(int status) const = 0;

  [[noreturn]] void fail(const char *function, int status, const std::string &detail = {}) const;

  template <class Function, class... Argument>
  void check(const Function &function, Argument... arguments) const {
    if (const int status = function(arguments...); status != Success)
      fail(function.name(), status);
  }

  /// Calls `function` with the card bound. A thread that the program has bound to another card is
  /// bound to that again afterwards, so that its own calls go where it expects.
  template <class Function, class... Argument>
  [[nodiscard]] int tryOnCard(const Function &function, Argument... arguments) {
    const Binding callers = currentBinding();
    if (callers == own)
      return function(arguments...);
    bind(own);
    const int status = function(arguments...);
    bind(callers);
    return status;
  }

  template <class Function, class... Argument>
  void checkOnCard(const Function &function, Argument... arguments) {
    if (const int status = tryOnCard(function, arguments...); status != Success)
      fail(function.name(), status);
  }

private:
  static Probe probe(const Names &names, const std::vector<std::string> &files, int ordinal,
                     std::unique_ptr<GpuDriver> (*make)(const VendorLibrary &));
  int countDevices();

  Api api;
  unsigned mappingFlags;
  unsigned eventFlags;
  Properties card;
  Binding own = 0;
};

} // namespace gpuc::runtime
