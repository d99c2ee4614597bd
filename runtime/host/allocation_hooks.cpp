#include "runtime/allocations/heap.h"
#include "runtime/host/boundary.h"
#include "runtime/host/hooks.h"
#include "runtime/memory/blocks.h"
#include "runtime/support/inside.h"
#include "runtime/support/marks.h"
#include "runtime/support/segments.h"

#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>

// A static link with another allocator must not pull in glibc's for these.
#pragma weak malloc_usable_size
[[gnu::weak]] void checkForLeaks() asm("__lsan_do_leak_check");

namespace gpuc::runtime::host {
namespace {

using std::size_t;

constinit Original<void *(size_t)> realMalloc, realNew, realNewArray, realValloc, realPvalloc;
constinit Original<void *(size_t, size_t)> realCalloc, realAlignedAlloc, realMemalign,
    realAlignedNew;
constinit Original<int(void **, size_t, size_t)> realPosixMemalign;
constinit Original<void *(void *, size_t)> realRealloc;
constinit Original<void(void *)> realFree, realDelete, realSizedDelete, realDeleteArray;

/// An allocator that defines these need not call `free`. None has more than three parameters.
constexpr std::array deletes{"_ZdlPv",
                             "_ZdaPv",
                             "_ZdlPvm",
                             "_ZdaPvm",
                             "_ZdlPvSt11align_val_t",
                             "_ZdaPvSt11align_val_t",
                             "_ZdlPvmSt11align_val_t",
                             "_ZdaPvmSt11align_val_t"};
constinit std::array<Original<void(void *, size_t, size_t)>, deletes.size()> realDeletes;

/// An allocation of less gets no pages of its own.
constinit std::atomic<size_t> fewestBytes = SIZE_MAX;
/// An allocation of less takes the short way into the table, which reads glibc's own header.
constinit std::atomic<size_t> quickBytes = 0;
/// The loader allocates a plug-in's thread-local variables, so a hook that it calls must use none.
constinit std::uintptr_t loaderStart = 0, loaderBytes = 0;
constinit std::atomic<bool> knowsSizes = false, hasPlainHeaders = false;
constinit std::atomic<bool> isNewOfLibrary = false;
/// A hook that sees the release of this block clears it.
constinit std::atomic<const void *> probe = nullptr;

void noteRelease(const void *start) {
  if (start == probe.load(std::memory_order_relaxed) && start)
    probe = nullptr;
}

bool isOfLoader(const void *caller) {
  return reinterpret_cast<std::uintptr_t>(caller) - loaderStart < loaderBytes;
}

/// Enters a block, or null, in the table of allocations.
[[gnu::noinline]] void *recordedAlways(void *block, size_t bytes) {
  if (heap::isRecorded.load(std::memory_order_relaxed))
    heap::add(block, bytes);
  return block;
}

/// The runtime's own blocks stay out of the table, so that a dangling pointer does not pass for one
/// into them.
[[gnu::always_inline]] inline bool isOfProgram(const void *caller) {
  if (isOfLoader(caller)) [[unlikely]]
    return false;
  // This keeps the look-up of the thread-local variable behind the test.
  asm volatile("");
  return !Inside::isActive();
}

/// It must be inlined into the hook, whose caller it looks at.
[[gnu::always_inline]] inline void *recorded(void *block, size_t bytes) {
  if (heap::isRecorded.load(std::memory_order_relaxed) && isOfProgram(__builtin_return_address(0)))
    heap::add(block, bytes);
  return block;
}

/// Returns true if the block is known to be too small for the guard.
bool unrecord(void *block) {
  return heap::isRecorded.load(std::memory_order_relaxed) && heap::remove(block);
}

// These three only record. The first two also serve the C library's own calls, as those of
// `strdup`.
void *recordMalloc(size_t bytes) { return recorded(realMalloc(bytes), bytes); }

void *recordCalloc(size_t count, size_t unit) {
  return recorded(realCalloc(count, unit), count * unit);
}

[[gnu::always_inline]] inline void *recordRealloc(void *start, size_t bytes) {
  // Another thread may get the old block as soon as it is free.
  unrecord(start);
  void *block = realRealloc(start, bytes);
  if (!block && start && bytes != 0 && heap::isRecorded)
    heap::add(start, malloc_usable_size(start));
  return recorded(block, bytes);
}

bool isLarge(size_t bytes) { return bytes >= fewestBytes.load(std::memory_order_relaxed); }

bool hasSpares() { return ownMemory && ownMemory->automatic.hasSpares(); }

/// Only marked code may get memory that is guarded.
void *takeSpare(size_t bytes, const void *caller) {
  if (!hasSpares() || Inside::isActive() || !isStaying() || isInHandler || !isMarked(caller))
    return nullptr;
  void *spare = nullptr;
  perform({"an allocation"},
          [&](ThreadMemory &memory) { spare = memory.automatic.takeSpare(bytes); });
  return recordedAlways(spare, bytes);
}

/// Returns null if the allocation is better left to the allocator.
void *withOwnPages(size_t bytes, size_t alignment = 1) {
  if (!blocks::isWorthIt(bytes) || (alignment & (alignment - 1)) != 0 || Inside::isActive() ||
      isInMpi)
    return nullptr;
  const Inside inside;
  void *block = blocks::allocate(bytes, alignment);
  return recordedAlways(block, bytes);
}

/// Memory without values may be scratch. Where it is untouched, none of it need go to the device.
[[gnu::noinline]] void *uninitialised(size_t bytes, size_t alignment, const void *caller) {
  if (isOfLoader(caller))
    return nullptr;
  if (void *spare = alignment <= pageBytes ? takeSpare(bytes, caller) : nullptr)
    return spare;
  void *block = withOwnPages(bytes, alignment);
  if (block && isStaying() && blocks::isUsedByKernels(bytes) && isMarked(caller))
    blocks::discardContents(pagesAround(Range::of(block, bytes)));
  return block;
}

/// Each rare way is a function of its own, so that the usual one needs few registers.
template <auto &Real> [[gnu::noinline]] void *unrecorded(size_t bytes) { return Real(bytes); }

[[gnu::noinline]] void *mallocLarge(size_t bytes, const void *caller) {
  void *block = uninitialised(bytes, 1, caller);
  return block ? block : recordedAlways(realMalloc(bytes), bytes);
}

[[gnu::noinline]] void *mallocWithCare(size_t bytes, const void *caller) {
  const auto isRecorded = [] { return heap::isRecorded.load(std::memory_order_relaxed); };
  const bool mayGetPages = isLarge(bytes);
  if ((!mayGetPages && !isRecorded()) || !isOfProgram(caller))
    return unrecorded<realMalloc>(bytes);
  if (mayGetPages && (blocks::isWorthIt(bytes) || hasSpares())) [[unlikely]]
    return mallocLarge(bytes, caller);
  if (!isRecorded())
    return unrecorded<realMalloc>(bytes);
  void *block = realMalloc(bytes);
  return heap::tryAddLarge(block, bytes) ? block : recordedAlways(block, bytes);
}

/// The library's `new` must see to a failure itself.
template <auto &Real> [[gnu::noinline]] void *recordedOrFailed(void *block, size_t bytes) {
  return block || &Real == &realMalloc ? recordedAlways(block, bytes) : Real(bytes);
}

template <auto &Real> [[gnu::always_inline]] inline void *allocateQuickly(size_t bytes) {
  if (Inside::isActive()) [[unlikely]]
    return unrecorded<Real>(bytes);
  void *block = realMalloc(bytes);
  if (heap::small::tryAdd(block, bytes)) [[likely]]
    return block;
  return recordedOrFailed<Real>(block, bytes);
}

template <bool MayServeLoader> void *hookMalloc(size_t bytes) {
  if (bytes >= quickBytes.load(std::memory_order_relaxed) ||
      (MayServeLoader && isOfLoader(__builtin_return_address(0)))) [[unlikely]]
    return mallocWithCare(bytes, __builtin_return_address(0));
  return allocateQuickly<realMalloc>(bytes);
}

/// The library's own `new` and `delete` only go on to `malloc` and `free`. To spare a small block
/// that way pays for much of its recording.
void *hookNew(size_t bytes) {
  if (bytes >= quickBytes.load(std::memory_order_relaxed)) [[unlikely]]
    return realNew(bytes);
  return allocateQuickly<realNew>(bytes);
}

template <bool IsQuick> void *hookNewArray(size_t bytes) {
  if (IsQuick && bytes < quickBytes.load(std::memory_order_relaxed)) [[likely]]
    return allocateQuickly<realNewArray>(bytes);
  void *block = isLarge(bytes) && isNewOfLibrary
                    ? uninitialised(bytes, 1, __builtin_return_address(0))
                    : nullptr;
  return block ? block : realNewArray(bytes);
}

template <auto &Real> void *hookAligned(size_t alignment, size_t bytes) {
  void *block =
      isLarge(bytes) ? uninitialised(bytes, alignment, __builtin_return_address(0)) : nullptr;
  return block ? block : recorded(Real(alignment, bytes), bytes);
}

void *hookValloc(size_t bytes) { return recorded(realValloc(bytes), bytes); }

void *hookPvalloc(size_t bytes) {
  return recorded(realPvalloc(bytes), pagesAround({0, bytes}).size());
}

/// The library's forms for arrays and without exceptions lead here too.
void *hookAlignedNew(size_t bytes, size_t alignment) {
  void *block = isLarge(bytes) && isNewOfLibrary && alignment <= pageBytes
                    ? takeSpare(bytes, __builtin_return_address(0))
                    : nullptr;
  // The library would round the size up, and with it the bounds.
  if (!block && isNewOfLibrary && heap::isRecorded)
    block = hookAligned<realMemalign>(alignment, bytes);
  return block ? block : realAlignedNew(bytes, alignment);
}

int hookPosixMemalign(void **result, size_t alignment, size_t bytes) {
  void *block = isLarge(bytes) && alignment >= sizeof(void *)
                    ? uninitialised(bytes, alignment, __builtin_return_address(0))
                    : nullptr;
  if (block)
    return *result = block, 0;
  const int failure = realPosixMemalign(result, alignment, bytes);
  recorded(failure == 0 ? *result : nullptr, bytes);
  return failure;
}

void *hookCalloc(size_t count, size_t unit) {
  size_t bytes = 0;
  void *block = !__builtin_mul_overflow(count, unit, &bytes) && isLarge(bytes) &&
                        !isOfLoader(__builtin_return_address(0))
                    ? withOwnPages(bytes)
                    : nullptr;
  if (!block)
    return recorded(realCalloc(count, unit), bytes);
  constexpr size_t worthASystemCall = size_t{128} << 10;
  if (bytes < worthASystemCall || !blocks::discardContents(pagesAround(Range::of(block, bytes))))
    std::memset(block, 0, bytes);
  return block;
}

/// Returns the block, unless it neither has pages of its own nor holds a vetted page.
Range blockOfInterest(void *start) {
  if (const Range own = blocks::at(start);
      !own.empty() || !start || !Guard::hasPages() || !knowsSizes)
    return own;
  const Range block = Range::of(start, malloc_usable_size(start));
  return block.size() >= pageBytes && Guard::reaches(block, Protection::Open) ? block : Range();
}

/// Returns false if the block has become a spare.
[[gnu::noinline]] bool prepareRelease(Range block, bool keepsContents) {
  const bool hasOwnPages = blocks::owns(block.begin);
  bool isKept = false;
  if (Guard::reaches(block, Protection::Open) && !Inside::isActive()) {
    const bool mayKeep = hasOwnPages && !keepsContents && isStaying();
    perform({"a call of 'realloc'"}, [&](ThreadMemory &memory) {
      if (keepsContents)
        memory.lend(block, true);
      isKept = mayKeep && memory.automatic.keepSpare(block);
      if (!isKept)
        memory.release(block);
    });
  }
  if (hasOwnPages && !isKept) {
    const Inside inside;
    blocks::forget(block);
    blocks::letHeapServe(block.size());
  }
  return !isKept;
}

bool isPageAligned(void *start) { return reinterpret_cast<std::uintptr_t>(start) % pageBytes == 0; }

bool mayMatter(void *start) { return isPageAligned(start) || Guard::hasPages(); }

[[gnu::noinline]] void freeWithCare(void *start) {
  noteRelease(start);
  if (const Range block = unrecord(start) || !mayMatter(start) ? Range() : blockOfInterest(start);
      block.empty() || prepareRelease(block, false))
    realFree(start);
}

[[gnu::noinline]] void freeSmall(void *start) {
  heap::small::remove(start);
  realFree(start);
}

[[gnu::noinline]] void freeNearGuard(void *start, size_t bytes) {
  Guard::reaches(Range::of(start, bytes), Protection::Open) ? freeWithCare(start) : realFree(start);
}

/// It ends in a jump on each path, and so saves no registers.
[[gnu::noinline]] void freeOther(void *start) {
  if (hasPlainHeaders.load(std::memory_order_relaxed) && start &&
      heap::small::headerOf(start) < pageBytes)
    return freeSmall(start);
  const bool hasOwnPages =
      isPageAligned(start) && blocks::owns(reinterpret_cast<std::uintptr_t>(start));
  const size_t bytes = hasOwnPages ? 0 : heap::removeLarge(start);
  if (bytes == 0) [[unlikely]]
    return freeWithCare(start);
  Guard::isNear(Range::of(start, bytes)) ? freeNearGuard(start, bytes) : realFree(start);
}

void hookFree(void *start) {
  if (heap::small::tryRemove(start)) [[likely]]
    return realFree(start);
  freeOther(start);
}

template <size_t Index> void hookDelete(void *start, size_t second, size_t third) {
  noteRelease(start);
  if (const Range block = Guard::hasPages() ? blockOfInterest(start) : Range(); !block.empty())
    prepareRelease(block, false);
  realDeletes[Index](start, second, third);
}

void *hookRealloc(void *start, size_t bytes) {
  if (const Range block = mayMatter(start) ? blockOfInterest(start) : Range(); !block.empty())
    prepareRelease(block, true);
  return recordRealloc(start, bytes);
}

/// Returns the base of the file that defines the symbol, or null.
const void *fileOf(const char *name) {
  Dl_info symbol{};
  const void *address = definitionOf(name);
  return address && dladdr(address, &symbol) != 0 ? symbol.dli_fbase : nullptr;
}

bool isInExecutable(const void *address) {
  std::optional<bool> isThere;
  forEachLibrary(
      [&](const dl_phdr_info &library) { isThere = isThere.value_or(holds(library, address)); });
  return isThere.value_or(true);
}

bool isGlibcsAllocator() { return fileOf("malloc") == fileOf("gnu_get_libc_version"); }

bool isAllGlibcs() {
  return fileOf("malloc") && isGlibcsAllocator() && fileOf("malloc") == fileOf("free") &&
         fileOf("malloc") == fileOf("malloc_usable_size");
}

bool hasLibrarysNew() {
  const void *library = fileOf("__cxa_get_globals");
  return std::ranges::all_of(
             std::array{"_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZdlPv", "_ZdlPvm", "_ZdaPv"},
             [&](const char *name) { return library && fileOf(name) == library; }) &&
         !isInExecutable(library);
}

/// Valgrind and glibc's own checks give a block no byte more than was asked for.
bool findPlainHeaders() {
  constexpr size_t smallestBlock = 24;
  void *volatile block = std::malloc(1);
  const bool isPlain = malloc_usable_size(block) >= smallestBlock;
  std::free(block);
  return isPlain;
}

/// A replacement of `operator delete` may keep blocks for itself.
bool reachesHooks(size_t bytes) {
  void *(*const volatile allocate)(size_t) = ::operator new;
  void (*const volatile release)(void *) noexcept = ::operator delete;
  void *block = allocate(bytes);
  probe = block;
  release(block);
  return !probe.exchange(nullptr);
}

} // namespace

void addAllocationHooks(std::vector<Redirection> &all) {
  // A debugger stops at this function of the loader's.
  if (const std::optional<Segment> loader = segmentHolding({_r_debug.r_brk, _r_debug.r_brk + 1})) {
    loaderStart = loader->range.begin;
    loaderBytes = loader->range.size();
  }
  const bool isOfGlibc = isGlibcsAllocator();
  hasPlainHeaders = isAllGlibcs() && findPlainHeaders();
  all.insert(all.end(),
             {realFree.to("free", hookFree, isOfGlibc ? hookFree : nullptr),
              realRealloc.to("realloc", hookRealloc, isOfGlibc ? hookRealloc : nullptr)});
  // Beside a plug-in, other libraries may have another `new` than the one that it finds. And
  // valgrind wants each block to go back the way that it has come.
  const bool servesExecutable = isInExecutable(&probe);
  const bool skipsLibrary = hasPlainHeaders && servesExecutable && hasLibrarysNew();
  if (skipsLibrary)
    all.insert(all.end(),
               {realNew.to("_Znwm", hookNew, hookNew), realDelete.to("_ZdlPv", hookFree, hookFree),
                realSizedDelete.to("_ZdlPvm", hookFree), realDeleteArray.to("_ZdaPv", hookFree)});
  else if (fileOf("_ZdlPv") == fileOf("free"))
    [&]<size_t... Index>(std::index_sequence<Index...>) {
      (all.push_back(realDeletes[Index].to(deletes[Index], hookDelete<Index>)), ...);
    }(std::make_index_sequence<deletes.size()>());
  // Another allocator may treat the alignment of a block as part of its type.
  if (!isOfGlibc)
    return;
  // An executable's thread-local variables exist from the start. But if its stub stands for
  // `malloc`, the loader may allocate through the hook and free past it.
  const bool needsNoTest =
      servesExecutable && dlsym(RTLD_DEFAULT, "malloc") == definitionOf("malloc");
  all.insert(
      all.end(),
      {realMalloc.to("malloc", needsNoTest ? hookMalloc<false> : hookMalloc<true>, recordMalloc),
       realValloc.to("valloc", hookValloc), realPvalloc.to("pvalloc", hookPvalloc),
       realNewArray.to("_Znam", skipsLibrary ? hookNewArray<true> : hookNewArray<false>),
       realAlignedNew.to("_ZnwmSt11align_val_t", hookAlignedNew, hookAlignedNew),
       realCalloc.to("calloc", hookCalloc, recordCalloc),
       realAlignedAlloc.to("aligned_alloc", hookAligned<realAlignedAlloc>),
       realMemalign.to("memalign", hookAligned<realMemalign>),
       realPosixMemalign.to("posix_memalign", hookPosixMemalign)});
}

const char *startAllocationHooks() {
  knowsSizes = malloc_usable_size && fileOf("malloc_usable_size") == fileOf("free");
  if (!realFree.address)
    return "the program is linked statically";
  if (checkForLeaks || isInExecutable(realFree.address) || !knowsSizes)
    return "the program has an allocator of its own, or a sanitizer's";
  if (!reachesHooks(pageBytes) || !reachesHooks(size_t{100} << 10))
    return "the program's operator delete does not hand its blocks to 'free'";
  isNewOfLibrary = hasLibrarysNew();
  if (realMalloc.address)
    fewestBytes = pageBytes;
  return nullptr;
}

void startRecording() {
  isNewOfLibrary = hasLibrarysNew();
  heap::isRecorded = realMalloc.address && isAllGlibcs();
  if (heap::isRecorded && hasPlainHeaders)
    quickBytes = pageBytes;
}

void stopGivingPages() { fewestBytes = SIZE_MAX; }

std::optional<Range> blockAt(void *start, bool isOfMalloc) {
  if (!knowsSizes || !(isOfMalloc || isNewOfLibrary))
    return std::nullopt;
  return Range::of(start, start ? malloc_usable_size(start) : 0);
}

void beforeRelease(Range block) {
  if (block.size() >= pageBytes && Guard::reaches(block, Protection::Open))
    perform({"a release"}, [&](ThreadMemory &memory) { memory.release(block); });
}

} // namespace gpuc::runtime::host
