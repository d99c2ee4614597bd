// One GPU, as its vendor's library presents it. A new vendor implements this and nothing else.
#pragma once

#include "bundler/bundle.h"

#include <array>
#include <memory>

namespace gpuc::runtime {

struct Shape {
  std::array<std::uint32_t, 3> blocks{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};
};

/// Calls never overlap, but come from any host thread, and `enter` starts each series of them. All
/// work goes to one stream. A failure throws a `gpuc::error` that names the call and the cause. A
/// driver is destroyed only if it has not been used.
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
    /// The most blocks of up to `bundler::blockThreads` threads in each dimension of a grid.
    std::array<std::uint32_t, 3> maxBlocks{};
  };
  struct Memory {
    std::size_t free = 0;
    std::size_t total = 0;
  };
  /// Host memory that kernels can write.
  struct Mapping {
    void *host = nullptr;
    void *device = nullptr;
  };

  virtual ~GpuDriver() = default;

  /// These two need no context, and so no `enter`.
  [[nodiscard]] virtual const Properties &properties() const = 0;
  /// The images that should run on this card, best first.
  [[nodiscard]] virtual std::vector<const bundler::Image *>
  usableImages(const bundler::Manifest &manifest) const = 0;

  /// Makes the card current for the calling thread. The first call creates the context and stream.
  virtual void enter() = 0;

  virtual Memory memory() = 0;
  /// Aligned to 256 bytes. Null if the card is full.
  virtual void *allocate(std::size_t bytes) = 0;
  virtual void release(void *device) = 0;
  /// Aligned to 256 bytes, and never released.
  virtual Mapping allocateMapped(std::size_t bytes) = 0;

  /// Returns when `host`, which is pageable, may be changed.
  virtual void upload(void *device, const void *host, std::size_t bytes) = 0;
  /// Returns when the bytes have arrived.
  virtual void download(void *host, const void *device, std::size_t bytes) = 0;
  virtual void synchronize() = 0;

  /// The image's bytes may be gone after the call.
  virtual void *loadModule(const bundler::Image &image) = 0;
  virtual void *findFunction(void *module, const std::string &name) = 0;
  /// Lets each thread of `function` use `bytes` of stack beyond its own frame. Never shrinks it.
  virtual void reserveStack(void *function, std::size_t bytes) = 0;
  /// Returns without waiting. `parameters` points to each parameter's value.
  virtual void launch(void *function, const Shape &shape, void **parameters) = 0;
};

/// The result of looking for a card.
struct Probe {
  std::unique_ptr<GpuDriver> driver;
  /// Without a driver, why not: "libcuda.so.1 is not installed", "there are only 2 CUDA devices".
  std::string problem;
  /// Whether there seems to be a card, although it cannot be used.
  bool cardPresent = false;
};

Probe probeCuda(int ordinal);
Probe probeHip(int ordinal);

struct Vendor {
  /// As `GPUC_DEVICE` spells it.
  std::string_view name;
  Probe (*probe)(int ordinal);
};

/// In order of preference.
inline constexpr std::array<Vendor, 2> vendors{{{"cuda", probeCuda}, {"hip", probeHip}}};

} // namespace gpuc::runtime
