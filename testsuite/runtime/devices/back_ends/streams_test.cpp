#include "runtime/support/thread_pool.h"
#include "testsuite/runtime/devices/back_ends/fixture.h"

#include <gpuc/error.hpp>

#include <thread>

namespace gpuc::runtime {
namespace {

using Streams = BackEnd;

TEST_F(Streams, AreOrderedByEventsThatOutliveThem) {
  unsigned char *block = allocate(sizeof(int));
  const std::unique_ptr<Event> uploaded = device->makeEvent(false);
  EXPECT_TRUE(device->hasPassed(*uploaded));
  std::unique_ptr<Device> other = sibling();
  for (int value = 1, found = 0; value < 4; ++value) {
    other->upload(block, &value, sizeof value);
    other->record(*uploaded);
    if (value == 1)
      device->orderAfter(*uploaded);
    else if (value == 2)
      device->waitFor(*uploaded);
    else
      other.reset();
    device->download(&found, block, sizeof found);
    EXPECT_EQ(found, value);
    EXPECT_TRUE(device->hasPassed(*uploaded));
  }
}

TEST_F(Streams, TimeTheirWork) {
  const Bytes host(mebibyte);
  unsigned char *block = allocate(host.size());
  const auto before = device->makeEvent(true), after = device->makeEvent(true);
  device->record(*before);
  device->upload(block, host.data(), host.size());
  device->record(*after);
  EXPECT_GT(device->secondsBetween(*before, *after), 0);
}

/// A kernel that can fail and adds 1 to an `int`, as far as the stand-in for CUDA can tell.
class Launches : public BackEnd {
protected:
  void SetUp() override {
    BackEnd::SetUp();
    if (!mockCount || !device->name().starts_with("cuda"))
      GTEST_SKIP() << "needs the stand-in for CUDA";
    abi::Descriptor &descriptor = manifest.targets.emplace_back().emplace_back();
    descriptor.canFail = true;
    descriptor.parameters = {0, 8};
    abi::Slot &control = descriptor.slots.emplace_back();
    control.kind = abi::Slot::Kind::Control;
    control.position = control.bytes = 8;
    manifest.kernels.emplace_back("test.cpp:1");
    bundler::Image &image = manifest.images.emplace_back();
    image.kind = bundler::ImageKind::Ptx;
    image.arch = "sm_90";
    image.bytes = ".target sm_90\n.entry gpuc_kernel_0_general(";
    program = device->load(manifest, {});
    parameters[0] = allocate(256);
    launch.program = program.get();
    launch.descriptor = &descriptor;
    launch.space = space;
    launch.parameters = reinterpret_cast<std::byte *>(parameters.data());
  }

  void TearDown() override {
    program.reset();
    BackEnd::TearDown();
  }

  /// Makes the launches with these numbers fail, counted from the next one.
  [[nodiscard]] MockSetting failing(std::initializer_list<long> numbers) const {
    std::string list;
    for (const long number : numbers)
      list += std::to_string(mockCount("launches") + number) + ",";
    return {"GPUC_MOCK_KERNEL_FAILS", list};
  }

  /// The tag of the failure, or 0.
  std::uintptr_t failedTag() { return device->takeFailure().value_or(LateFailure{}).tag; }

  const MockSetting increment{"GPUC_MOCK_KERNELS", "increment"};
  bundler::Manifest manifest;
  std::unique_ptr<Program> program;
  std::array<abi::Axis, 1> space{{{0, 1}}};
  std::array<void *, 2> parameters{};
  Launch launch;
};

TEST_F(Launches, DoNotWaitAndNameTheFirstThatFailed) {
  const MockSetting failures = failing({3, 4, 8});
  for (unsigned tag = 1; tag <= 5; ++tag)
    device->start({launch, tag});
  int ran = -1;
  sibling()->download(&ran, parameters[0], sizeof ran);
  EXPECT_EQ(ran, 0);
  EXPECT_EQ(failedTag(), 3);
  EXPECT_EQ(failedTag(), 0);

  // The block of the first failure serves again.
  for (unsigned tag = 6; tag <= 9; ++tag)
    device->start({launch, tag});
  EXPECT_EQ(device->run(launch).failure.site, 0);
  EXPECT_EQ(failedTag(), 8);
  device->download(&ran, parameters[0], sizeof ran);
  EXPECT_EQ(ran, 10);
}

TEST_F(Launches, KeepAFailureThroughThousandsMore) {
  for (const long number : {1, 1024, 1025, 2500}) {
    const MockSetting failure = failing({number});
    for (unsigned tag = 1; tag <= 2500; ++tag)
      device->start({launch, tag});
    EXPECT_EQ(failedTag(), number);
  }
}

TEST_F(Launches, FailOnlyTheirOwnStream) {
  const MockSetting failure = failing({1});
  const std::unique_ptr<Device> other = sibling();
  other->start({launch, 1});
  device->start({launch, 2});
  EXPECT_EQ(failedTag(), 0);
  EXPECT_TRUE(other->takeFailure());
}

TEST_F(Launches, AreWaitedForBeforeTheirProgramGoes) {
  const std::unique_ptr<Device> other = sibling();
  other->start({launch, 1});
  program.reset();
  EXPECT_EQ(mockCount("modules"), 0);
}

TEST_F(Launches, LeakNothingWhicheverCallFails) {
  int call = 1;
  for (bool hasFailed = true; hasFailed; ++call) {
    const MockSetting failure("GPUC_MOCK_FAIL", "*=2@" + std::to_string(call));
    try {
      const std::unique_ptr<Device> own = sibling();
      own->start({launch, 1});
      own->run(launch);
      hasFailed = false;
    } catch (const error &) {
      EXPECT_EQ(mockCount("allocations"), 1);
    }
  }
  EXPECT_GT(call, 10);
}

TEST(ThreadPool, RunsEachTaskOnceForCallersThatOverlap) {
  static ThreadPool &pool = *new ThreadPool(3);
  std::array<std::jthread, 3> callers;
  for (std::jthread &caller : callers)
    caller = std::jthread([] {
      for (int tasks = 0; tasks < 300; ++tasks) {
        std::vector<int> runs(tasks);
        pool.run(tasks, [&](std::int64_t task) {
          ++runs[task];
          if (task % 16 == 0)
            std::this_thread::yield();
        });
        EXPECT_EQ(std::ranges::count(runs, 1), tasks);
      }
    });
}

TEST(Selection, OpensDevicesByNumber) {
  const Selection selection = selectDevice({});
  if (selection.vendor)
    EXPECT_EQ(openDevice(selection, 0)->name(), std::string(selection.vendor->name) + ":0");
  EXPECT_THROW(openDevice(selection, selection.count), error);
  EXPECT_THROW(openDevice(selection, -1), error);
}

} // namespace
} // namespace gpuc::runtime
