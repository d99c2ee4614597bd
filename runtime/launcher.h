// One launch, from the closure to the copies back: finds the objects that the descriptor lists,
// has the launch checked, gives each buffer a place on the device, and chooses the variant.
#pragma once

#include "runtime/residency.h"
#include "runtime/verdicts.h"

namespace gpuc::runtime {

/// What is remembered of one kernel's launches on one device.
struct History {
  /// A launch that moved nothing and left the residency table as it was. While the table stays so,
  /// another with the same objects, values and space needs no preparation.
  struct Repeat {
    std::optional<std::uint64_t> revision;
    std::vector<Range> objects;
    std::vector<bundler::Axis> space;
    std::vector<std::byte> parameters;
    bundler::Variant variant = bundler::Variant::General;
    bool checksAll = false;
  };

  Verdicts verdicts;
  /// Two, for a loop that swaps its vectors. The latest is first.
  std::array<Repeat, 2> repeats;
};

/// It is kept between launches only so that they allocate nothing.
class Launcher {
public:
  Launcher(Pool &memory, Residency &table, Report &counters)
      : pool(memory), residency(table), report(counters) {}

  /// `launch` needs neither its variant nor its parameters. `target` is the residency table's
  /// device, or one that works in place.
  Outcome run(Device &target, Launch launch, const void *closure,
              const bundler::CountFunction *countFunctions, History &history);

  /// Whether the last launch has returned before its kernel ended.
  [[nodiscard]] bool returnedEarly() const { return early; }

private:
  struct Object {
    Range host;
    /// Where `host` begins for the kernel; 0 until it has a place.
    std::uintptr_t device = 0;
  };
  /// A piece of a buffer.
  struct Use {
    std::uint32_t object = 0;
    const bundler::Piece *piece = nullptr;
    Range host;
    /// All the object's pieces, which keep their distances on the device.
    Range window;
    bool goesIn = false;
    bool comesOut = false;
  };
  /// Buffers that overlap, and so share one place. Their uses are consecutive.
  struct Group {
    Range host;
    std::span<Use> uses;
    bool hasSeveralObjects = false;
    bool isWritten = false;
    std::byte *device = nullptr;
    Residency::Copy *resident = nullptr;
    Pool::Block temporary;

    /// The device's address for a host address.
    [[nodiscard]] std::uintptr_t translate(std::uintptr_t address) const {
      return reinterpret_cast<std::uintptr_t>(device) + (address - host.begin);
    }
  };

  void findObjects(const void *closure, const bundler::CountFunction *countFunctions);
  [[nodiscard]] bool repeats(const History::Repeat &earlier, const Launch &launch) const;
  void remember(History &history, const Launch &launch) const;
  Outcome start(const Launch &launch, bool movesData);
  void findUses();
  void formGroups();
  void arrange();
  void readValues();
  void place(Group &group);
  void placeTheRest();
  [[nodiscard]] std::uintptr_t slotValue(const bundler::Slot &slot) const;
  void fillAddresses();
  [[nodiscard]] bool isCovered(const Use &use) const;
  [[nodiscard]] bool allowsFastVariant(std::span<const bundler::Axis> space) const;
  void copyIn(const Group &group);
  void uploadWithAddresses(const Group &group, Range part);
  void copyOut(const Group &group);
  [[nodiscard]] std::size_t countedBytes(const Group &group, bool Use::*direction) const;
  [[nodiscard]] std::string nameOf(std::uint32_t object) const;

  Pool &pool;
  Residency &residency;
  Report &report;
  Device *device = nullptr;
  const bundler::Descriptor *descriptor = nullptr;
  std::vector<Object> objects;
  std::vector<Use> uses;
  std::vector<Group> groups;
  std::vector<std::byte> parameters;
  Arrangement arrangement;
  const Verdict *verdict = nullptr;
  bool early = false;
};

} // namespace gpuc::runtime
