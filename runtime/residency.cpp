#include "runtime/residency.h"

namespace gpuc::runtime {
namespace {

Residency::Lease take(std::list<Residency::Lease> &leases, const Residency::Lease *lease) {
  const Residency::Lease taken = *lease;
  leases.remove_if([&](const Residency::Lease &each) { return &each == lease; });
  return taken;
}

} // namespace

template <class Visit> void Residency::forEachCopy(Range range, Visit visit) {
  for (auto copy = copies.upper_bound(range.begin);
       copy != copies.end() && copy->second.range.overlaps(range); ++copy)
    visit(copy->second);
}

Residency::Lease *Residency::keep(Range range, bool readOnly) {
  ++changes;
  Lease *claim = &claims.emplace_back(Lease{range, readOnly});
  try {
    if (!range.empty() && !find(range))
      rebuild(range);
  } catch (...) {
    claims.pop_back();
    throw;
  }
  readOnlyClaims += readOnly ? 1 : 0;
  return claim;
}

void Residency::release(Lease *claim) {
  ++changes;
  const auto [range, readOnly] = take(claims, claim);
  readOnlyClaims -= readOnly ? 1 : 0;
  const Copy *copy = range.empty() ? nullptr : find(range);
  if (copy && claimedWithin(copy->range) != std::vector<Range>{copy->range})
    rebuild(copy->range);
  else
    updateHost(range);
}

/// The claimed parts of `range`. Claims that only touch stay apart.
std::vector<Range> Residency::claimedWithin(Range range) const {
  std::vector<Range> parts;
  for (const Lease &claim : claims)
    if (claim.range.overlaps(range))
      parts.push_back(claim.range);
  std::ranges::sort(parts, {}, &Range::begin);
  std::vector<Range> merged;
  for (const Range part : parts) {
    if (!merged.empty() && merged.back().overlaps(part))
      merged.back() = merged.back().hull(part);
    else
      merged.push_back(part);
  }
  return merged;
}

/// Replaces the copies that overlap `range` with ones that fit the claims.
void Residency::rebuild(Range range) {
  if (device.worksInPlace() || isRetired)
    return;
  forEachCopy(range, [&](const Copy &copy) { range = range.hull(copy.range); });
  const auto drop = [&] {
    copies.erase(copies.upper_bound(range.begin), copies.upper_bound(range.end));
  };
  try {
    updateHost(range);
  } catch (...) {
    // The host may free the range after this, and a copy must never outlive its data.
    drop();
    throw;
  }
  drop();
  for (const Range part : claimedWithin(range)) {
    Copy copy{part, pool.allocate(part.size(), "resident data"), nullptr, {}, {}};
    copy.device = copy.block.get();
    copy.staleOnDevice.add(part);
    copies.emplace(part.end, std::move(copy));
  }
}

Residency::Lease *Residency::open(Range range, detail::host_access access) {
  ++changes;
  if (access != detail::host_access::overwrite)
    updateHost(range);
  if (access != detail::host_access::read)
    noteHostWrite(range);
  return &loans.emplace_back(Lease{range, access == detail::host_access::read});
}

void Residency::close(Lease *loan) {
  ++changes;
  take(loans, loan);
}

const char *Residency::objection(Range range, bool writes) const {
  for (const Lease &loan : loans)
    if (loan.range.overlaps(range) && (writes || !loan.readOnly))
      return "is lent to the host through an accessor that still lives; end the accessor's scope "
             "before the launch";
  if (writes && readOnlyClaims != 0)
    for (const Lease &claim : claims)
      if (claim.readOnly && claim.range.overlaps(range))
        return "is written by the kernel, but was made resident as const; give gpuc::resident the "
               "container without const";
  return nullptr;
}

bool Residency::repeatsStaleData(Range range) {
  return std::ranges::any_of(claims, [&](const Lease &claim) {
    const Copy *copy =
        claim.range.size() == range.size() && claim.range != range ? find(claim.range) : nullptr;
    return copy && !copy->staleOnHost.within(claim.range).empty() &&
           std::equal(range.data(), range.data() + range.size(), claim.range.data());
  });
}

Residency::Copy *Residency::find(Range range) {
  const auto copy = copies.upper_bound(range.begin);
  return copy != copies.end() && copy->second.range.contains(range) ? &copy->second : nullptr;
}

void Residency::updateDevice(Copy &copy, Range range) {
  if (copy.staleOnDevice.empty())
    return;
  for (const Range part : copy.staleOnDevice.within(range)) {
    device.upload(copy.translate(part.begin), part.data(), part.size());
    report.bytesToDevice += part.size();
    ++changes;
    copy.staleOnDevice.remove(part);
  }
}

void Residency::noteDeviceWrite(Copy &copy, Range range) {
  if (!copy.staleOnHost.add(range))
    return;
  copy.staleOnDevice.remove(range);
  ++changes;
}

void Residency::retire() {
  ++changes;
  updateHost({0, ~std::uintptr_t{0}});
  copies.clear();
  isRetired = true;
}

void Residency::updateHost(Range range) {
  forEachCopy(range, [&](Copy &copy) {
    for (const Range part : copy.staleOnHost.within(range)) {
      device.download(part.data(), copy.translate(part.begin), part.size());
      report.bytesFromDevice += part.size();
      ++changes;
      copy.staleOnHost.remove(part);
    }
  });
}

void Residency::noteHostWrite(Range range) {
  forEachCopy(range, [&](Copy &copy) {
    ++changes;
    copy.staleOnHost.remove(range);
    copy.staleOnDevice.add(range.within(copy.range));
  });
}

} // namespace gpuc::runtime
