// The copies of host ranges on devices, and an index of them. Only `Residency` changes either.
#pragma once

#include "runtime/memory/shadow.h"
#include "runtime/streams/card.h"

namespace gpuc::runtime {

/// A card owns the copies of claimed data, and a thread's `AutomaticCopies` owns the others. The
/// copies of one owner never overlap.
using Owner = const void *;

struct Copy {
  /// What a stream may still be doing to the copy.
  struct Pending {
    Stream *stream = nullptr;
    RangeSet reads = {};
    RangeSet writes = {};
  };

  Range range;
  Owner owner = nullptr;
  Card *card = nullptr;
  Pool::Block block;
  /// `range` begins here on the device.
  std::byte *device = nullptr;
  RangeSet staleOnHost = {};
  RangeSet staleOnDevice = {};
  std::vector<Pending> pending = {};
  /// This many native accessors and adopted claims hold the copy's address.
  unsigned pins = 0;
  std::uint64_t lastUse = 0;
  /// The profile charges a download to the last writer.
  Cause writer = {};
  /// It is kept only for bytes that are not guarded, and not stale on the device.
  Shadow shadow = {};
  /// These have been sent before, so their pages are not worth a look for untouched ones.
  RangeSet sent = {};
  /// The stamp is not 0, and stays the same, for as long as these bytes stay the same on the
  /// device.
  RangeSet stamped = {};
  std::uint64_t stamp = 0;
  /// True if the host's pages have been closed ever since they were made zero.
  bool areHostPagesBlank = false;
  /// True if the host never uses the bytes, so that they need neither a guard nor a shadow.
  bool isForKernelsOnly = false;
  /// True if it is native code's own memory. It then has no block, and is never stale on any side.
  bool isAdopted = false;
  /// This is the capture that first used it, for an error's message.
  std::string name = {};

  [[nodiscard]] bool isClaimed() const { return owner == card; }
  /// Returns what turns a host address into the device's, when added to it.
  [[nodiscard]] std::uintptr_t shift() const {
    return reinterpret_cast<std::uintptr_t>(device) - range.begin;
  }
  [[nodiscard]] std::byte *translate(std::uintptr_t host) const {
    return reinterpret_cast<std::byte *>(host + shift());
  }
  /// Returns the host range that would fill the whole block.
  [[nodiscard]] Range room() const {
    if (isAdopted)
      return range;
    const std::uintptr_t lead = device - block.get();
    return {range.begin - std::min(lead, range.begin), range.begin + Pool::sizeOf(block) - lead};
  }
};

class Copies {
public:
  /// Returns the owner's copy that holds all of `range` and keeps that alignment, if any.
  [[nodiscard]] const Copy *find(Owner owner, Range range, std::size_t alignment = 1) const;
  /// Returns the copies that overlap `range`: those of one owner, or else all.
  [[nodiscard]] std::vector<const Copy *> in(Range range, Owner owner = nullptr) const;
  /// Returns the hull of `range` and those copies.
  [[nodiscard]] Range widened(Range range, Owner owner = nullptr) const;
  [[nodiscard]] std::size_t count(Owner owner) const;
  /// Returns true only if there is none.
  [[nodiscard]] bool isEmpty() const { return byOwner.empty(); }
  /// `visit` must keep the table's lock, and neither add nor remove a copy.
  template <class Visit> void forEach(Range range, Visit visit, Owner owner = nullptr) const {
    if (!owner)
      for (const auto &[each, copies] : byOwner)
        forEachOverlapping(copies, range, visit);
    else if (const auto copies = byOwner.find(owner); copies != byOwner.end())
      forEachOverlapping(copies->second, range, visit);
  }

  Copy &insert(Copy copy);
  /// The copy keeps its own address.
  void change(Copy &copy, Range range, Owner owner);
  void erase(const Copy &copy) { byOwner[copy.owner].erase(std::uintptr_t{copy.range.end}); }
  void eraseAll(Owner owner) { byOwner.erase(owner); }

private:
  /// The inner key is the end of the range.
  std::map<Owner, std::map<std::uintptr_t, Copy>> byOwner;
};

} // namespace gpuc::runtime
