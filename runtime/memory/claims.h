// What the program has said about its data: what is resident, and what is lent to whom. It is the
// same on every device.
#pragma once

#include "runtime/support/ranges.h"

#include <memory>

namespace gpuc::runtime {

struct Copy;
class Stream;

/// A range that stays on a device, or that an accessor lends to the host or to native code.
struct Lease {
  enum class Kind : std::uint8_t { Resident, Buffer, HostLoan, NativeLoan };

  Kind kind;
  Range range;
  bool readOnly = false;
  /// Whether a kernel on this data may return before it is known not to have failed.
  bool failsLate = true;
  /// The number of the host thread that has made it.
  std::uint64_t thread = 0;
  /// For a native loan. There is no copy on a device that works in place.
  Copy *copy = nullptr;
  Stream *stream = nullptr;

  /// A native loan is both.
  [[nodiscard]] bool isClaim() const { return kind != Kind::HostLoan; }
  [[nodiscard]] bool isLoan() const { return kind == Kind::HostLoan || kind == Kind::NativeLoan; }
};

class Claims {
public:
  /// Claims that overlap, and so share one copy on each card. Those that only touch stay apart.
  struct Region {
    Range range;
    std::vector<const Lease *> claims;

    [[nodiscard]] bool failsLate() const;
  };

  /// It lives until it is removed.
  Lease *add(const Lease &lease);
  std::unique_ptr<Lease> remove(Lease *lease);

  /// The region that holds all of `range`, if any.
  [[nodiscard]] const Region *regionOf(Range range) const;
  /// Those that overlap `range`, in ascending order.
  [[nodiscard]] std::vector<const Region *> regionsIn(Range range) const;
  /// `range`, with those regions.
  [[nodiscard]] Range widened(Range range) const;
  /// Whether another claim keeps the host away from all of this one's data once it has ended.
  [[nodiscard]] bool isNested(const Lease &claim) const;

  /// Why a kernel may not use a range now, to follow its name; null if it may.
  [[nodiscard]] const char *objection(Range range, bool writes) const;
  [[nodiscard]] bool isLent(Lease::Kind kind, Range range, bool writes) const;
  [[nodiscard]] bool isConstant(Range range) const;

private:
  void addToRegion(const Lease &claim);

  /// By the end of the range.
  std::map<std::uintptr_t, Region> regions;
  std::vector<const Lease *> loans;
};

} // namespace gpuc::runtime
