// What the stand-ins for libcuda and libamdhip64 do around every call: lock, log, fail and count.
//
// They are stricter than the real libraries. A misuse prints a line and ends the process with
// status 70, so that no caller can swallow it. The environment steers them; VENDOR is CUDA or HIP:
//
//     GPUC_MOCK_VENDOR_DEVICES  how many cards there are (1)
//     GPUC_MOCK_VENDOR_ARCH     what they are (sm_90, gfx942); CUDA takes a list, the last repeats
//     GPUC_MOCK_HIP_VERSION     the release, as `hipRuntimeGetVersion` gives it (6.3's)
//     GPUC_MOCK_MEMORY          the bytes on each (2^30)
//     GPUC_MOCK_PINNED          the most bytes that can be pinned, mapped memory apart (2^30)
//     GPUC_MOCK_FAIL            FUNCTION=STATUS: that function fails with that status.
//                               FUNCTION=STATUS@N: only its Nth call does, which is said on stderr.
//                               `*` is any function but those that read or set a thread's card.
//                               One that waits or gives something back does so all the same.
//     GPUC_MOCK_KERNELS         `increment`: a kernel adds 1 to the `int` at each device address
//                               that it is given. `run`, for CUDA: the program's own `gpucMockRun`
//                               runs it, as in testsuite/codegen/tuning/Inputs/emulator.cpp
//     GPUC_MOCK_MULTIPROCESSORS how many a CUDA card has (132)
//     GPUC_MOCK_KERNEL_FAILS    N,N,...: these launches, counted from 1, fail at their first site,
//                               with N as the first argument
//     GPUC_MOCK_STALLS          if set, a word that the card is asked to write does not arrive
//                               before the driver waits, as if the card were slow or had faulted
//     GPUC_MOCK_LOG             if set, calls are logged on stderr
//     GPUC_MOCK_LEAKS           if set, what is left at exit is counted on stderr
//
// A program reads a count at any time with `long gpucMockCount(const char *name)`. The names are
// allocations, device_bytes, mappings, pinned_bytes, streams, events, modules, and launches so far.
#pragma once

#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace gpuc::mock {

enum Status : int {
  Success = 0,
  OutOfMemory = 2,
  NoDevice = 100,
  NoBinaryForGpu = 209,
  NotReady = 600,
};

template <class... Part> std::string join(const Part &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

std::string setting(const std::string &name, const std::string &fallback);
/// A setting's parts between commas.
std::vector<std::string> settings(const std::string &name, const std::string &fallback);
void log(const std::string &line);
[[noreturn]] void reportMisuse(const std::string &line);

template <class... Part> void require(bool condition, const Part &...complaint) {
  if (!condition)
    reportMisuse(join(complaint...));
}

/// How much of something is alive, on all cards together.
long &count(const std::string &name);

/// Holds the library's lock for the length of one call.
class Call {
public:
  explicit Call(const char *function);
  /// What `GPUC_MOCK_FAIL` has ordered, or `Success`.
  int failure = Success;

private:
  std::lock_guard<std::mutex> lock;
};

/// Opens the body of each function of a stand-in that does nothing when it fails.
#define MOCK_CALL()                                                                                \
  const ::gpuc::mock::Call call(__func__);                                                         \
  if (call.failure != ::gpuc::mock::Success)                                                       \
  return call.failure

} // namespace gpuc::mock
