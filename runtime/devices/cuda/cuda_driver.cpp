// NVIDIA GPUs, through the driver API. The names and numbers are those of CUDA's `cuda.h`, which
// renames some functions to their `_v2` symbols.
#include "runtime/devices/cuda/cuda_abi.h"
#include "runtime/devices/vendors.h"

#include <algorithm>
#include <charconv>
#include <climits>

[[gnu::weak]] void startAddressSanitizer() asm("__asan_init");

namespace gpuc::runtime {
namespace {

using bundler::Image;
using bundler::ImageKind;

using namespace cuda;

/// `sm_90a` is version 90 with the suffix `a`.
struct Arch {
  unsigned version = 0;
  std::string_view suffix;

  explicit Arch(const std::string &name) {
    const char *number = name.data() + (name.find('_') + 1), *end = name.data() + name.size();
    suffix = {std::from_chars(number, end, version).ptr, end};
  }
};

bool runsOn(const Image &image, unsigned card) {
  if (image.kind != ImageKind::Cubin && image.kind != ImageKind::Ptx)
    return false;
  const Arch arch(image.arch);
  if (arch.suffix == "a")
    return arch.version == card;
  const bool needsSameMajor = image.kind == ImageKind::Cubin || arch.suffix == "f";
  return arch.version <= card && (!needsSameMajor || arch.version / 10 == card / 10);
}

class CudaDriver final : public GpuDriver {
public:
  static Api findApi(const VendorLibrary &library) {
    return {.countDevices{library, "cuDeviceGetCount"},
            .getMemory{library, "cuMemGetInfo_v2"},
            .allocate{library, "cuMemAlloc_v2"},
            .release{library, "cuMemFree_v2"},
            .allocateHost{library, "cuMemHostAlloc"},
            .mapHost{library, "cuMemHostGetDevicePointer_v2"},
            .upload{library, "cuMemcpyHtoDAsync_v2"},
            .download{library, "cuMemcpyDtoHAsync_v2"},
            .fill{library, "cuMemsetD8Async"},
            .createStream{library, "cuStreamCreate"},
            .synchronize{library, "cuStreamSynchronize"},
            .releaseHost{library, "cuMemFreeHost"},
            .destroyStream{library, "cuStreamDestroy_v2"},
            .synchronizeCard{library, "cuCtxSynchronize"},
            .createEvent{library, "cuEventCreate"},
            .destroyEvent{library, "cuEventDestroy_v2"},
            .record{library, "cuEventRecord"},
            .orderAfter{library, "cuStreamWaitEvent"},
            .queryEvent{library, "cuEventQuery"},
            .waitForEvent{library, "cuEventSynchronize"},
            .timeEvents{library, "cuEventElapsedTime"},
            .unloadModule{library, "cuModuleUnload"},
            .findFunction{library, "cuModuleGetFunction"},
            .getLimit{library, "cuCtxGetLimit"},
            .setLimit{library, "cuCtxSetLimit"},
            .launch{library, "cuLaunchKernel"}};
  }

  explicit CudaDriver(const VendorLibrary &library)
      : GpuDriver(findApi(library), 0, 0), init(library, "cuInit"),
        getErrorName(library, "cuGetErrorName"), getErrorText(library, "cuGetErrorString"),
        getDevice(library, "cuDeviceGet"), getName(library, "cuDeviceGetName"),
        getAttribute(library, "cuDeviceGetAttribute"),
        retainPrimaryContext(library, "cuDevicePrimaryCtxRetain"),
        getContext(library, "cuCtxGetCurrent"), setContext(library, "cuCtxSetCurrent"),
        load(library, "cuModuleLoadDataEx"), getFunctionAttribute(library, "cuFuncGetAttribute"),
        setFunctionAttribute(library, "cuFuncSetAttribute"),
        getPointerAttributes(library, "cuPointerGetAttributes"),
        launchWith(LaunchWith::ifPresent(library, "cuLaunchKernelEx")),
        writeValue(WriteValue::ifPresent(library, "cuStreamWriteValue32_v2")),
        getContextId(GetContextId::ifPresent(library, "cuCtxGetId")) {}

  [[nodiscard]] std::vector<const Image *>
  usableImages(const bundler::Manifest &manifest) const override {
    std::vector<const Image *> images;
    for (const Image &image : manifest.images)
      if (runsOn(image, Arch(properties().arch).version))
        images.push_back(&image);
    // A cubin spares the driver a compilation; then the newer, the better.
    const auto merit = [](const Image *image) {
      return std::pair(image->kind == ImageKind::Cubin, Arch(image->arch).version);
    };
    std::sort(images.begin(), images.end(),
              [&](const Image *a, const Image *b) { return merit(a) > merit(b); });
    return images;
  }

  /// The memory moves its bus's width twice in each cycle. To ask for the clock is slow.
  [[nodiscard]] double bytesPerSecond() const override {
    int kilohertz = 0, bits = 0;
    if (getAttribute(&kilohertz, MemoryKilohertz, device) != Success ||
        getAttribute(&bits, MemoryBusBits, device) != Success)
      return 0;
    return 2e3 * kilohertz * bits / CHAR_BIT;
  }

  bool isPinned(const void *host) override {
    int attribute = memoryTypeAttribute;
    unsigned type = 0;
    void *value = &type;
    return tryOnCard(getPointerAttributes, 1U, &attribute, &value, host) == Success &&
           type == hostMemoryType;
  }

  void *loadModule(const Image &image) override {
    std::array<char, 2048> log{};
    int options[] = {errorLogOption, errorLogBytesOption};
    void *values[] = {log.data(), reinterpret_cast<void *>(log.size() - 1)};
    // A cubin's headers give its length, and PTX ends with a null character.
    const void *start = image.bytes.data();
    void *module = nullptr;
    if (const int status = tryOnCard(load, &module, start, 2U, options, values); status != Success)
      fail(load.name(), status, log.data());
    return module;
  }

  /// Without this, a block gets 48 KiB.
  void allowScratch(void *function) override {
    checkOnCard(setFunctionAttribute, function, scratchBytesAttribute,
                static_cast<int>(properties().scratchBytes));
  }

  void writeWord(void *word, std::uint32_t value, void *stream) override {
    if (writeValue)
      checkOnCard(*writeValue, stream, word, value, 0U);
  }

  void launchEarly(void *function, const Shape &shape, void **parameters, void *stream) override {
    if (!launchWith)
      return launch(function, shape, parameters, stream);
    EarlyStart early;
    const LaunchSettings settings{shape.blocks, shape.threads, shape.scratchBytes,
                                  stream,       &early,        1};
    checkOnCard(*launchWith, &settings, function, parameters, nullptr);
  }

private:
  using LaunchWith = VendorFunction<int(const LaunchSettings *settings, void *function,
                                        void **parameters, void **extra)>;
  using WriteValue =
      VendorFunction<int(void *stream, void *word, std::uint32_t value, unsigned flags)>;
  using GetContextId = VendorFunction<int(void *context, unsigned long long *id)>;

  bool start() override {
    const int status = init(0);
    if (status == OutOfMemory && startAddressSanitizer)
      fail(init.name(), status,
           "under AddressSanitizer, it needs ASAN_OPTIONS=protect_shadow_gap=0");
    if (status != Success && status != NoDevice && status != stubLibraryStatus)
      fail(init.name(), status);
    return status == Success;
  }

  Properties choose(int ordinal) override {
    check(getDevice, &device, ordinal);
    isDefaultDevice = ordinal == 0;
    std::array<char, 256> model{};
    check(getName, model.data(), static_cast<int>(model.size() - 1), device);
    const auto attribute = [&](DeviceAttribute which) {
      int value = 0;
      check(getAttribute, &value, which, device);
      return static_cast<std::uint32_t>(value);
    };
    return {.name = {},
            .model = model.data(),
            .arch = "sm_" + std::to_string(10 * attribute(MajorVersion) + attribute(MinorVersion)),
            .multiprocessors = attribute(Multiprocessors),
            .maxBlocks = {attribute(MaxBlocksX), attribute(MaxBlocksY), attribute(MaxBlocksZ)},
            .scratchBytes = attribute(MaxScratchBytes),
            .writesWords = writeValue.has_value()};
  }

  /// The primary context is the one that the program's own CUDA code uses too.
  Binding createBinding() override {
    if (!context)
      check(retainPrimaryContext, &context, device);
    if (getContextId)
      check(*getContextId, context, &contextId);
    return reinterpret_cast<Binding>(context);
  }

  [[nodiscard]] bool wasReset() const override {
    // The context keeps its handle.
    unsigned long long id = contextId;
    const int status = getContextId ? (*getContextId)(context, &id) : Success;
    return status == destroyedContextStatus || (status == Success && id != contextId);
  }

  Binding currentBinding() override {
    void *current = nullptr;
    check(getContext, &current);
    // CUDA's own runtime would bind a new thread to this context too, so it may as well stay.
    if (!current && isDefaultDevice) {
      check(setContext, context);
      current = context;
    }
    return reinterpret_cast<Binding>(current);
  }

  void bind(Binding binding) override { check(setContext, reinterpret_cast<void *>(binding)); }

  std::size_t frameBytes(void *function) override {
    int bytes = 0;
    checkOnCard(getFunctionAttribute, &bytes, localBytesAttribute, function);
    return bytes;
  }

  [[nodiscard]] std::string explain(int status) const override {
    const char *name = nullptr, *text = nullptr;
    if (getErrorName(status, &name) != Success || getErrorText(status, &text) != Success)
      return "error " + std::to_string(status);
    return text + (" (" + std::string(name) + ")");
  }

  VendorFunction<int(unsigned flags)> init;
  VendorFunction<int(int status, const char **name)> getErrorName;
  VendorFunction<int(int status, const char **text)> getErrorText;
  VendorFunction<int(int *device, int ordinal)> getDevice;
  VendorFunction<int(char *name, int bytes, int device)> getName;
  VendorFunction<int(int *value, int attribute, int device)> getAttribute;
  VendorFunction<int(void **context, int device)> retainPrimaryContext;
  VendorFunction<int(void **context)> getContext;
  VendorFunction<int(void *context)> setContext;
  VendorFunction<int(void **module, const void *image, unsigned count, int *options, void **values)>
      load;
  VendorFunction<int(int *value, int attribute, void *function)> getFunctionAttribute;
  VendorFunction<int(void *function, int attribute, int value)> setFunctionAttribute;
  VendorFunction<int(unsigned count, int *attributes, void **values, const void *address)>
      getPointerAttributes;
  std::optional<LaunchWith> launchWith;
  std::optional<WriteValue> writeValue;
  std::optional<GetContextId> getContextId;

  int device = 0;
  bool isDefaultDevice = true;
  void *context = nullptr;
  unsigned long long contextId = 0;
};

} // namespace

Probe probeCuda(int ordinal) {
  constexpr GpuDriver::Names names{"CUDA", "libcuda.so.1", "cuda", "/dev/nvidiactl"};
  return GpuDriver::probe<CudaDriver>(names, {names.library}, ordinal);
}

} // namespace gpuc::runtime
