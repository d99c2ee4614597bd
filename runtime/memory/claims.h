// What the program has said about its data. Each `resident`, `buffer` and accessor is a *claim* on
// a range. Claims are the same on every device.
#pragma once

#include "runtime/support/ranges.h"

#include <memory>

namespace gpuc::runtime {

struct Copy;
class Stream;

struct Claim {
  enum class Kind : std::uint8_t {
    Resident,
    Buffer,
    /// A buffer that shares no page with anything else.
    PagedBuffer,
    /// A buffer that the host never uses.
    Temporary,
    /// Memory that native code has allocated on a card. The range is of the card's addresses.
    Adopted,
    HostAccessor,
    NativeAccessor,
    /// A system call or MPI is using the range. Unlike an accessor, that forbids no launch.
    Hold,
  };

  Kind kind;
  Range range;
  bool readOnly = false;
  /// True if a kernel on this data may return before it is known not to have failed.
  bool failsLate = true;
  /// This is the number of the host thread that has made the claim.
  std::uint64_t thread = 0;
  /// Native code works on these two, or has allocated the copy. A device that works in place has
  /// none.
  const Copy *copy = nullptr;
  Stream *stream = nullptr;

  [[nodiscard]] bool staysOnHost() const {
    return kind == Kind::HostAccessor || kind == Kind::Hold;
  }
  [[nodiscard]] bool staysOnDevice() const { return !staysOnHost() && !range.empty(); }
  [[nodiscard]] bool isAccessor() const { return kind >= Kind::HostAccessor; }
  [[nodiscard]] bool isBuffer() const { return kind != Kind::Resident && !isAccessor(); }
};

class Claims {
public:
  /// Claims that stay on the device and overlap share one copy on each card. Those that only touch
  /// are in different clusters.
  struct Cluster {
    Range range;
    std::vector<const Claim *> claims;
  };

  /// The result lives until it is removed.
  Claim *add(const Claim &claim);
  std::unique_ptr<const Claim> remove(const Claim *claim);
  /// Empties the range of each `resident` that lies within memory which has been released.
  void abandon(Range released);

  /// Returns the cluster that holds all of `range`, if any.
  [[nodiscard]] const Cluster *clusterOf(Range range) const;
  /// Returns the clusters that overlap `range`, in ascending order.
  [[nodiscard]] std::vector<const Cluster *> clustersIn(Range range) const;
  /// Returns the hull of `range` and those clusters.
  [[nodiscard]] Range widened(Range range) const;
  /// Returns true if another claim keeps all of this one's data on the device after its end.
  [[nodiscard]] bool isNested(const Claim &claim) const;

  /// Returns why a kernel may not use a range now, to follow the range's name; or null if it may.
  [[nodiscard]] const char *objection(Range range, bool writes) const;
  /// Returns true if an accessor of that kind is in the way of a read or a write.
  [[nodiscard]] bool hasAccessor(Claim::Kind kind, Range range, bool writes) const;
  /// Returns true if `range` lies in a buffer that has its pages to itself.
  [[nodiscard]] bool isPaged(Range range) const;
  /// Returns an adopted claim that overlaps `range`, if there is one.
  [[nodiscard]] const Claim *adoptedIn(Range range) const;
  /// Returns the pages around `range` that the guard must leave alone, for a claim on the host.
  [[nodiscard]] RangeSet heldPages(Range range) const;

private:
  void addToCluster(const Claim &claim);
  void removeFromCluster(const Claim &claim);

  /// The key is the end of the range.
  std::map<std::uintptr_t, Cluster> clusters;
  std::vector<const Claim *> accessors;
  std::vector<const Claim *> adopted;
};

} // namespace gpuc::runtime
