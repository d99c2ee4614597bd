#include "runtime/memory/claims.h"

namespace gpuc::runtime {

bool Claims::Region::failsLate() const { return std::ranges::all_of(claims, &Lease::failsLate); }

Lease *Claims::add(const Lease &lease) {
  auto added = std::make_unique<Lease>(lease);
  if (lease.isLoan())
    loans.push_back(added.get());
  if (lease.isClaim() && !lease.range.empty())
    addToRegion(*added);
  return added.release();
}

void Claims::addToRegion(const Lease &claim) {
  if (const auto around = regions.upper_bound(claim.range.begin);
      around != regions.end() && around->second.range.contains(claim.range))
    return around->second.claims.push_back(&claim);
  Region merged{claim.range, {&claim}};
  for (auto each = regions.upper_bound(claim.range.begin);
       each != regions.end() && each->second.range.overlaps(claim.range);
       each = regions.erase(each)) {
    Region &region = each->second;
    merged.range = merged.range.hull(region.range);
    region.claims.insert(region.claims.end(), merged.claims.begin(), merged.claims.end());
    merged.claims = std::move(region.claims);
  }
  regions.emplace(merged.range.end, std::move(merged));
}

std::unique_ptr<Lease> Claims::remove(Lease *lease) {
  std::erase(loans, lease);
  if (lease->isClaim() && !lease->range.empty()) {
    const auto found = regions.upper_bound(lease->range.begin);
    std::vector<const Lease *> &others = found->second.claims;
    std::erase(others, lease);
    if (std::ranges::none_of(
            others, [&](const Lease *each) { return each->range.contains(lease->range); })) {
      const auto region = regions.extract(found);
      for (const Lease *claim : region.mapped().claims)
        addToRegion(*claim);
    }
  }
  return std::unique_ptr<Lease>(lease);
}

const Claims::Region *Claims::regionOf(Range range) const {
  const auto found = regions.upper_bound(range.begin);
  return found != regions.end() && found->second.range.contains(range) ? &found->second : nullptr;
}

std::vector<const Claims::Region *> Claims::regionsIn(Range range) const {
  std::vector<const Region *> found;
  forEachOverlapping(regions, range, [&](const Region &region) { found.push_back(&region); });
  return found;
}

Range Claims::widened(Range range) const {
  Range all = range;
  forEachOverlapping(regions, range, [&](const Region &region) { all = all.hull(region.range); });
  return all;
}

/// The end of a `resident` promises its own thread the data, whatever other threads keep.
bool Claims::isNested(const Lease &claim) const {
  const Region *region = claim.range.empty() ? nullptr : regionOf(claim.range);
  return region && std::ranges::any_of(region->claims, [&](const Lease *outer) {
           return outer != &claim && !outer->isLoan() && !outer->readOnly &&
                  outer->range.contains(claim.range) &&
                  (outer->thread == claim.thread || outer->kind == Lease::Kind::Buffer ||
                   claim.isLoan());
         });
}

bool Claims::isLent(Lease::Kind kind, Range range, bool writes) const {
  return std::ranges::any_of(loans, [&](const Lease *loan) {
    return loan->kind == kind && loan->range.overlaps(range) && (writes || !loan->readOnly);
  });
}

bool Claims::isConstant(Range range) const {
  for (auto each = regions.upper_bound(range.begin);
       each != regions.end() && each->second.range.overlaps(range); ++each)
    for (const Lease *claim : each->second.claims)
      if (claim->readOnly && !claim->isLoan() && claim->range.overlaps(range))
        return true;
  return false;
}

const char *Claims::objection(Range range, bool writes) const {
  if (isLent(Lease::Kind::HostLoan, range, writes))
    return "is lent to the host through an accessor that still lives; end the accessor's scope "
           "before the launch";
  if (isLent(Lease::Kind::NativeLoan, range, writes))
    return "is lent to native code through an accessor that still lives; end the accessor's scope "
           "before the launch";
  if (writes && isConstant(range))
    return "is written by the kernel, but was made resident as const; give gpuc::resident the "
           "container without const";
  return nullptr;
}

} // namespace gpuc::runtime
