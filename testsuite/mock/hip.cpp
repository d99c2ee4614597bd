// A stand-in for libamdhip64, which holds every launch against the code object's own metadata.
#include "testsuite/mock/card.h"
#include "testsuite/mock/code_object.h"

#include <algorithm>
#include <cstring>
#include <set>

using namespace gpuc::mock;

namespace {

constexpr unsigned coherentFlag = 0x40000000, releaseToSystemFlag = 0x80000000;
/// ROCm 6 cuts a larger dynamic stack down to this, and says nothing.
constexpr std::size_t largestDynamicStack = std::size_t{16} << 10;

/// Where `hipDeviceProp_tR0600` has its members.
constexpr std::size_t mostScratch = 64 << 10;
constexpr std::size_t propertiesBytes = 1472, scratchOffset = 296, multiprocessorsOffset = 388,
                      archOffset = 1160;
/// The size of `hipPointerAttribute_t`, which starts with the type of memory.
constexpr std::size_t pointerAttributesBytes = 32;

struct Module;

struct Function {
  const Module *module;
  const Kernel *kernel;
};

struct Module {
  const Card *card;
  CodeObject object;
  /// HIP keeps the caller's pointer; `copy` is what it pointed to at first.
  std::string_view image;
  std::string copy;
  std::deque<Function> functions{};
};

thread_local int currentDevice = 0;

Card &cardAt(int device) {
  require(device >= 0 && device < std::ssize(cards("HIP")), "there is no card ", device);
  return cards("HIP")[device];
}

Card &card() { return cardAt(currentDevice); }

std::string processor() { return setting("HIP_ARCH", "gfx942"); }

int hipVersion() { return std::stoi(setting("HIP_VERSION", "60342134")); }

bool runsHere(const std::string &target) {
  static const std::set<std::pair<std::string, std::string>> generic{{"gfx9-4-generic", "gfx94"},
                                                                     {"gfx9-4-generic", "gfx95"},
                                                                     {"gfx11-generic", "gfx11"},
                                                                     {"gfx12-generic", "gfx12"}};
  return target == processor() ||
         (hipVersion() >= 60'400'000 && generic.contains({target, processor().substr(0, 5)}));
}

/// The loader looks each kind up in a table, and does not test whether it has found it.
void checkHiddenArguments(const Kernel &kernel) {
  static const std::set<std::string> ofHip60{"none",
                                             "block_count_x",
                                             "block_count_y",
                                             "block_count_z",
                                             "group_size_x",
                                             "group_size_y",
                                             "group_size_z",
                                             "remainder_x",
                                             "remainder_y",
                                             "remainder_z",
                                             "global_offset_x",
                                             "global_offset_y",
                                             "global_offset_z",
                                             "grid_dims",
                                             "printf_buffer",
                                             "hostcall_buffer",
                                             "multigrid_sync_arg",
                                             "heap_v1",
                                             "default_queue",
                                             "completion_action",
                                             "private_base",
                                             "shared_base",
                                             "queue_ptr"};
  for (const std::string &kind : kernel.hiddenArguments)
    require(ofHip60.contains(kind) || (kind == "dynamic_lds_size" && hipVersion() >= 60'100'000),
            "this HIP does not know the argument hidden_", kind, " of ", kernel.name);
}

void checkShape(const Kernel &kernel, const Dimensions &blocks, const Dimensions &threads) {
  for (std::size_t d = 0; d < blocks.size(); ++d)
    require(std::uint64_t{blocks[d]} * threads[d] <= UINT32_MAX, describe(blocks), " blocks of ",
            describe(threads), " have 2^32 threads or more in one dimension");
  require(threads[0] * threads[1] * threads[2] <= kernel.maxThreads, kernel.name, " takes at most ",
          kernel.maxThreads, " threads, not ", describe(threads));
  require(kernel.requiredThreads.empty() || std::ranges::equal(kernel.requiredThreads, threads),
          kernel.name, " requires another block than ", describe(threads));
}

void checkStack(const Kernel &kernel) {
  if (!kernel.usesDynamicStack)
    return;
  const std::size_t stack = std::min(card().stackLimit, largestDynamicStack);
  require(stack > kernel.frameBytes + defaultStackLimit, kernel.name,
          " uses a dynamic stack, but gets only ", stack, " bytes, of which its frame takes ",
          kernel.frameBytes);
}

std::string describeValue(const void *value, std::size_t bytes) {
  if (bytes > sizeof(std::uint64_t))
    return join(bytes, " bytes");
  std::uint64_t bits = 0;
  std::memcpy(&bits, value, bytes);
  return join(bytes, " bytes 0x", std::hex, bits);
}

/// Empty unless a kernel may be given the address. gpuc sets bit 56 in that of an object which the
/// kernel compares but never accesses, so that it is no address of the host's either.
/// This is stricter than HIP: of a large object, gpuc may copy only the members in use, and pass
/// the address at which the object would start. A test of that needs a device that runs kernels.
std::string describeAddress(const void *address) {
  if (!address)
    return "null";
  return reinterpret_cast<std::uintptr_t>(address) >> 56 == 1 ? "token" : card().locate(address);
}

/// HIP gets neither a count nor sizes. gpuc ends the array with a null pointer and keeps the values
/// in one block, laid out as the kernel's are, and that gives both away.
void checkArguments(const Kernel &kernel, void **parameters) {
  std::size_t count = 0;
  while (parameters[count])
    ++count;
  require(count == kernel.arguments.size(), kernel.name, " takes ", kernel.arguments.size(),
          " arguments, not ", count);

  for (std::size_t k = 0; k < count; ++k) {
    const Argument &argument = kernel.arguments[k];
    const std::size_t offset =
        static_cast<char *>(parameters[k]) - static_cast<char *>(parameters[0]);
    require(offset == argument.offset, "argument ", k, " of ", kernel.name, " is at offset ",
            offset, ", not ", argument.offset, ": an earlier one has the wrong size");
    if (argument.kind == "by_value") {
      log(join("  argument ", k, ": ", describeValue(parameters[k], argument.bytes)));
      continue;
    }
    require(argument.kind == "global_buffer" && argument.bytes == sizeof(void *), "argument ", k,
            " of ", kernel.name, " is a ", argument.kind, " of ", argument.bytes, " bytes");
    void *address = nullptr;
    std::memcpy(static_cast<void *>(&address), parameters[k], sizeof address);
    const std::string place = describeAddress(address);
    require(!place.empty(), "argument ", k, " of ", kernel.name, ", ", address,
            ", points into no live allocation");
    log(join("  argument ", k, ": ", place));
  }
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

const char *hipGetErrorName(int status) {
  return status == NoBinaryForGpu ? "hipErrorNoBinaryForGpu" : "hipErrorUnknown";
}

const char *hipGetErrorString(int) { return "the stand-in refuses"; }

int hipRuntimeGetVersion(int *version) {
  MOCK_CALL();
  *version = hipVersion();
  return Success;
}

int hipGetDeviceCount(int *count) {
  MOCK_CALL();
  *count = static_cast<int>(cards("HIP").size());
  return *count == 0 ? NoDevice : Success;
}

int hipGetDevicePropertiesR0600(char *properties, int device) {
  MOCK_CALL();
  const std::string name = join("Stand-in AMD card ", cardAt(device).ordinal);
  const std::string arch =
      processor() + (processor().starts_with("gfx9") ? ":sramecc+:xnack-" : "");
  const int multiprocessors = 304;
  std::memset(properties, 0xff, propertiesBytes);
  std::memcpy(properties, name.c_str(), name.size() + 1);
  std::memcpy(properties + multiprocessorsOffset, &multiprocessors, sizeof multiprocessors);
  std::memcpy(properties + scratchOffset, &mostScratch, sizeof mostScratch);
  std::memcpy(properties + archOffset, arch.c_str(), arch.size() + 1);
  return Success;
}

int hipGetDevice(int *device) {
  MOCK_CALL();
  *device = currentDevice;
  return Success;
}

int hipSetDevice(int device) {
  MOCK_CALL();
  currentDevice = cardAt(device).ordinal;
  return Success;
}

int hipDeviceGetLimit(std::size_t *value, int limit) {
  MOCK_CALL();
  return card().getLimit(value, limit);
}

int hipDeviceSetLimit(int limit, std::size_t value) {
  MOCK_CALL();
  return card().setLimit(limit, value);
}

int hipMemGetInfo(std::size_t *free, std::size_t *total) {
  MOCK_CALL();
  return card().getMemory(free, total);
}

int hipMalloc(void **device, std::size_t bytes) {
  MOCK_CALL();
  return card().allocate(device, bytes);
}

int hipFree(void *device) {
  const Call call(__func__);
  card().release(device);
  return call.failure;
}

int hipHostMalloc(void **host, std::size_t bytes, unsigned flags) {
  MOCK_CALL();
  require((flags & mappedFlag) == 0 || (flags & coherentFlag) != 0,
          "the host may not see what kernels write to this memory");
  return card().allocateHost(host, bytes, flags);
}

int hipHostGetDevicePointer(void **device, void *host, unsigned flags) {
  MOCK_CALL();
  return card().mapHost(device, host, flags);
}

int hipPointerGetAttributes(int *attributes, const void *address) {
  MOCK_CALL();
  std::memset(attributes, 0, pointerAttributesBytes);
  *attributes = isPinned(address) ? 1 : 0;
  return Success;
}

int hipMemcpyHtoDAsync(void *device, const void *host, std::size_t bytes, void *stream) {
  MOCK_CALL();
  return card().upload(device, host, bytes, stream);
}

int hipMemcpyDtoHAsync(void *host, const void *device, std::size_t bytes, void *stream) {
  MOCK_CALL();
  return card().download(host, device, bytes, stream);
}

int hipMemsetD8Async(void *device, unsigned char value, std::size_t bytes, void *stream) {
  MOCK_CALL();
  return card().fill(device, value, bytes, stream);
}

int hipStreamCreateWithFlags(void **stream, unsigned flags) {
  MOCK_CALL();
  return card().createStream(stream, flags);
}

int hipStreamSynchronize(void *stream) {
  const Call call(__func__);
  card().synchronize(stream);
  return call.failure;
}

int hipHostFree(void *host) {
  const Call call(__func__);
  card().releaseHost(host);
  return call.failure;
}

int hipStreamDestroy(void *stream) {
  const Call call(__func__);
  card().destroyStream(stream);
  return call.failure;
}

int hipDeviceSynchronize() {
  const Call call(__func__);
  card().finish();
  return call.failure;
}

int hipEventCreateWithFlags(void **event, unsigned flags) {
  MOCK_CALL();
  require((flags & releaseToSystemFlag) != 0,
          "the host may not see what a copy has written to pinned memory before this event");
  return card().createEvent(event, flags & ~releaseToSystemFlag);
}

int hipEventDestroy(void *event) {
  const Call call(__func__);
  card().destroyEvent(event);
  return call.failure;
}

int hipEventRecord(void *event, void *stream) {
  MOCK_CALL();
  return card().record(event, stream);
}

int hipStreamWaitEvent(void *stream, void *event, unsigned flags) {
  MOCK_CALL();
  return card().orderAfter(stream, event, flags);
}

int hipEventQuery(void *event) {
  MOCK_CALL();
  return card().query(event);
}

int hipEventSynchronize(void *event) {
  const Call call(__func__);
  card().waitFor(event);
  return call.failure;
}

int hipEventElapsedTime(float *milliseconds, void *from, void *to) {
  MOCK_CALL();
  return card().time(milliseconds, from, to);
}

int hipModuleUnload(const Module *module) {
  const Call call(__func__);
  card().removeModule(module);
  delete module;
  return call.failure;
}

int hipModuleLoadData(Module **module, const char *image) {
  MOCK_CALL();
  const std::string_view bytes(image, elfBytes(image));
  const std::string copy(bytes);
  const CodeObject object = readCodeObject(copy);
  require(runsHere(object.target), "code for ", object.target, " cannot run on ", processor());
  for (const auto &[name, kernel] : object.kernels) {
    require(kernel.waveSize == 64 || !processor().starts_with("gfx9"), name, " has waves of ",
            kernel.waveSize, " threads");
    checkHiddenArguments(kernel);
  }
  log(join("load code for ", object.target, " with ", object.kernels.size(), " kernels"));
  *module = new Module{&card(), object, bytes, copy};
  card().addModule(*module);
  return Success;
}

int hipModuleGetFunction(Function **function, Module *module, const char *name) {
  MOCK_CALL();
  const auto found = module->object.kernels.find(name);
  require(found != module->object.kernels.end(), "the code object has no kernel ", name);
  *function = &module->functions.emplace_back(Function{module, &found->second});
  return Success;
}

int hipModuleLaunchKernel(const Function *function, unsigned blocksX, unsigned blocksY,
                          unsigned blocksZ, unsigned threadsX, unsigned threadsY, unsigned threadsZ,
                          unsigned sharedBytes, void *stream, void **parameters, void **extra) {
  MOCK_CALL();
  const auto &[module, kernel] = *function;
  const Dimensions blocks{blocksX, blocksY, blocksZ}, threads{threadsX, threadsY, threadsZ};
  log(join("launch ", kernel->name, ": ", describe(blocks), " blocks of ", describe(threads)));
  require(module->card == &card(), kernel->name, " was loaded on another card");
  require(module->image == module->copy, "the image of ", kernel->name, " has changed");
  require(parameters && !extra, "the arguments must come as kernelParams alone");
  require(sharedBytes <= mostScratch, kernel->name, " may not have that scratch");
  if (sharedBytes != 0)
    log(join("with ", sharedBytes, " bytes of scratch"));
  card().checkLaunch(blocks, threads, stream);
  checkShape(*kernel, blocks, threads);
  checkStack(*kernel);
  checkArguments(*kernel, parameters);
  card().launch(module, kernel->name, stream, parameters);
  return Success;
}
}
#pragma GCC visibility pop
