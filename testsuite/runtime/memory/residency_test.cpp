// The residency table against an oracle: whatever the order of operations, each side reads what was
// written last, the invariant holds, and no change of state leaves the revision as it was.
#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/memory/allocation.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuc::runtime {
namespace {

constexpr std::size_t size = 96;
using Bytes = std::array<std::uint8_t, size>;

class Table : public testing::Test {
protected:
  Table() {
    reservation.reserveOne([] { return allMemory; });
  }

  Range part(std::size_t begin, std::size_t end) { return Range::of(&host.at(begin), end - begin); }
  [[nodiscard]] std::size_t offsetOf(std::uintptr_t address) const {
    return address - reinterpret_cast<std::uintptr_t>(host.data());
  }

  /// The block has room for all of the host's array.
  const Copy &addCopy(Range range, Card &card, Owner owner) {
    return runtime::addCopy(table, reservation, card, range, owner,
                            allocate(table, reservation, card, part(0, size), 1, false));
  }

  void writeOnHost(Range range, std::uint8_t value) {
    table.openForHost(reservation, range, true);
    std::fill_n(&host.at(offsetOf(range.begin)), range.size(), value);
    std::fill_n(&truth.at(offsetOf(range.begin)), range.size(), value);
  }

  void writeOnDevice(const Copy &copy, Range range, std::uint8_t value) {
    table.prepareWrite(reservation, copy, range);
    table.updateDevice(reservation, copy, range, {}, true);
    table.prepareUse(reservation, copy, range, true);
    std::uint8_t *source = &truth.at(offsetOf(range.begin));
    std::fill_n(source, range.size(), value);
    streams.on(*copy.card).upload(copy.translate(range.begin), range, source, {});
    table.noteDeviceWrite(copy, range, {});
  }

  testing::AssertionResult isTruth(const Bytes &bytes, Range range) {
    for (std::size_t k = offsetOf(range.begin); k < offsetOf(range.end); ++k)
      if (bytes.at(k) != truth.at(k))
        return testing::AssertionFailure() << "byte " << k << " is out of date";
    return testing::AssertionSuccess();
  }

  testing::AssertionResult readsOnHost(Range range) {
    table.updateHost(reservation, range);
    return isTruth(host, range);
  }

  testing::AssertionResult readsOnDevice(const Copy &copy, Range range) {
    Bytes seen{};
    table.updateDevice(reservation, copy, range, {});
    streams.on(*copy.card)
        .download(&seen.at(offsetOf(range.begin)), range, copy.translate(range.begin), {});
    return isTruth(seen, range);
  }

  /// Lists each copy's range, and the parts that are stale on each side.
  std::vector<Range> state() {
    std::vector<Range> all;
    for (const Copy *copy : table.copies().in(allMemory)) {
      for (const RangeSet *stale : {&copy->staleOnHost, &copy->staleOnDevice}) {
        all.push_back(copy->range);
        std::ranges::copy(stale->within(allMemory), std::back_inserter(all));
      }
    }
    return all;
  }

  void takeRandomStep(std::mt19937 &random);

  Bytes host{};
  Bytes truth{};
  FailureQueue ofEndedThreads;
  Streams streams{ofEndedThreads};
  Card first{makeCpuDevice(true, 0), 0, nullptr};
  Card second{makeCpuDevice(true, 1), 1, nullptr};
  Residency table;
  Reservation reservation = table.lock(streams);
};

void Table::takeRandomStep(std::mt19937 &random) {
  const std::size_t begin = random() % size;
  const Range range = part(begin, begin + 1 + (random() % (size - begin)));
  const auto value = static_cast<std::uint8_t>(random());
  const Owner owner = std::array<Owner, 3>{&first, &second, this}.at(random() % 3);
  const std::vector<const Copy *> copies = table.copies().in(range, owner);
  const unsigned choice = random() % 9;
  if (choice == 0)
    return writeOnHost(range, value);
  if (choice == 1) {
    EXPECT_TRUE(readsOnHost(range));
    return;
  }
  if (copies.empty())
    return void(addCopy(range, owner == &second ? second : first, owner));

  const Copy &copy = *copies.front();
  const Range within = range.within(copy.range);
  if (choice <= 3)
    writeOnDevice(copy, within, value);
  else if (choice <= 5)
    EXPECT_TRUE(readsOnDevice(copy, within));
  else if (choice == 6)
    table.invalidate(copy, range);
  else if (choice == 7 && copies.size() == 1)
    EXPECT_TRUE(table.grow(copy, range.hull(copy.range), owner));
  else
    table.evict(reservation, copy);
}

TEST_F(Table, AgreesWithTheOracle) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must come again.
  std::mt19937 random(1);
  for (int step = 0; step < 20'000 && !HasFailure(); ++step) {
    const std::vector<Range> before = state();
    const std::uint64_t revision = table.revision();
    takeRandomStep(random);
    ASSERT_STREQ(table.verify(), nullptr) << "at step " << step;
    ASSERT_TRUE(table.revision() != revision || state() == before) << "at step " << step;
  }
  EXPECT_TRUE(readsOnHost(part(0, size)));
}

TEST_F(Table, KeepsItsRevisionOnceALoopsDataIsInPlace) {
  const Copy &copy = addCopy(part(0, size), first, &first);
  const auto launch = [&] {
    EXPECT_TRUE(readsOnDevice(copy, part(0, 48)));
    writeOnDevice(copy, part(48, size), 7);
  };
  launch();
  const std::uint64_t revision = table.revision();
  launch();
  EXPECT_EQ(table.revision(), revision);
  EXPECT_TRUE(readsOnHost(part(50, 51)));
  EXPECT_NE(table.revision(), revision);
}

TEST_F(Table, ForgetsWhatIsNewerOnlyWhenAskedTo) {
  const Copy &copy = addCopy(part(0, size), first, this);
  writeOnDevice(copy, part(0, 8), 7);
  table.invalidate(copy, part(0, size));
  EXPECT_TRUE(table.needsFetch(part(0, 8)));
  table.release(reservation, part(0, 4));
  table.updateHost(reservation, part(0, size));
  EXPECT_EQ(host[3], 0);
  EXPECT_EQ(host[4], 7);
}

TEST_F(Table, NeverUploadsBlankBytes) {
  const Copy &copy = addCopy(part(0, size), first, &first);
  writeOnDevice(copy, part(0, size), 7);
  table.openForHost(reservation, part(0, size), true);
  const Claim *buffer = table.addClaim({Claim::Kind::Temporary, part(0, size)});
  writeOnHost(part(0, 4), 9);
  // The device keeps its old bytes where the host's have no value.
  EXPECT_TRUE(readsOnDevice(copy, part(0, size)));
  table.removeClaim(buffer);
}

TEST_F(Table, EvictsAutomaticCopiesFirstAndPinnedOnesNever) {
  const Copy &claimed = addCopy(part(0, 8), first, &first);
  Claim accessor{.kind = Claim::Kind::NativeAccessor, .range = part(0, 8)};
  table.pin(accessor, claimed);
  addCopy(part(8, 16), first, &first);
  writeOnDevice(addCopy(part(16, 24), first, this), part(16, 24), 7);
  // Only a copy that no operation has reserved is evicted.
  reservation.reserveOne([] { return Range(); });

  ASSERT_TRUE(makeRoom(table, reservation, first));
  EXPECT_EQ(table.copies().count(this), 0);
  EXPECT_EQ(table.copies().count(&first), 2);
  EXPECT_EQ(host[16], 7);
  while (makeRoom(table, reservation, first))
    continue;
  EXPECT_EQ(table.copies().in(allMemory), std::vector{&claimed});
}

TEST_F(Table, VerifyNamesTheBrokenRule) {
  auto &one = const_cast<Copy &>(addCopy(part(0, 8), first, &first));
  auto &other = const_cast<Copy &>(addCopy(part(0, 8), second, &second));
  one.staleOnHost.add(part(0, 4));
  EXPECT_STREQ(table.verify(), "no byte is stale on both sides");
  EXPECT_STREQ(table.verify(part(4, 8)), nullptr);
  one.staleOnDevice.clear();
  EXPECT_STREQ(table.verify(), nullptr);
  other.staleOnDevice.clear();
  EXPECT_STREQ(table.verify(), "where one copy is newer than the host, the others are stale");
  one.staleOnHost.clear();
  other.staleOnDevice.add(part(8, 9));
  EXPECT_STREQ(table.verify(), "only a copy's own bytes are stale");
}

} // namespace
} // namespace gpuc::runtime
