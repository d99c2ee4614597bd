// Files, allocators, mappings, `fork` and a GPU's own driver all see current data.
#include "testsuite/programs/on_device.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

namespace {

constexpr std::size_t bytes = cellCount * sizeof(int);

class System : public WithCells {
protected:
  ~System() override { close(file); }

  [[nodiscard]] int wrongInFile(int first) const {
    std::vector<int> saved(cellCount, -1);
    EXPECT_EQ(pread(file, saved.data(), bytes, 0), bytes);
    return wrongOnHost(saved, first);
  }
  void fillFile(int first) const {
    EXPECT_EQ(pwrite(file, counting(cellCount, first).data(), bytes, 0), bytes);
  }
  [[nodiscard]] std::span<int> map(int flags) const {
    const int source = (flags & MAP_ANONYMOUS) != 0 ? -1 : file;
    return {static_cast<int *>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, source, 0)),
            cellCount};
  }
  char *characters() { return reinterpret_cast<char *>(cells.data()); }

  int file = open(testing::TempDir().c_str(), O_RDWR | O_TMPFILE, 0600);
  std::string path = "/proc/self/fd/" + std::to_string(file);
};
AUTOMATIC_AND_RESIDENT(System);

TEST_P(System, Write) {
  paint(cells, 1);
  EXPECT_EQ(write(file, cells.data(), bytes), bytes);
  EXPECT_EQ(wrongInFile(1), 0);
  paint(cells, 2);
  const std::array<iovec, 2> parts{{{characters(), 5000}, {characters() + 5000, bytes - 5000}}};
  EXPECT_EQ(pwritev(file, parts.data(), parts.size(), 0), bytes);
  EXPECT_EQ(wrongInFile(2), 0);
  paint(cells, 3);
  EXPECT_EQ(syscall(SYS_pwrite64, file, cells.data(), bytes, 0), bytes);
  EXPECT_EQ(wrongInFile(3), 0);
}

TEST_P(System, Read) {
  fillFile(7);
  paint(cells, 1);
  const ssize_t done = read(file, cells.data(), bytes);
  EXPECT_EQ(wrongOnDevice(cells, 7), 0);
  EXPECT_EQ(done, bytes);
}

TEST_P(System, AShortReadLeavesTheRest) {
  fillFile(7);
  paint(cells, 1);
  const ssize_t done = pread(file, cells.data(), bytes, bytes - (10 * sizeof(int)));
  EXPECT_EQ(wrongOnDevice(std::span(cells).subspan(10), 11), 0);
  EXPECT_EQ(wrongOnHost(std::span(cells).first(10), cellCount - 3), 0);
  EXPECT_EQ(done, 10 * sizeof(int));
}

TEST_P(System, FwriteAndFread) {
  const std::unique_ptr<FILE, int (*)(FILE *)> stream(std::fopen(path.c_str(), "w+"), std::fclose);
  paint(cells, 1);
  EXPECT_EQ(std::fwrite(cells.data(), sizeof(int), cellCount, stream.get()), cellCount);
  ASSERT_EQ(std::fseek(stream.get(), 0, SEEK_SET), 0);
  EXPECT_EQ(wrongInFile(1), 0);
  paint(cells, 2);
  const std::size_t count = std::fread(cells.data(), sizeof(int), cellCount, stream.get());
  EXPECT_EQ(wrongOnDevice(cells, 1), 0);
  EXPECT_EQ(count, cellCount);
}

TEST_P(System, FileStreams) {
  paint(cells, 1);
  std::ofstream(path, std::ios::binary).write(characters(), bytes);
  EXPECT_EQ(wrongInFile(1), 0);
  paint(cells, 2);
  std::ifstream(path, std::ios::binary).read(characters(), bytes);
  EXPECT_EQ(wrongOnDevice(cells, 1), 0);
}

TEST_P(System, Fork) {
  paint(cells, 1);
  const pid_t child = fork();
  if (child == 0) {
    const bool isRight = wrongOnHost(cells, 1) == 0;
    std::ranges::fill(cells, 0);
    _exit(isRight && write(file, cells.data(), bytes) == bytes ? 0 : 1);
  }
  addTo(cells, 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(wrongOnHost(cells, 2), 0);
}

#if __GLIBC_PREREQ(2, 34)
TEST_P(System, ForkWithoutHandlers) {
  paint(cells, 1);
  const pid_t child = _Fork();
  if (child == 0)
    _exit(wrongOnHost(cells, 1) == 0 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST_P(System, ReallocKeepsTheValues) {
  std::span<int> block(static_cast<int *>(std::malloc(bytes)), cellCount);
  for (const std::size_t count : {cellCount + 1, 40 * cellCount, cellCount / 2, cellCount}) {
    const gpuc::resident alsoKeep{block.first(GetParam() ? block.size() : 0)};
    paint(block, static_cast<int>(count));
    const std::size_t kept = std::min(count, block.size());
    block = {static_cast<int *>(std::realloc(block.data(), count * sizeof(int))), count};
    EXPECT_EQ(wrongOnHost(block.first(kept), static_cast<int>(count)), 0) << count;
  }
  std::free(block.data());
}

TEST_P(System, AFreedAddressStartsAfresh) {
  int wrong = 0;
  for (int round = 0; round < 12; ++round) {
    void *start = round % 3 == 0 ? std::calloc(bytes, 1) : std::malloc(bytes);
    const std::span<int> block(static_cast<int *>(start), cellCount);
    const gpuc::resident alsoKeep{block.first(GetParam() ? block.size() : 0)};
    if (round % 3 == 0)
      wrong += static_cast<int>(cellCount - std::ranges::count(block, 0));
    std::iota(block.begin(), block.end(), round);
    wrong += wrongOnDevice(block, round);
    paint(block, -1);
    std::free(start);
  }
  EXPECT_EQ(wrong, 0);
}

TEST_P(System, AnUnmappedAddressStartsAfresh) {
  const std::span<int> pages = map(MAP_PRIVATE | MAP_ANONYMOUS);
  const gpuc::resident alsoKeep{pages.first(GetParam() ? pages.size() : 0)};
  for (const bool unmapsFirst : {true, false}) {
    paint(pages, 1);
    if (unmapsFirst)
      munmap(pages.data(), bytes);
    ASSERT_EQ(mmap(pages.data(), bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
              pages.data());
    addTo(pages, 2);
    EXPECT_EQ(std::ranges::count(pages, 2), cellCount);
  }
  paint(pages, 1);
  munmap(pages.data(), bytes);
}

TEST_P(System, ASharedFileGetsTheResults) {
  fillFile(1);
  const std::span<int> pages = map(MAP_SHARED);
  const gpuc::resident alsoKeep{pages.first(GetParam() ? pages.size() : 0)};
  addTo(pages, 1);
  EXPECT_EQ(wrongInFile(2), 0);
  fillFile(10);
  addTo(pages, 1);
  munmap(pages.data(), bytes);
  EXPECT_EQ(wrongInFile(11), 0);
}

TEST_P(System, APrivateFileDoesNot) {
  fillFile(1);
  const std::span<int> pages = map(MAP_PRIVATE);
  const gpuc::resident alsoKeep{pages.first(GetParam() ? pages.size() : 0)};
  addTo(pages, 1);
  EXPECT_EQ(wrongOnHost(pages, 2), 0);
  EXPECT_EQ(wrongInFile(1), 0);
  munmap(pages.data(), bytes);
}

/// A fault within the driver could never be served, since it holds the locks that a copy back
/// needs.
TEST_P(System, TheProgramsOwnCudaMemcpy) {
  void *library = nullptr;
  for (const char *name : {"libcudart.so", "libcudart.so.13", "libcudart.so.12"})
    if (!library && gpuc::device_name().starts_with("cuda"))
      library = dlopen(name, RTLD_NOW);
  if (!library)
    GTEST_SKIP() << "this needs an NVIDIA GPU and libcudart";
  const auto allocate = reinterpret_cast<int (*)(void **, size_t)>(dlsym(library, "cudaMalloc"));
  const auto copy =
      reinterpret_cast<int (*)(void *, const void *, size_t, int)>(dlsym(library, "cudaMemcpy"));
  constexpr int toDevice = 1, toHost = 2;
  void *onCard = nullptr;
  ASSERT_EQ(allocate(&onCard, bytes), 0);
  paint(cells, 1);
  ASSERT_EQ(copy(onCard, cells.data(), bytes, toDevice), 0);
  paint(cells, 2);
  ASSERT_EQ(copy(cells.data(), onCard, bytes, toHost), 0);
  EXPECT_EQ(wrongOnDevice(cells, 1), 0);
}

} // namespace
