#include "runtime/devices/gpu/gpu_driver.h"

#include <algorithm>
#include <cerrno>

#include <unistd.h>

namespace gpuc::runtime {
namespace {

using vendor::nonBlockingStream;
using vendor::stackLimit;

std::string describeShortage(const std::string &title, int count) {
  if (count == 0)
    return "there is no " + title + " device";
  if (count == 1)
    return "there is only 1 " + title + " device";
  return "there are only " + std::to_string(count) + " " + title + " devices";
}

} // namespace

Probe GpuDriver::probe(const Names &names, const std::vector<std::string> &files, int ordinal,
                       std::unique_ptr<GpuDriver> (*make)(const VendorLibrary &)) {
  const VendorLibrary library(files);
  if (!library.isLoaded()) {
    const std::string &cause = library.loadError();
    return {nullptr,
            names.library + (cause.empty() ? " is not installed" : " does not load: " + cause),
            access(names.deviceFile, F_OK) == 0};
  }
  try {
    std::unique_ptr<GpuDriver> driver = make(library);
    const int count = driver->countDevices();
    // HIP finds no device for a user who may not open it.
    if (count == 0 && access(names.deviceFile, R_OK | W_OK) != 0 && errno == EACCES)
      return {nullptr,
              "this user may not open " + std::string(names.deviceFile) +
                  "; join the group that owns it, usually 'render' or 'video'",
              true};
    if (ordinal < 0 || ordinal >= count)
      return {nullptr, describeShortage(names.title, count), false};
    driver->card = driver->choose(ordinal);
    driver->card.name = names.prefix + (":" + std::to_string(ordinal));
    return {std::move(driver), {}, true, count};
  } catch (const error &problem) {
    return {nullptr, problem.what(), true};
  }
}

int GpuDriver::countDevices() {
  if (!start())
    return 0;
  int count = 0;
  const int status = api.countDevices(&count);
  if (status == NoDevice)
    return 0;
  if (status != Success)
    fail(api.countDevices.name(), status);
  return count;
}

void GpuDriver::fail(const char *function, int status, const std::string &detail) const {
  throw error(function + (" failed" + (card.name.empty() ? "" : " on " + card.name)) + ": " +
              explain(status) + (detail.empty() ? "" : ": " + detail));
}

MemorySize GpuDriver::memory() {
  MemorySize memory;
  checkOnCard(api.getMemory, &memory.free, &memory.total);
  return memory;
}

void *GpuDriver::allocate(std::size_t bytes) {
  void *device = nullptr;
  const int status = tryOnCard(api.allocate, &device, std::max<std::size_t>(bytes, 1));
  if (status == OutOfMemory)
    return nullptr;
  if (status != Success)
    fail(api.allocate.name(), status);
  return device;
}

void GpuDriver::release(void *device) {
  // A driver that has shut down at exit has released everything.
  if (const int status = tryOnCard(api.release, device); status != Success && status != ShutDown)
    fail(api.release.name(), status);
}

void *GpuDriver::allocateMapped(std::size_t bytes) {
  void *host = nullptr;
  checkOnCard(api.allocateHost, &host, bytes, mappingFlags);
  return host;
}

void *GpuDriver::deviceAddress(void *mapped) {
  void *device = nullptr;
  checkOnCard(api.mapHost, &device, mapped, 0U);
  return device;
}

void *GpuDriver::allocatePinned(std::size_t bytes) {
  // Systems refuse in several ways. If the card is at fault, the next call says so.
  void *host = nullptr;
  return tryOnCard(api.allocateHost, &host, bytes, vendor::portableHostMemory) == Success ? host
                                                                                          : nullptr;
}

void *GpuDriver::createStream() {
  void *stream = nullptr;
  checkOnCard(api.createStream, &stream, nonBlockingStream);
  return stream;
}

void GpuDriver::upload(void *device, const void *host, std::size_t bytes, void *stream) {
  checkOnCard(api.upload, device, host, bytes, stream);
}

void GpuDriver::download(void *host, const void *device, std::size_t bytes, void *stream) {
  checkOnCard(api.download, host, device, bytes, stream);
}

void *GpuDriver::createEvent(bool isTimed) {
  void *event = nullptr;
  checkOnCard(api.createEvent, &event, eventFlags | (isTimed ? 0 : vendor::untimedEvent));
  return event;
}

bool GpuDriver::hasPassed(void *event) {
  const int status = tryOnCard(api.queryEvent, event);
  if (status != Success && status != NotReady)
    fail(api.queryEvent.name(), status);
  return status == Success;
}

double GpuDriver::secondsBetween(void *from, void *to) {
  float milliseconds = 0;
  checkOnCard(api.timeEvents, &milliseconds, from, to);
  return milliseconds / 1e3;
}

void GpuDriver::unloadModule(void *module) {
  // A card that has faulted runs nothing any more, so the module can go in that case too.
  static_cast<void>(tryOnCard(api.synchronizeCard));
  checkOnCard(api.unloadModule, module);
}

void *GpuDriver::findFunction(void *module, const std::string &name) {
  void *function = nullptr;
  if (const int status = tryOnCard(api.findFunction, &function, module, name.c_str());
      status != Success)
    fail(api.findFunction.name(), status, name);
  return function;
}

void GpuDriver::reserveStack(void *function, std::size_t bytes) {
  const std::size_t wanted = frameBytes(function) + bytes;
  std::size_t limit = 0;
  checkOnCard(api.getLimit, &limit, stackLimit);
  if (limit >= wanted)
    return;
  if (const int status = tryOnCard(api.setLimit, stackLimit, wanted); status != Success)
    fail(api.setLimit.name(), status,
         "a recursive kernel needs " + std::to_string(wanted) + " bytes of stack for each thread");
}

void GpuDriver::withLargeStack(void *function, void *stream,
                               const std::function<void()> &launches) {
  const std::size_t frame = frameBytes(function);
  if (frame <= largestKeptStack)
    return launches();
  std::size_t limit = 0;
  checkOnCard(api.getLimit, &limit, stackLimit);
  try {
    launches();
  } catch (const error &failure) {
    throw error(failure.what() + ("; the kernel's locals take " + std::to_string(frame)) +
                " bytes of stack for each thread that the card can run at once, so keep large "
                "arrays in a buffer");
  }
  synchronize(stream);
  checkOnCard(api.setLimit, stackLimit, limit);
}

void GpuDriver::launch(void *function, const Shape &shape, void **parameters, void *stream) {
  const auto &[blocks, threads, scratchBytes] = shape;
  checkOnCard(api.launch, function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
              threads[2], scratchBytes, stream, parameters, nullptr);
}

} // namespace gpuc::runtime
