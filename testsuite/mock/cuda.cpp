// A stand-in for libcuda, for the machines that a test cannot count on: none, an old card, a new
// one, a full one. With GPUC_MOCK_CUDA_REJECTS=cubin, ptx or both, it is a driver too old for
// those.
#include "testsuite/mock/card.h"

#include <cstdio>
#include <cstring>

#include <dlfcn.h>
#include <elf.h>

using namespace gpuc::mock;

namespace {

constexpr int invalidValue = 1, unsupportedPtxVersion = 222;
constexpr int errorLogOption = 5, errorLogBytesOption = 6;

constexpr int mostScratch = 227 << 10;

struct Module;

struct Function {
  const Module *module;
  std::string name;
  unsigned scratchBytes = 48 << 10;
};

struct Module {
  const Card *card;
  std::string image;
  bool isPtx;
  bool waits = false;
  std::deque<Function> functions{};
};

bool initialised = false;
/// A card is its own primary context.
thread_local Card *context = nullptr;

Card &cardAt(int device) {
  require(initialised, "cuInit has not succeeded");
  require(device >= 0 && device < std::ssize(cards("CUDA")), "there is no card ", device);
  return cards("CUDA")[device];
}

Card &card() {
  require(context != nullptr, "this thread has no current context");
  return *context;
}

int versionAfter(const std::string &text, const std::string &prefix) {
  const std::size_t at = text.find(prefix);
  require(at != std::string::npos, "there is no '", prefix, "'");
  return std::stoi(text.substr(at + prefix.size(), 4));
}

int versionOf(const Card &card) {
  const std::vector<std::string> archs = settings("CUDA_ARCH", "sm_90");
  return versionAfter(archs[std::min<std::size_t>(card.ordinal, archs.size() - 1)], "sm_");
}

int cubinVersion(const std::string &image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image.data(), sizeof header);
  // Version 8 of the format moves the number up by a byte.
  return static_cast<int>(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
}

void writeErrorLog(const char *text, unsigned count, const int *options, void **values) {
  std::map<int, void *> given;
  for (unsigned k = 0; k < count; ++k)
    given[options[k]] = values[k];
  std::snprintf(static_cast<char *>(given[errorLogOption]),
                reinterpret_cast<std::size_t>(given[errorLogBytesOption]), "%s", text);
}

struct LaunchAttribute {
  int kind;
  alignas(8) std::array<int, 16> value;
};

struct LaunchSettings {
  Dimensions blocks, threads;
  unsigned scratchBytes;
  void *stream;
  const LaunchAttribute *attributes;
  unsigned attributeCount;
};

/// Whether the image has `griddepcontrol.wait`, which is `ACQBULK` in a cubin.
bool waitsForEarlierKernels(const Module &module) {
  return module.image.find(module.isPtx
                               ? std::string("griddepcontrol.wait")
                               : std::string("\x2e\x78\0\0\0\0\0\0", 8)) != std::string::npos;
}

void runInProgram(const std::string &name, const Dimensions &blocks, const Dimensions &threads,
                  unsigned scratchBytes, void **parameters) {
  using Locator = char *(*)(const void *, std::size_t);
  using Runner =
      void (*)(const char *, const unsigned *, const unsigned *, unsigned, void **, Locator);
  const auto run = reinterpret_cast<Runner>(dlsym(RTLD_DEFAULT, "gpucMockRun"));
  require(run != nullptr, "the program does not export gpucMockRun");
  card().finish();
  run(name.c_str(), blocks.data(), threads.data(), scratchBytes, parameters,
      [](const void *device, std::size_t bytes) { return card().contentsAt(device, bytes); });
}

int launch(const LaunchSettings &settings, const Function &function, void **parameters,
           void **extra) {
  const auto &[blocks, threads, scratchBytes, stream, attributes, attributeCount] = settings;
  const bool isEarly = attributeCount != 0;
  log(join("launch ", function.name, ": ", describe(blocks), " blocks of ", describe(threads),
           isEarly ? ", early" : ""));
  if (isEarly) {
    require(attributeCount == 1 && attributes->kind == 6 && attributes->value[0] == 1,
            "the stand-in knows only programmatic stream serialisation");
    require(function.module->waits, function.name, " would not wait for the kernel before it");
  }
  require(function.module->card == &card(), function.name, " was loaded on another card");
  require(parameters && !extra, "the arguments must come as kernelParams alone");
  require(scratchBytes <= function.scratchBytes, function.name, " may not have that scratch");
  if (scratchBytes != 0)
    log(join("with ", scratchBytes, " bytes of scratch"));
  require(threads[2] <= 64, "no block can have ", describe(threads), " threads");
  card().checkLaunch(blocks, threads, stream);
  if (setting("KERNELS", "") == "run")
    runInProgram(function.name, blocks, threads, scratchBytes, parameters);
  card().launch(function.module, function.name, stream, parameters);
  return Success;
}

} // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names.
extern "C" {

int cuGetErrorName(int status, const char **name) {
  static const std::map<int, const char *> names{
      {NoBinaryForGpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
      {unsupportedPtxVersion, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
      {700, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"}};
  *name = names.contains(status) ? names.at(status) : nullptr;
  return *name ? Success : invalidValue;
}

int cuGetErrorString(int, const char **text) {
  *text = "the stand-in refuses";
  return Success;
}

int cuInit(unsigned flags) {
  MOCK_CALL();
  require(flags == 0, "the flags are reserved");
  initialised = !cards("CUDA").empty();
  return initialised ? Success : NoDevice;
}

int cuDeviceGetCount(int *count) {
  MOCK_CALL();
  require(initialised, "cuInit has not succeeded");
  *count = static_cast<int>(cards("CUDA").size());
  return Success;
}

int cuDeviceGet(int *device, int ordinal) {
  MOCK_CALL();
  *device = cardAt(ordinal).ordinal;
  return Success;
}

int cuDeviceGetName(char *name, int bytes, int device) {
  MOCK_CALL();
  std::snprintf(name, bytes, "Stand-in NVIDIA card %d", cardAt(device).ordinal);
  return Success;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  MOCK_CALL();
  const int version = versionOf(cardAt(device));
  // The grid's limits, the multiprocessors, the compute capability, a block's scratch, and the
  // memory's clock and width.
  const std::map<int, int> values{
      {5, INT32_MAX},     {6, UINT16_MAX},
      {7, UINT16_MAX},    {16, std::stoi(setting("MULTIPROCESSORS", "132"))},
      {75, version / 10}, {76, version % 10},
      {97, mostScratch},  {36, 2'619'000},
      {37, 5120}};
  require(values.contains(attribute), "the stand-in has no attribute ", attribute);
  *value = values.at(attribute);
  return Success;
}

int cuDevicePrimaryCtxRetain(Card **primary, int device) {
  MOCK_CALL();
  *primary = &cardAt(device);
  log(join("primary context of card ", device));
  return Success;
}

int cuDevicePrimaryCtxReset_v2(int device) {
  MOCK_CALL();
  cardAt(device).reset();
  return Success;
}

int cuCtxGetId(const Card *of, unsigned long long *id) {
  *id = 1 + of->resets;
  return Success;
}

int cuCtxGetCurrent(Card **current) {
  MOCK_CALL();
  *current = context;
  return Success;
}

int cuCtxSetCurrent(Card *current) {
  MOCK_CALL();
  context = current;
  return Success;
}

int cuCtxGetLimit(std::size_t *value, int limit) {
  MOCK_CALL();
  return card().getLimit(value, limit);
}

int cuCtxSetLimit(int limit, std::size_t value) {
  MOCK_CALL();
  return card().setLimit(limit, value);
}

int cuMemGetInfo_v2(std::size_t *free, std::size_t *total) {
  MOCK_CALL();
  return card().getMemory(free, total);
}

int cuMemAlloc_v2(void **device, std::size_t bytes) {
  MOCK_CALL();
  return card().allocate(device, bytes);
}

int cuMemFree_v2(void *device) {
  const Call call(__func__);
  card().release(device);
  return call.failure;
}

int cuMemHostAlloc(void **host, std::size_t bytes, unsigned flags) {
  MOCK_CALL();
  return card().allocateHost(host, bytes, flags);
}

int cuMemHostGetDevicePointer_v2(void **device, void *host, unsigned flags) {
  MOCK_CALL();
  return card().mapHost(device, host, flags);
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values,
                           const void *address) {
  MOCK_CALL();
  require(count == 1 && *attributes == 2, "the stand-in knows only the type of memory");
  *static_cast<unsigned *>(*values) = isPinned(address) ? 1 : 0;
  return Success;
}

int cuMemcpyHtoDAsync_v2(void *device, const void *host, std::size_t bytes, void *stream) {
  MOCK_CALL();
  return card().upload(device, host, bytes, stream);
}

int cuMemcpyDtoHAsync_v2(void *host, const void *device, std::size_t bytes, void *stream) {
  MOCK_CALL();
  return card().download(host, device, bytes, stream);
}

int cuMemsetD8Async(void *device, unsigned char value, std::size_t bytes, void *stream) {
  MOCK_CALL();
  return card().fill(device, value, bytes, stream);
}

int cuStreamCreate(void **stream, unsigned flags) {
  MOCK_CALL();
  return card().createStream(stream, flags);
}

int cuStreamSynchronize(void *stream) {
  const Call call(__func__);
  card().synchronize(stream);
  return call.failure;
}

int cuStreamWriteValue32_v2(void *stream, void *word, std::uint32_t value, unsigned flags) {
  MOCK_CALL();
  require(flags == 0, "the write must follow the stream's other writes");
  return card().writeWord(word, value, stream);
}

int cuMemFreeHost(void *host) {
  const Call call(__func__);
  card().releaseHost(host);
  return call.failure;
}

int cuStreamDestroy_v2(void *stream) {
  const Call call(__func__);
  card().destroyStream(stream);
  return call.failure;
}

int cuCtxSynchronize() {
  const Call call(__func__);
  card().finish();
  return call.failure;
}

int cuEventCreate(void **event, unsigned flags) {
  MOCK_CALL();
  return card().createEvent(event, flags);
}

int cuEventDestroy_v2(void *event) {
  const Call call(__func__);
  card().destroyEvent(event);
  return call.failure;
}

int cuEventRecord(void *event, void *stream) {
  MOCK_CALL();
  return card().record(event, stream);
}

int cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
  MOCK_CALL();
  return card().orderAfter(stream, event, flags);
}

int cuEventQuery(void *event) {
  MOCK_CALL();
  return card().query(event);
}

int cuEventSynchronize(void *event) {
  const Call call(__func__);
  card().waitFor(event);
  return call.failure;
}

int cuEventElapsedTime(float *milliseconds, void *from, void *to) {
  MOCK_CALL();
  return card().time(milliseconds, from, to);
}

int cuModuleUnload(const Module *module) {
  const Call call(__func__);
  card().removeModule(module);
  delete module;
  return call.failure;
}

int cuModuleLoadDataEx(Module **module, const char *image, unsigned count, int *options,
                       void **values) {
  MOCK_CALL();
  const bool isPtx = image[0] != ELFMAG0;
  const std::string bytes(image, isPtx ? std::strlen(image) : elfBytes(image));
  const int version = isPtx ? versionAfter(bytes, ".target sm_") : cubinVersion(bytes);
  const std::string kind = isPtx ? "ptx" : "cubin", what = join(kind, " for sm_", version);
  require(version <= versionOf(card()) && (isPtx || version / 10 == versionOf(card()) / 10), what,
          " cannot run on sm_", versionOf(card()));
  if (const std::string rejects = setting("CUDA_REJECTS", "");
      rejects == kind || rejects == "both") {
    log("reject " + what);
    writeErrorLog("this driver is too old", count, options, values);
    return isPtx ? unsupportedPtxVersion : NoBinaryForGpu;
  }
  log("load " + what);
  *module = new Module{&card(), bytes, isPtx};
  (*module)->waits = waitsForEarlierKernels(**module);
  card().addModule(*module);
  return Success;
}

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  MOCK_CALL();
  const std::string mark = module->isPtx ? join(".entry ", name, '(') : join(".text.", name, '\0');
  require(module->image.find(mark) != std::string::npos, "the image has no kernel ", name);
  *function = &module->functions.emplace_back(Function{module, name});
  return Success;
}

int cuFuncGetAttribute(int *value, int attribute, const Function *) {
  MOCK_CALL();
  require(attribute == 3, "attribute ", attribute, " is not the size of the frame");
  *value = 0;
  return Success;
}

int cuFuncSetAttribute(Function *function, int attribute, int value) {
  MOCK_CALL();
  require(attribute == 8 && value <= mostScratch, "no block can have ", value, " bytes of scratch");
  function->scratchBytes = value;
  return Success;
}

int cuLaunchKernel(const Function *function, unsigned blocksX, unsigned blocksY, unsigned blocksZ,
                   unsigned threadsX, unsigned threadsY, unsigned threadsZ, unsigned scratchBytes,
                   void *stream, void **parameters, void **extra) {
  MOCK_CALL();
  const Dimensions blocks{blocksX, blocksY, blocksZ}, threads{threadsX, threadsY, threadsZ};
  return launch({blocks, threads, scratchBytes, stream, nullptr, 0}, *function, parameters, extra);
}

int cuLaunchKernelEx(const LaunchSettings *settings, const Function *function, void **parameters,
                     void **extra) {
  MOCK_CALL();
  return launch(*settings, *function, parameters, extra);
}
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
