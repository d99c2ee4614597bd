// Runs the kernels that emulate.py has made, when the stand-in for libcuda is asked to.
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <dlfcn.h>

namespace {

using Dimensions = std::array<unsigned, 3>;
using Locator = char *(*)(const void *device, std::size_t bytes);

Dimensions blockSize, block, thread;
Locator locate = nullptr;

[[noreturn]] void stop(const char *cause) {
  std::fprintf(stderr, "emulator: %s\n", cause);
  std::_Exit(1);
}

bool advance(Dimensions &position, const Dimensions &size) {
  for (std::size_t d = 0; d < 3; position[d++] = 0)
    if (++position[d] < size[d])
      return true;
  return false;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): these follow LLVM's names.
extern "C" {

unsigned nvvm_read_ptx_sreg_tid_x() { return thread[0]; }
unsigned nvvm_read_ptx_sreg_tid_y() { return thread[1]; }
unsigned nvvm_read_ptx_sreg_tid_z() { return thread[2]; }
unsigned nvvm_read_ptx_sreg_ctaid_x() { return block[0]; }
unsigned nvvm_read_ptx_sreg_ctaid_y() { return block[1]; }
unsigned nvvm_read_ptx_sreg_ctaid_z() { return block[2]; }
unsigned nvvm_read_ptx_sreg_ntid_x() { return blockSize[0]; }
unsigned nvvm_read_ptx_sreg_ntid_y() { return blockSize[1]; }
unsigned nvvm_read_ptx_sreg_ntid_z() { return blockSize[2]; }
void *nvvm_internal_addrspace_wrap_p101_p0(void *parameter) { return parameter; }
void nvvm_griddepcontrol_wait() {}
long nvvm_read_ptx_sreg_clock64() { return 0; }
void nvvm_membar_gl() {}
void nvvm_barrier_cta_sync_aligned_all(int) { stop("a kernel has a barrier"); }
void nvvm_exit() { stop("a thread has failed"); }

char *emulatedAddress(const void *device, std::size_t bytes, std::size_t alignment) {
  if (reinterpret_cast<std::uintptr_t>(device) % alignment != 0)
    stop("an access is misaligned");
  return locate(device, bytes);
}

void gpucMockRun(const char *name, const unsigned *blocks, const unsigned *threads,
                 void **parameters, Locator locator) {
  auto *kernel = reinterpret_cast<void (*)(void **)>(
      dlsym(RTLD_DEFAULT, (std::string("run_") + name).c_str()));
  if (!kernel)
    stop("a kernel is missing");
  locate = locator;
  blockSize = {threads[0], threads[1], threads[2]};
  do {
    do
      kernel(parameters);
    while (advance(thread, blockSize));
  } while (advance(block, {blocks[0], blocks[1], blocks[2]}));
}
}
// NOLINTEND(readability-identifier-naming)
