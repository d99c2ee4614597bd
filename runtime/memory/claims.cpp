#include "runtime/memory/claims.h"

#include "runtime/support/pages.h"

namespace gpuc::runtime {

Claim *Claims::add(const Claim &claim) {
  auto added = std::make_unique<Claim>(claim);
  if (claim.isAccessor())
    accessors.push_back(added.get());
  if (claim.kind == Claim::Kind::Adopted)
    adopted.push_back(added.get());
  if (claim.staysOnDevice())
    addToCluster(*added);
  return added.release();
}

void Claims::addToCluster(const Claim &claim) {
  if (const auto around = clusters.upper_bound(claim.range.begin);
      around != clusters.end() && around->second.range.contains(claim.range))
    return around->second.claims.push_back(&claim);
  Cluster merged{claim.range, {&claim}};
  for (auto each = clusters.upper_bound(claim.range.begin);
       each != clusters.end() && each->second.range.overlaps(claim.range);
       each = clusters.erase(each)) {
    Cluster &cluster = each->second;
    merged.range = merged.range.hull(cluster.range);
    cluster.claims.insert(cluster.claims.end(), merged.claims.begin(), merged.claims.end());
    merged.claims = std::move(cluster.claims);
  }
  clusters.emplace(merged.range.end, std::move(merged));
}

void Claims::removeFromCluster(const Claim &claim) {
  const auto found = clusters.upper_bound(claim.range.begin);
  std::vector<const Claim *> &others = found->second.claims;
  std::erase(others, &claim);
  if (std::ranges::any_of(others,
                          [&](const Claim *each) { return each->range.contains(claim.range); }))
    return;
  const auto cluster = clusters.extract(found);
  for (const Claim *other : cluster.mapped().claims)
    addToCluster(*other);
}

std::unique_ptr<const Claim> Claims::remove(const Claim *claim) {
  std::erase(accessors, claim);
  std::erase(adopted, claim);
  if (claim->staysOnDevice())
    removeFromCluster(*claim);
  return std::unique_ptr<const Claim>(claim);
}

void Claims::abandon(Range released) {
  std::vector<const Claim *> all;
  for (const Cluster *cluster : clustersIn(released))
    all.insert(all.end(), cluster->claims.begin(), cluster->claims.end());
  for (const Claim *claim : all) {
    if (claim->kind != Claim::Kind::Resident || !released.contains(claim->range))
      continue;
    removeFromCluster(*claim);
    const_cast<Claim *>(claim)->range = {};
  }
}

const Claims::Cluster *Claims::clusterOf(Range range) const {
  const auto found = clusters.upper_bound(range.begin);
  return found != clusters.end() && found->second.range.contains(range) ? &found->second : nullptr;
}

std::vector<const Claims::Cluster *> Claims::clustersIn(Range range) const {
  std::vector<const Cluster *> found;
  forEachOverlapping(clusters, range, [&](const Cluster &cluster) { found.push_back(&cluster); });
  return found;
}

Range Claims::widened(Range range) const {
  Range all = range;
  forEachOverlapping(clusters, range,
                     [&](const Cluster &cluster) { all = all.hull(cluster.range); });
  return all;
}

bool Claims::isNested(const Claim &claim) const {
  const Cluster *cluster = claim.range.empty() ? nullptr : clusterOf(claim.range);
  return cluster && std::ranges::any_of(cluster->claims, [&](const Claim *outer) {
           return outer != &claim && !outer->isAccessor() && outer->range.contains(claim.range) &&
                  (outer->thread == claim.thread || outer->isBuffer() || claim.isAccessor());
         });
}

bool Claims::hasAccessor(Claim::Kind kind, Range range, bool writes) const {
  return std::ranges::any_of(accessors, [&](const Claim *accessor) {
    return accessor->kind == kind && accessor->range.overlaps(range) &&
           (writes || !accessor->readOnly);
  });
}

bool Claims::isPaged(Range range) const {
  const Cluster *cluster = clusterOf(range);
  return cluster && std::ranges::any_of(cluster->claims, [&](const Claim *claim) {
           return claim->kind == Claim::Kind::PagedBuffer && claim->range.contains(range);
         });
}

const Claim *Claims::adoptedIn(Range range) const {
  const auto found = std::ranges::find_if(
      adopted, [&](const Claim *claim) { return claim->range.overlaps(range); });
  return found == adopted.end() ? nullptr : *found;
}

RangeSet Claims::heldPages(Range range) const {
  RangeSet held;
  for (const Claim *accessor : accessors)
    if (accessor->staysOnHost())
      held.add(pagesAround(accessor->range).within(pagesAround(range)));
  return held;
}

const char *Claims::objection(Range range, bool writes) const {
  if (hasAccessor(Claim::Kind::HostAccessor, range, writes))
    return "is lent to the host through an accessor that still lives; end the accessor's scope "
           "before the launch";
  if (hasAccessor(Claim::Kind::NativeAccessor, range, writes))
    return "is lent to native code through an accessor that still lives; end the accessor's scope "
           "before the launch";
  return nullptr;
}

} // namespace gpuc::runtime
