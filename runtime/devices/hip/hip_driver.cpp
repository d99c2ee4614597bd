// AMD GPUs, through HIP 6 or 7. The names and numbers are those of `hip_runtime_api.h`.
#include "abi/amd_families.h"
#include "runtime/devices/vendors.h"

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <map>

#include <elf.h>

namespace gpuc::runtime {
namespace {

using bundler::Image;

constexpr unsigned coherentHostMemory = 0x40000000;
/// Without it, an event does not promise that the host sees a copy in ordinary pinned memory.
constexpr unsigned releaseToSystem = 0x80000000;

/// The members of `hipDeviceProp_tR0600` that are needed. HIP has frozen its layout.
struct alignas(8) DeviceProperties {
  char name[256];
  char skippedAfterName[40];
  std::size_t sharedMemPerBlock;
  char skippedAfterMemory[84];
  int multiProcessorCount;
  char skippedAfterCount[768];
  /// The processor and its features: `gfx942:sramecc+:xnack-`.
  char gcnArchName[256];
  char skippedAfterArch[56];
};
static_assert(offsetof(DeviceProperties, sharedMemPerBlock) == 296 &&
              offsetof(DeviceProperties, multiProcessorCount) == 388 &&
              offsetof(DeviceProperties, gcnArchName) == 1160 && sizeof(DeviceProperties) == 1472);

/// `hipPointerAttribute_t`.
struct alignas(8) PointerAttributes {
  int memoryType;
  char skipped[28];
};
constexpr int hostMemoryType = 1;

/// HIP counts the threads of each dimension in 32 bits.
constexpr std::array<std::uint32_t, 3> maxBlocks{UINT32_MAX / abi::blockThreads, 65535, 65535};

/// Releases of HIP 6 cut a larger dynamic stack down to this, and say nothing.
constexpr std::size_t largestStackOfHip6 = std::size_t{16} << 10;
constexpr int firstVersionOfHip61 = 60'100'000, firstVersionOfHip64 = 60'400'000,
              firstVersionOfHip7 = 70'000'000;

template <class T> T readAt(const std::string &bytes, std::size_t offset) {
  T value{};
  bytes.copy(reinterpret_cast<char *>(&value), sizeof value, offset);
  return value;
}

/// A kernel's own frame, from the second word of its descriptor, the symbol `<name>.kd`. HIP's
/// figure will not do: it includes the stack limit, which would then grow with every module.
std::size_t readFrameBytes(const std::string &elf, const std::string &kernel) {
  const auto header = readAt<Elf64_Ehdr>(elf, 0);
  const auto section = [&](std::size_t index) {
    return readAt<Elf64_Shdr>(elf, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const std::string wanted = kernel + ".kd";
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM)
      continue;
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = readAt<Elf64_Sym>(elf, table.sh_offset + at);
      if (wanted != &elf.at(section(table.sh_link).sh_offset + symbol.st_name))
        continue;
      const Elf64_Shdr home = section(symbol.st_shndx);
      return readAt<std::uint32_t>(elf, home.sh_offset + (symbol.st_value - home.sh_addr) + 4);
    }
  }
  throw error("the AMD code object has no descriptor for " + kernel);
}

class HipDriver final : public GpuDriver {
public:
  static Api findApi(const VendorLibrary &library) {
    return {.countDevices{library, "hipGetDeviceCount"},
            .getMemory{library, "hipMemGetInfo"},
            .allocate{library, "hipMalloc"},
            .release{library, "hipFree"},
            .allocateHost{library, "hipHostMalloc"},
            .mapHost{library, "hipHostGetDevicePointer"},
            .upload{library, "hipMemcpyHtoDAsync"},
            .download{library, "hipMemcpyDtoHAsync"},
            .fill{library, "hipMemsetD8Async"},
            .createStream{library, "hipStreamCreateWithFlags"},
            .synchronize{library, "hipStreamSynchronize"},
            .releaseHost{library, "hipHostFree"},
            .destroyStream{library, "hipStreamDestroy"},
            .synchronizeCard{library, "hipDeviceSynchronize"},
            .createEvent{library, "hipEventCreateWithFlags"},
            .destroyEvent{library, "hipEventDestroy"},
            .record{library, "hipEventRecord"},
            .orderAfter{library, "hipStreamWaitEvent"},
            .queryEvent{library, "hipEventQuery"},
            .waitForEvent{library, "hipEventSynchronize"},
            .timeEvents{library, "hipEventElapsedTime"},
            .unloadModule{library, "hipModuleUnload"},
            .findFunction{library, "hipModuleGetFunction"},
            .getLimit{library, "hipDeviceGetLimit"},
            .setLimit{library, "hipDeviceSetLimit"},
            .launch{library, "hipModuleLaunchKernel"}};
  }

  explicit HipDriver(const VendorLibrary &library)
      : GpuDriver(findApi(library), coherentHostMemory, releaseToSystem),
        getVersion(library, "hipRuntimeGetVersion"), getErrorName(library, "hipGetErrorName"),
        getErrorText(library, "hipGetErrorString"),
        getProperties(library, "hipGetDevicePropertiesR0600"), getDevice(library, "hipGetDevice"),
        setDevice(library, "hipSetDevice"), load(library, "hipModuleLoadData"),
        getPointerAttributes(library, "hipPointerGetAttributes") {}

  /// Machine code does not carry over from one AMD processor to another, unless it is generic.
  [[nodiscard]] std::vector<const Image *>
  usableImages(const bundler::Manifest &manifest) const override {
    std::vector<const Image *> images;
    for (const Image &image : manifest.images) {
      const abi::AmdFamily *family = abi::findAmdFamily(image.arch);
      if (image.kind == bundler::ImageKind::AmdCodeObject &&
          (family ? family->has(properties().arch) : image.arch == properties().arch))
        images.insert(family ? images.end() : images.begin(), &image);
    }
    return images;
  }

  bool isPinned(const void *host) override {
    PointerAttributes found{};
    return tryOnCard(getPointerAttributes, &found, host) == Success &&
           found.memoryType == hostMemoryType;
  }

  void *loadModule(const Image &image) override {
    if (version() < firstVersionOfHip64 && abi::findAmdFamily(image.arch))
      throw error("generic code needs ROCm 6.4; for an older one, compile with --offload-arch=" +
                  properties().arch);
    // HIP 6.0 follows a null pointer where it does not know a kernel's hidden argument.
    if (version() < firstVersionOfHip61 &&
        image.bytes.find("hidden_dynamic_lds_size") != std::string_view::npos)
      throw error("HIP 6.0 cannot load the bins of its atomic updates; they need ROCm 6.1");
    // HIP keeps pointers into the image, which may be in a library that is unloaded later.
    std::string bytes(image.bytes);
    void *module = nullptr;
    checkOnCard(load, &module, bytes.data());
    codeObjects[module] = std::move(bytes);
    return module;
  }

  void unloadModule(void *module) override {
    GpuDriver::unloadModule(module);
    codeObjects.erase(module);
    std::erase_if(frames, [&](const auto &entry) { return entry.second.module == module; });
  }

  void *findFunction(void *module, const std::string &name) override {
    void *function = GpuDriver::findFunction(module, name);
    frames[function] = {module, readFrameBytes(codeObjects.at(module), name)};
    return function;
  }

  void reserveStack(void *function, std::size_t bytes) override {
    const std::size_t wanted = frameBytes(function) + bytes;
    if (version() < firstVersionOfHip7 && wanted > largestStackOfHip6)
      throw error("this recursive kernel needs " + std::to_string(wanted) +
                  " bytes of stack for each thread, and HIP 6 gives at most " +
                  std::to_string(largestStackOfHip6) + "; use smaller local arrays, or ROCm 7");
    GpuDriver::reserveStack(function, bytes);
  }

private:
  [[nodiscard]] int version() const {
    int number = 0;
    check(getVersion, &number);
    return number;
  }

  Properties choose(int ordinal) override {
    device = ordinal;
    DeviceProperties found{};
    check(getProperties, &found, device);
    return {.name = {},
            .model = found.name,
            .arch = {found.gcnArchName, std::strcspn(found.gcnArchName, ":")},
            .multiprocessors = static_cast<std::uint32_t>(found.multiProcessorCount),
            .maxBlocks = maxBlocks,
            .scratchBytes = static_cast<std::uint32_t>(found.sharedMemPerBlock)};
  }

  Binding createBinding() override { return device; }

  Binding currentBinding() override {
    int current = 0;
    check(getDevice, &current);
    return current;
  }

  void bind(Binding binding) override { check(setDevice, static_cast<int>(binding)); }

  std::size_t frameBytes(void *function) override { return frames.at(function).bytes; }

  [[nodiscard]] std::string explain(int status) const override {
    return getErrorText(status) + (" (" + std::string(getErrorName(status)) + ")");
  }

  VendorFunction<int(int *version)> getVersion;
  VendorFunction<const char *(int status)> getErrorName;
  VendorFunction<const char *(int status)> getErrorText;
  VendorFunction<int(DeviceProperties *properties, int device)> getProperties;
  VendorFunction<int(int *device)> getDevice;
  VendorFunction<int(int device)> setDevice;
  VendorFunction<int(void **module, const void *image)> load;
  VendorFunction<int(PointerAttributes *attributes, const void *address)> getPointerAttributes;

  struct Frame {
    void *module;
    std::size_t bytes;
  };

  int device = 0;
  std::map<void *, std::string> codeObjects;
  std::map<void *, Frame> frames;
};

/// ROCm's installer does not always put its folder on the loader's path.
std::vector<std::string> libraryFiles() {
  const char *root = secure_getenv("ROCM_PATH");
  const std::string installed = std::string(root && *root == '/' ? root : "/opt/rocm") + "/lib/";
  return {"libamdhip64.so.7", "libamdhip64.so.6", installed + "libamdhip64.so.7",
          installed + "libamdhip64.so.6"};
}

} // namespace

Probe probeHip(int ordinal) {
  constexpr GpuDriver::Names names{"HIP", "libamdhip64.so.6 or .7", "hip", "/dev/kfd"};
  return GpuDriver::probe<HipDriver>(names, libraryFiles(), ordinal);
}

} // namespace gpuc::runtime
