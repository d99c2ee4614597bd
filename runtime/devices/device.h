// The interface of a back end. A back end only allocates, copies and launches: the rules on what to
// copy, and when, stand once in the layers above. cpu/ and gpu/ implement it.
#pragma once

#include "abi/kernel_abi.h"
#include "abi/sequence.h"
#include "bundler/bundle.h"

#include <gpuc/error.hpp>

#include <memory>
#include <optional>
#include <span>

namespace gpuc::runtime {

/// One source file's kernels, ready to run on one device and its siblings. The destructor waits for
/// the card and unloads them. It is safe on any thread, after `fork` and at exit.
struct Program {
  virtual ~Program() = default;
  const std::vector<abi::Descriptor> *descriptors = nullptr;
};

struct Launch {
  Program *program = nullptr;
  std::size_t kernel = 0;
  const abi::Descriptor *descriptor = nullptr;
  abi::Variant variant = abi::Variant::General;
  /// True if the general variant must check the bounds that the solver could not prove.
  bool checksAll = false;
  std::span<const abi::Axis> space;
  /// All slots are filled but those that `fillLaunchSlots` fills.
  std::byte *parameters = nullptr;
  /// A reduction's value goes here.
  void *result = nullptr;
  /// Each team needs this much scratch.
  std::uint64_t scratchBytes = 0;
  /// This is the size of the largest buffer, from which a GPU guesses how long the items' rows are.
  std::uint64_t largestBytes = 0;
  /// With the last two, the CPU runs the items in order, on the calling thread. The last also finds
  /// the item that fails, but gives each its own partial sums for atomic updates.
  enum class Order : std::uint8_t { Any, OneThread, ItemByItem };
  Order order = Order::Any;

  [[nodiscard]] bool hasTeams() const { return descriptor->footprint.teamItems != 0; }
  /// True if the kernel leaves anything for the host, beside a reduction's value.
  [[nodiscard]] bool answers() const {
    return variant != abi::Variant::Inspector &&
           (checksAll || descriptor->canFail || descriptor->prints);
  }
  /// True if `Device::start` accepts the launch.
  [[nodiscard]] bool canStartEarly() const { return !result && !descriptor->prints; }
};

struct ScopeProfile;

/// A launch that nobody waits for. It neither reduces nor prints.
struct Step {
  Launch launch;
  /// This comes back with its failure.
  std::uintptr_t tag = 0;
  /// The launching thread had these floating-point modes.
  unsigned floatModes = 0;
  /// The profile takes this for the size of its footprint.
  std::size_t bytes = 0;
  /// The profile counts it under this too, unless that is null.
  ScopeProfile *scope = nullptr;
};

/// Steps that depend on each other, and on no others. Unless it is serial, an item needs only the
/// items of earlier steps that have its own position in row-major order.
struct Strand {

  /// These are positions among all steps, in ascending order.
  std::vector<std::uint32_t> steps;
  bool isSerial = false;
  /// The largest step has so many.
  std::int64_t items = 0;
  /// A GPU may fetch these ahead.
  std::vector<abi::Sweep> inputs = {};
};

/// What a kernel has left for the host.
struct Outcome {
  abi::Failure failure{};
  std::vector<abi::U64> log;
  bool logOverflowed = false;
  /// The description of a race that `-fgpuc-check` has found, if any.
  std::string race;
  /// On a CPU, no item after so many has started.
  std::int64_t itemsStarted = 0;
};

/// The outcome of a kernel that failed after `Device::start` had returned.
struct LateFailure {
  std::uintptr_t tag = 0;
  Outcome outcome;
};

/// A point in a stream's work. It serves all siblings of the device that made it, and may outlive
/// them. Several threads may use it at once, but not while it is being recorded.
struct Event {
  virtual ~Event() = default;
};

struct MemorySize {
  std::size_t free = 0;
  std::size_t total = 0;
};

/// A device, with one stream on it. Calls on one `Device` never overlap, but come from any thread,
/// and `enter` starts each series of them. Siblings can be used at the same time. A failure throws
/// a `gpuc::error`.
class Device {
public:
  /// Waits for the stream, and gives back all but what `allocate`, `load` and `makeEvent` have
  /// returned. It is safe on any thread, after `fork` and at exit.
  virtual ~Device() = default;

  /// The name is spelled as in `GPUC_DEVICE`.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string model() const = 0;
  /// Returns the peak bandwidth of its memory, or 0 if that is unknown.
  [[nodiscard]] virtual double bytesPerSecond() const { return 0; }
  [[nodiscard]] virtual bool isGpu() const = 0;
  /// True if kernels work on the host's own memory, so that nothing is allocated or copied.
  [[nodiscard]] virtual bool worksInPlace() const = 0;
  [[nodiscard]] virtual bool hasImage(const bundler::Manifest &manifest) const = 0;

  virtual void enter() = 0;

  /// Returns another stream on the same device, which shares this one's memory, programs and
  /// events. This call, like those above `enter`, may overlap others.
  [[nodiscard]] virtual std::unique_ptr<Device> sibling() const = 0;
  /// Returns the vendor's handle for the stream, or null on the CPU.
  [[nodiscard]] virtual void *nativeStream() const = 0;

  /// Returns a block that is aligned to 256 bytes, or null if the device is full.
  virtual void *allocate(std::size_t bytes) = 0;
  /// No stream may still have work on the block.
  virtual void release(void *device) = 0;
  virtual MemorySize memory() = 0;
  /// Announces that a block from the pool starts a new life.
  virtual void recycle(void *device, std::size_t bytes) = 0;
  /// Returns when `host` may be changed. The bytes arrive in the stream's order.
  virtual void upload(void *device, const void *host, std::size_t bytes) = 0;
  /// Returns when the bytes have arrived.
  virtual void download(void *host, const void *device, std::size_t bytes) = 0;
  /// Fills bytes with zeros, in the stream's order.
  virtual void clear(void *device, std::size_t bytes) = 0;
  /// Returns true if the copy engine may reach this byte of the host's at any time.
  virtual bool isPinned(const void *host) = 0;
  virtual void synchronize() = 0;
  /// Waits for every stream on the card, those of native code too.
  virtual void waitForCard() {}

  /// An event that has never been recorded counts as passed. Only a timed one serves
  /// `secondsBetween`.
  virtual std::unique_ptr<Event> makeEvent(bool isTimed) = 0;
  /// Moves the event to the end of this stream's work so far.
  virtual void record(Event &event) = 0;
  /// Holds this stream's later work until the event, as it is recorded now, has passed. The host
  /// goes on.
  virtual void orderAfter(const Event &event) = 0;
  virtual bool hasPassed(const Event &event) = 0;
  /// Holds the host until the event has passed.
  virtual void waitFor(const Event &event) = 0;
  /// Waits for both events, and reads the device's clock to about seven digits.
  virtual double secondsBetween(const Event &from, const Event &to) = 0;

  virtual std::unique_ptr<Program> load(const bundler::Manifest &manifest,
                                        const abi::BundleRecord &record) = 0;
  /// May return before the kernel has run, unless it reduces, prints or can fail.
  virtual Outcome run(const Launch &launch) = 0;
  /// Like `run`, but does not wait for a kernel that can fail: `takeFailure` gives its outcome,
  /// with its tag. A failure stops no later kernel. Those run, with all their checks, on whatever
  /// the failed one has left.
  virtual void start(const Step &step) = 0;
  /// Does what a `start` of each step would. They are of one program, each is in one strand, and
  /// all fit `roomOfSteps`.
  virtual void startTogether(std::span<const Step> steps, std::span<const Strand> strands) = 0;
  /// Returns the first failure among this stream's calls of `start` since the last call of this;
  /// later ones may be its effects, and are dropped. Waits only if a kernel that can fail has been
  /// started since the last `synchronize` or `download`.
  virtual std::optional<LateFailure> takeFailure() = 0;
};

/// Fills the slots that describe the space, the control block and the checks.
void fillLaunchSlots(const Launch &launch, std::span<const abi::Axis> space, void *control);

std::int64_t itemCount(std::span<const abi::Axis> space);

/// A GPU's thread computes its indices in 32 bits before it finds that they lie beyond the end.
inline constexpr std::int64_t narrowLimit = INT32_MAX - (1 << 16);
bool hasNarrowIndices(std::span<const abi::Axis> space);

/// Returns the bytes of the parameters that the fast variant takes, which come first.
std::size_t fastParameterBytes(const abi::Descriptor &descriptor);

/// A step and a strand take so much of `roomOfSteps`. The rest of the parameters is for sweeps.
std::size_t roomOfStep(const abi::Descriptor &descriptor);
inline constexpr std::size_t roomOfStrand = sizeof(abi::Strand);
inline constexpr std::size_t roomOfSteps = abi::sequenceBytes - 128;

/// Throws a `gpuc::error` if a team of the launch needs more scratch than `room`.
void checkScratch(const Launch &launch, std::uint64_t room, const Device &device);

/// The operation that throws this has changed nothing, and may be tried again with more room.
struct OutOfMemory : error {
  using error::error;
};

[[noreturn]] void throwOutOfMemory(Device &device, std::size_t bytes, const std::string &what);

constexpr std::int64_t divideUp(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The most memory that a reduction's partial values take, unless a single one is larger.
inline constexpr std::int64_t partialBytes = std::int64_t{64} << 20;

/// The room for what the kernels of one launch print.
inline constexpr std::size_t logBytes = std::size_t{32} << 20;

} // namespace gpuc::runtime
