// What CUDA's driver API and HIP have in common. Most of their calls differ only in name: the
// parameters, the flags and the status codes used here are the same. CUDA's device addresses are
// 64-bit integers, which are passed as pointers are.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"
#include "runtime/devices/gpu/vendor_library.h"

namespace gpuc::runtime {

class CommonDriver : public GpuDriver {
public:
  /// What is particular to a vendor, but needs no code.
  struct Dialect {
    /// `CUDA`, for messages.
    const char *title;
    /// `cuda`, as in `GPUC_DEVICE`.
    const char *prefix;
    /// For messages.
    const char *library;
    /// Exists if the kernel has a driver for a card of this vendor.
    const char *deviceFile;
    /// For host memory that a kernel writes and the host then reads.
    unsigned mappingFlags;

    const char *countDevices;
    const char *getMemory;
    const char *allocate;
    const char *release;
    const char *allocateHost;
    const char *mapHost;
    const char *upload;
    const char *download;
    const char *createStream;
    const char *synchronize;
    const char *releaseHost;
    const char *destroyStream;
    const char *synchronizeCard;
    const char *createEvent;
    const char *destroyEvent;
    const char *record;
    const char *orderAfter;
    const char *queryEvent;
    const char *waitForEvent;
    const char *timeEvents;
    const char *unloadModule;
    const char *findFunction;
    const char *getLimit;
    const char *setLimit;
    const char *launch;
  };

  /// Looks for card `ordinal` through the first of `files` that loads.
  template <class Driver> static Probe probe(const std::vector<std::string> &files, int ordinal) {
    return probe(Driver::dialect, files, ordinal,
                 [](const VendorLibrary &library) -> std::unique_ptr<CommonDriver> {
                   return std::make_unique<Driver>(library);
                 });
  }

  [[nodiscard]] const Properties &properties() const final { return card; }
  void open() final;
  Memory memory() final;
  void *allocate(std::size_t bytes) final;
  void release(void *device) final;
  void *allocateMapped(std::size_t bytes) final;
  void *deviceAddress(void *mapped) final;
  void *allocatePinned(std::size_t bytes) final;
  void releasePinned(void *host) final;
  void *createStream() final;
  void destroyStream(void *stream) final;
  void upload(void *device, const void *host, std::size_t bytes, void *stream) final;
  void download(void *host, const void *device, std::size_t bytes, void *stream) final;
  void synchronize(void *stream) final;
  void *createEvent(bool isTimed) final;
  void destroyEvent(void *event) final;
  void record(void *event, void *stream) final;
  void orderAfter(void *event, void *stream) final;
  bool hasPassed(void *event) final;
  void waitFor(void *event) final;
  double secondsBetween(void *from, void *to) final;
  void unloadModule(void *module) override;
  void *findFunction(void *module, const std::string &name) override;
  void reserveStack(void *function, std::size_t bytes) override;
  void launch(void *function, const Shape &shape, void **parameters, void *stream) final;

protected:
  enum Status : int { Success = 0, OutOfMemory = 2, ShutDown = 4, NoDevice = 100, NotReady = 600 };

  /// What a thread's calls go to: a context for CUDA, a device number for HIP.
  using Binding = std::uintptr_t;

  CommonDriver(const Dialect &dialect, const VendorLibrary &library);

  /// Starts the library. False if it has no card to offer.
  virtual bool start() { return true; }
  /// Chooses the card. The result needs no name.
  virtual Properties choose(int ordinal) = 0;
  virtual Binding createBinding() = 0;
  virtual Binding currentBinding() = 0;
  virtual void bind(Binding binding) = 0;
  /// The stack that a kernel needs for itself.
  virtual std::size_t frameBytes(void *function) = 0;
  [[nodiscard]] virtual std::string explain(int status) const = 0;

  [[noreturn]] void fail(const char *function, int status, const std::string &detail = {}) const;

  template <class Function, class... Argument>
  void check(const Function &function, Argument... arguments) const {
    if (const int status = function(arguments...); status != Success)
      fail(function.name(), status);
  }

  /// Calls `function` with the card bound. A thread that the program has bound to another card is
  /// bound to that again afterwards, so that its own CUDA or HIP calls go where it expects.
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
  struct Api {
    VendorFunction<int(int *count)> countDevices;
    VendorFunction<int(std::size_t *free, std::size_t *total)> getMemory;
    VendorFunction<int(void **device, std::size_t bytes)> allocate;
    VendorFunction<int(void *device)> release;
    VendorFunction<int(void **host, std::size_t bytes, unsigned flags)> allocateHost;
    VendorFunction<int(void **device, void *host, unsigned flags)> mapHost;
    VendorFunction<int(void *device, const void *host, std::size_t bytes, void *stream)> upload;
    VendorFunction<int(void *host, const void *device, std::size_t bytes, void *stream)> download;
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

  static Probe probe(const Dialect &dialect, const std::vector<std::string> &files, int ordinal,
                     std::unique_ptr<CommonDriver> (*make)(const VendorLibrary &));
  int countDevices();

  Api api;
  unsigned mappingFlags;
  Properties card;
  Binding own = 0;
};

} // namespace gpuc::runtime
