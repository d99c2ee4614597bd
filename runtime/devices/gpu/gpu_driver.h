// One GPU, as its vendor's library presents it. A new vendor implements this and nothing else.
#pragma once

#include "bundler/bundle.h"

#include <array>
#include <memory>

namespace gpuc::runtime {

struct Shape {
  std::array<std::uint32_t, 3> blocks{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};
  /// For each block.
  std::uint32_t scratchBytes = 0;
};

/// Calls come from any host thread, and may overlap, but for those that load a module or look into
/// one. A failure throws a `gpuc::error` that names the call and the cause.
class GpuDriver {
public:
  struct Properties {
    /// `cuda:0`.
    std::string name;
    /// `NVIDIA H100 80GB HBM3`.
    std::string model;
    /// `sm_90` or `gfx942`.
    std::string arch;
    std::uint32_t multiprocessors = 0;
    /// The most blocks of up to `abi::blockThreads` threads in each dimension of a grid.
    std::array<std::uint32_t, 3> maxBlocks{};
    /// The most that a block can have.
    std::uint32_t scratchBytes = 0;
    /// Whether `writeWord` may be called.
    bool writesWords = false;
  };
  struct Memory {
    std::size_t free = 0;
    std::size_t total = 0;
  };

  virtual ~GpuDriver() = default;

  /// These two need no context, and so no `open`.
  [[nodiscard]] virtual const Properties &properties() const = 0;
  /// The images that should run on this card, best first.
  [[nodiscard]] virtual std::vector<const bundler::Image *>
  usableImages(const bundler::Manifest &manifest) const = 0;

  /// Creates the context. It is called once, before all that follow.
  virtual void open() = 0;

  virtual Memory memory() = 0;
  /// Aligned to 256 bytes. Null if the card is full.
  virtual void *allocate(std::size_t bytes) = 0;
  virtual void release(void *device) = 0;
  /// Host memory that kernels can write, aligned to 256 bytes.
  virtual void *allocateMapped(std::size_t bytes) = 0;
  virtual void *deviceAddress(void *mapped) = 0;
  /// Host memory that the copy engines of all cards can reach. Null if the system gives none.
  virtual void *allocatePinned(std::size_t bytes) = 0;
  /// Whether anyone has pinned this byte. It decides only how fast a copy is.
  virtual bool isPinned(const void *host) = 0;
  /// For mapped memory too.
  virtual void releasePinned(void *host) = 0;

  virtual void *createStream() = 0;
  virtual void destroyStream(void *stream) = 0;
  /// These two may return before they have touched `host`.
  virtual void upload(void *device, const void *host, std::size_t bytes, void *stream) = 0;
  virtual void download(void *host, const void *device, std::size_t bytes, void *stream) = 0;
  virtual void synchronize(void *stream) = 0;
  /// Has the card write a word of mapped memory, once all the stream's work so far can be seen.
  virtual void writeWord(void * /*device*/, std::uint32_t /*value*/, void * /*stream*/) {}

  virtual void *createEvent(bool isTimed) = 0;
  virtual void destroyEvent(void *event) = 0;
  virtual void record(void *event, void *stream) = 0;
  virtual void orderAfter(void *event, void *stream) = 0;
  virtual bool hasPassed(void *event) = 0;
  virtual void waitFor(void *event) = 0;
  /// Both have passed.
  virtual double secondsBetween(void *from, void *to) = 0;

  /// The image's bytes may be gone after the call.
  virtual void *loadModule(const bundler::Image &image) = 0;
  /// Waits for all streams first.
  virtual void unloadModule(void *module) = 0;
  virtual void *findFunction(void *module, const std::string &name) = 0;
  /// Lets each thread of `function` use `bytes` of stack beyond its own frame. Never shrinks it.
  virtual void reserveStack(void *function, std::size_t bytes) = 0;
  /// Lets each block of `function` use all the scratch that the card has for one.
  virtual void allowScratch(void *function) = 0;
  /// Returns without waiting. `parameters` points to each parameter's value.
  virtual void launch(void *function, const Shape &shape, void **parameters, void *stream) = 0;
  /// For a kernel that itself waits until the writes of the one before it can be seen.
  virtual void launchEarly(void *function, const Shape &shape, void **parameters, void *stream) {
    launch(function, shape, parameters, stream);
  }
};

/// The result of looking for a card.
struct Probe {
  std::unique_ptr<GpuDriver> driver;
  /// Without a driver, why not: "libcuda.so.1 is not installed", "there are only 2 CUDA devices".
  std::string problem;
  /// Whether there seems to be a card, although it cannot be used.
  bool cardPresent = false;
  /// With a driver, how many cards its vendor has here.
  int count = 0;
};

} // namespace gpuc::runtime
