// Host threads use all of the runtime at once, and its sanitized builds find nothing.
//
// RUN: %gpuc %gpus -O1 -g -c %s -o %t.o
// RUN: %gpuc -fsanitize=thread %t.o %gpuc-root/lib/gpuc-test/libgpuc_thread.a -o %t.thread
// RUN: %gpuc -fsanitize=address %t.o %gpuc-root/lib/gpuc-test/libgpuc_address.a -o %t.address
// DEFINE: %{cpu} = env GPUC_DEVICE=cpu-isolated:2 GPUC_THREADS=2 GPUC_TRACE=%t.json
// DEFINE: %{mock} = env GPUC_DEVICE=cuda LD_LIBRARY_PATH=%mocks/cuda GPUC_MOCK_CUDA_DEVICES=2 \
// DEFINE:   GPUC_MOCK_KERNELS=increment GPUC_MOCK_MEMORY=40000
// RUN: %{cpu} %t.thread && %{cpu} %t.address
// RUN: %if nvptx %{ %{mock} %t.thread && %{mock} %t.address %}
#include <gpuc/gpuc.hpp>

#include <atomic>
#include <barrier>
#include <random>
#include <span>
#include <thread>

namespace {

constexpr int threads = 4;
constexpr int rounds = 60;
constexpr int share = 1024;

std::atomic<int> mistakes = 0;

void expect(int found, int wanted, const char *what) {
  if (found != wanted && mistakes++ == 0)
    std::printf("%s: %d for %d\n", what, found, wanted);
}

/// The stand-in libcuda does the same, to the first element alone.
void bump(std::span<int> cells) {
  gpuc::parallel_for(cells.size(), [=](std::size_t i) { ++cells[i]; });
}

/// On data of its own, and on a table that all threads defer.
void workAlone(std::mt19937 &random, const std::vector<int> &table) {
  std::vector<int> own(share);
  const unsigned choice = random() % 5;
  if (choice == 0) {
    gpuc::set_device(static_cast<int>(random() % gpuc::device_count()));
  } else if (choice == 1) {
    for (int step = 1; step <= 4; ++step) {
      gpuc::parallel_for(share, [&](int i) { own[i] += table[i]; });
      expect(own[0], step, "deferred");
    }
  } else if (choice == 2) {
    gpuc::buffer<int> owned(share, 5);
    bump(owned);
    std::ignore = gpuc::native_read(owned);
    expect(owned.read()[0], 6, "buffer");
  } else if (choice == 3) {
    std::thread([&] { bump(own); }).join();
    expect(own[0], 1, "a short thread");
  } else {
    gpuc::synchronize();
  }
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
  std::vector<int> cells(std::size_t{threads} * share);
  const std::vector<int> table(share, 1);
  std::barrier meet(threads);
  const auto work = [&](int own) {
    std::mt19937 random(own);
    const gpuc::resident keep{cells};
    for (int round = 0; round < rounds; ++round) {
      // It takes over the part that another thread has written, maybe on another device.
      const std::span part =
          std::span(cells).subspan((own + round) % threads * std::size_t{share}, share);
      if (random() % 4 == 0)
        ++keep.write(part)[0];
      else
        bump(part);
      workAlone(random, table);
      if (random() % 4 == 0)
        expect(keep.read(part)[0], round + 1, "resident");
      meet.arrive_and_wait();
    }
  };
  std::vector<std::thread> team;
  team.reserve(threads);
  for (int own = 0; own < threads; ++own)
    team.emplace_back(work, own);
  for (std::thread &member : team)
    member.join();
  for (std::size_t k = 0; k < threads; ++k)
    expect(cells[k * share], rounds, "at the end");
  return mistakes == 0 ? 0 : 1;
}
