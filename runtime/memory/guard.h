// The guard's page protection. A page that is stale on the host is closed, and one that a device
// has a copy of is read-only, so any access that matters faults, whichever code makes it.
//
// Only pages that have been *vetted* are guarded: they hold nothing but a kernel's data, and are
// neither a stack nor shared or pinned. `Residency` decides what each needs, and holds its lock for
// all that is not static here.
#pragma once

#include "runtime/support/pages.h"

#include <functional>
#include <span>

namespace gpuc::runtime {

enum class Protection : std::uint8_t { Unvetted, Open, ReadOnly, Closed };

class Guard {
public:
  /// Returns null, or else why the guard cannot work here. Until it has succeeded, and after
  /// `turnOff`, nothing may be vetted.
  static const char *turnOn();
  static void turnOff() { isWorking = false; }
  [[nodiscard]] static bool isOn() { return isWorking.load(std::memory_order_relaxed); }

  /// These need no lock. A page is listed before it is protected, and until it has been opened.
  [[nodiscard]] static Protection at(std::uintptr_t address) {
    return static_cast<Protection>(table.at(address));
  }
  [[nodiscard]] static bool reaches(Range range, Protection least) {
    return hasPages() && table.reaches(range, static_cast<std::uint8_t>(least));
  }
  /// If this quicker test is false, so is that.
  [[nodiscard]] static bool isNear(Range range) { return table.isNearValues(range); }
  [[nodiscard]] static bool hasPages() { return isAnyVetted.load(std::memory_order_relaxed); }
  /// This counts the changes, so that a fault can tell whether it has been overtaken by one.
  [[nodiscard]] static std::uint64_t changes() { return changeCount; }

  /// Constant pages are read-only already, and need no protection.
  void vet(Range pages, bool areConstant);
  /// Opens the pages, and forgets them.
  void dismiss(Range pages);
  /// Changes vetted pages that are not constant. `ReadOnly` leaves the closed ones as they are.
  void set(Range pages, Protection wanted);
  /// Each run of pages is a mapping, and the system limits their number.
  [[nodiscard]] bool hasRoom() const;

  [[nodiscard]] const RangeSet &vetted() const { return vettedPages; }
  [[nodiscard]] const RangeSet &constant() const { return constantPages; }
  /// These are read-only or closed.
  [[nodiscard]] const RangeSet &guarded() const { return guardedPages; }
  [[nodiscard]] const RangeSet &closed() const { return closedPages; }
  /// Returns the parts of `range` that the host may change unnoticed.
  [[nodiscard]] std::vector<Range> unwatched(Range range) const;

  /// Has `fetch` write each part of some closed pages to the address that it is given. No thread
  /// can see them meanwhile. They are then protected as `after` says, which `noteFilled` must be
  /// told. It needs no lock.
  static void fill(Range pages, std::span<const Range> parts, Protection after,
                   const std::function<void(std::size_t part, std::byte *to)> &fetch);
  void noteFilled(Range pages, Protection after) { record(pages, after); }
  /// Reads bytes whatever their protection.
  static void read(Range range, std::byte *to);

private:
  void record(Range pages, Protection now);

  static constinit PageTable table;
  static inline constinit std::atomic<bool> isWorking = false;
  static inline constinit std::atomic<bool> isAnyVetted = false;
  static inline constinit std::atomic<std::uint64_t> changeCount = 0;

  RangeSet vettedPages;
  RangeSet constantPages;
  RangeSet guardedPages;
  RangeSet closedPages;
};

} // namespace gpuc::runtime
