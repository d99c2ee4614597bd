// Runs the kernels that emulate.py has made, when the stand-in for libcuda is asked to.
//
// Each thread of a block is a coroutine, which runs until it must wait for others. So a missing
// wait shows as a wrong value, and one that others never join as an error. A copy in the background
// spoils its destination at once, and arrives as late as it may.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include <dlfcn.h>
#include <ucontext.h>

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): the kernels know it by this name.
alignas(128) std::array<char, 227 << 10> gpuc_scratch;
}

namespace {

using Dimensions = std::array<unsigned, 3>;
using Locator = char *(*)(const void *device, std::size_t bytes);
using Kernel = void (*)(void **);

constexpr unsigned warp = 32;

struct Copy {
  char *to;
  const char *from;
  std::size_t bytes;
};

/// What a thread hands to the others when they meet.
struct Gift {
  unsigned word = 0;
  std::array<double, 3> factors{};
};

struct Thread {
  enum class State : std::uint8_t { Ready, WaitsInWarp, WaitsInBlock, Ended };
  State state = State::Ready;
  unsigned mask = 0;
  /// The others read `shown`, which changes only when they all meet.
  Gift given, shown;
  /// The last group is still open.
  std::deque<std::vector<Copy>> copies;
  ucontext_t context{};
  std::vector<char> stack;
};

struct Launch {
  Kernel kernel = nullptr;
  void **parameters = nullptr;
  Locator locate = nullptr;
  Dimensions gridSize{}, blockSize{}, block{};
  unsigned scratchBytes = 0;
  unsigned count = 0;
  unsigned running = 0;
  ucontext_t scheduler{};
  std::array<Thread, 1024> threads;

  Thread &own() { return threads[running]; }
  Thread &lane(unsigned number) { return threads[running / warp * warp + number % warp]; }
};

Launch &launch() {
  static Launch current;
  return current;
}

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

void pause(Thread::State state, unsigned mask = 0, const Gift &gift = {}) {
  Thread &own = launch().own();
  if (state == Thread::State::WaitsInWarp && (mask >> launch().running % warp & 1) == 0)
    stop("a lane is not in its own mask");
  own.state = state;
  own.mask = mask;
  own.given = gift;
  swapcontext(&own.context, &launch().scheduler);
}

/// Lets go of the threads that wait with thread `first`, if they are all there or have ended.
bool release(unsigned first) {
  Launch &all = launch();
  const Thread::State state = all.threads[first].state;
  const unsigned mask = all.threads[first].mask;
  const bool inWarp = state == Thread::State::WaitsInWarp;
  std::vector<Thread *> group;
  const unsigned begin = inWarp ? first / warp * warp : 0;
  for (unsigned k = begin; k < std::min(all.count, inWarp ? begin + warp : all.count); ++k) {
    Thread &other = all.threads[k];
    if ((inWarp && (mask >> k % warp & 1) == 0) || other.state == Thread::State::Ended)
      continue;
    if (other.state != state || other.mask != mask)
      return false;
    group.push_back(&other);
  }
  for (Thread *each : group) {
    each->state = Thread::State::Ready;
    each->shown = each->given;
  }
  return true;
}

void runBlock() {
  Launch &all = launch();
  std::fill_n(gpuc_scratch.begin(), all.scratchBytes, 0x5a);
  for (unsigned k = 0; k < all.count; ++k) {
    Thread &thread = all.threads[k];
    thread.state = Thread::State::Ready;
    thread.copies.assign(1, {});
    thread.stack.resize(64 << 10);
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
    makecontext(
        &thread.context,
        [] {
          launch().kernel(launch().parameters);
          pause(Thread::State::Ended);
        },
        0);
  }
  for (unsigned turn = all.block[0];; ++turn) {
    for (unsigned k = 0; k < all.count; ++k) {
      all.running = turn % 2 == 0 ? k : all.count - 1 - k;
      if (all.own().state == Thread::State::Ready)
        swapcontext(&all.scheduler, &all.own().context);
    }
    bool waits = false, goesOn = false;
    for (unsigned k = 0; k < all.count; ++k) {
      if (const Thread::State state = all.threads[k].state;
          state != Thread::State::Ready && state != Thread::State::Ended) {
        waits = true;
        goesOn |= release(k);
      }
    }
    if (!waits)
      return;
    if (!goesOn)
      stop("threads wait for others that never come");
  }
}

void startCopy(char *to, const void *from, std::size_t bytes) {
  if (to < gpuc_scratch.data() || to + bytes > gpuc_scratch.data() + launch().scratchBytes)
    stop("a copy leaves the block's scratch");
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % bytes != 0)
    stop("a copy is misaligned");
  std::memset(to, 0xa5, bytes);
  launch().own().copies.back().push_back({to, launch().locate(from, bytes), bytes});
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): these follow LLVM's names.
extern "C" {

unsigned nvvm_read_ptx_sreg_tid_x() { return launch().running % launch().blockSize[0]; }
unsigned nvvm_read_ptx_sreg_tid_y() {
  return launch().running / launch().blockSize[0] % launch().blockSize[1];
}
unsigned nvvm_read_ptx_sreg_tid_z() {
  return launch().running / launch().blockSize[0] / launch().blockSize[1];
}
unsigned nvvm_read_ptx_sreg_ctaid_x() { return launch().block[0]; }
unsigned nvvm_read_ptx_sreg_ctaid_y() { return launch().block[1]; }
unsigned nvvm_read_ptx_sreg_ctaid_z() { return launch().block[2]; }
unsigned nvvm_read_ptx_sreg_nctaid_x() { return launch().gridSize[0]; }
unsigned nvvm_read_ptx_sreg_ntid_x() { return launch().blockSize[0]; }
unsigned nvvm_read_ptx_sreg_ntid_y() { return launch().blockSize[1]; }
unsigned nvvm_read_ptx_sreg_ntid_z() { return launch().blockSize[2]; }
unsigned nvvm_read_ptx_sreg_dynamic_smem_size() { return launch().scratchBytes; }
long nvvm_read_ptx_sreg_clock64() { return 0; }
void *nvvm_internal_addrspace_wrap_p101_p0(void *parameter) { return parameter; }
void nvvm_griddepcontrol_wait() {}
void nvvm_membar_gl() {}
void nvvm_membar_sys() {}
void nvvm_exit() { pause(Thread::State::Ended); }

void nvvm_barrier_cta_sync_aligned_all(int) { pause(Thread::State::WaitsInBlock); }
void nvvm_barrier_cta_sync_all(int) { pause(Thread::State::WaitsInBlock); }
void nvvm_bar_warp_sync(unsigned mask) { pause(Thread::State::WaitsInWarp, mask); }

unsigned nvvm_shfl_sync_idx_i32(unsigned mask, unsigned word, unsigned from, int) {
  pause(Thread::State::WaitsInWarp, mask, {word});
  if ((mask >> from % warp & 1) == 0)
    stop("a lane reads one that is not in its mask");
  return launch().lane(from).shown.word;
}

unsigned nvvm_shfl_sync_down_i32(unsigned mask, unsigned word, unsigned distance, int width) {
  const unsigned own = launch().running % warp;
  return nvvm_shfl_sync_idx_i32(mask, word, own + distance < warp ? own + distance : own, width);
}

unsigned nvvm_vote_ballot_sync(unsigned mask, unsigned char holds) {
  pause(Thread::State::WaitsInWarp, mask, {holds & 1U | 2U});
  unsigned votes = 0;
  for (unsigned k = 0; k < warp; ++k)
    votes |= (launch().lane(k).shown.word == 3 ? 1U << k : 0) & mask;
  return votes;
}

void nvvm_cp_async_ca_shared_global_4(char *to, const void *from) { startCopy(to, from, 4); }
void nvvm_cp_async_ca_shared_global_8(char *to, const void *from) { startCopy(to, from, 8); }
void nvvm_cp_async_cg_shared_global_16(char *to, const void *from) { startCopy(to, from, 16); }
void nvvm_cp_async_commit_group() { launch().own().copies.emplace_back(); }
void nvvm_cp_async_wait_group(unsigned spared) {
  for (auto &groups = launch().own().copies; groups.size() > spared + 1; groups.pop_front())
    for (const auto [to, from, bytes] : groups.front())
      std::memcpy(to, from, bytes);
}

/// This is `mma.m16n8k4`, for the sum with the number `which` among a lane's four.
double emulatedProduct(int which, double upper, double lower, double right, double sum) {
  if (which == 0)
    pause(Thread::State::WaitsInWarp, ~0U, {0, {upper, lower, right}});
  const unsigned own = launch().running % warp;
  for (unsigned k = 0; k < 4; ++k)
    sum = std::fma(launch().lane(own / 4 * 4 + k).shown.factors[which / 2],
                   launch().lane((own % 4 * 2 + which % 2) * 4 + k).shown.factors[2], sum);
  return sum;
}

char *emulatedAddress(char *device, std::size_t bytes, std::size_t alignment) {
  if (reinterpret_cast<std::uintptr_t>(device) % alignment != 0)
    stop("an access is misaligned");
  return launch().locate(device, bytes);
}

/// A generic pointer may also lead to a local, a parameter or shared memory, which are the host's.
char *emulatedGenericAddress(char *any, std::size_t bytes, std::size_t alignment) {
  // The stand-in's addresses start at 2^44, where the host has nothing.
  return reinterpret_cast<std::uintptr_t>(any) >> 44 == 1 ? emulatedAddress(any, bytes, alignment)
                                                          : any;
}

unsigned emulatedArrival(char *count) {
  return (*reinterpret_cast<unsigned *>(emulatedAddress(count, 4, 4)))++;
}

void gpucMockRun(const char *name, const unsigned *blocks, const unsigned *threads,
                 unsigned scratchBytes, void **parameters, Locator locator) {
  Launch &all = launch();
  all.kernel = reinterpret_cast<Kernel>(dlsym(RTLD_DEFAULT, (std::string("run_") + name).c_str()));
  if (!all.kernel)
    stop("a kernel is missing");
  all.parameters = parameters;
  all.locate = locator;
  all.gridSize = {blocks[0], blocks[1], blocks[2]};
  all.blockSize = {threads[0], threads[1], threads[2]};
  all.scratchBytes = scratchBytes;
  all.count = threads[0] * threads[1] * threads[2];
  do
    runBlock();
  while (advance(all.block, all.gridSize));
}
}
// NOLINTEND(readability-identifier-naming)
