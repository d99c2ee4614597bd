#include "runtime/memory/claims.h"

namespace gpuc::runtime {

Claim *Claims::add(const Claim &claim) {
  auto added = std::make_unique<Claim>(claim);
  if (claim.isAccessor())
    accessors.push_back(added.get());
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

std::unique_ptr<const Claim> Claims::remove(const Claim *claim) {
  std::erase(accessors, claim);
  if (claim->staysOnDevice()) {
    const auto found = clusters.upper_bound(claim->range.begin);
    std::vector<const Claim *> &others = found->second.claims;
    std::erase(others, claim);
    if (std::ranges::none_of(
            others, [&](const Claim *each) { return each->range.contains(claim->range); })) {
      const auto cluster = clusters.extract(found);
      for (const Claim *other : cluster.mapped().claims)
        addToCluster(*other);
    }
  }
  return std::unique_ptr<const Claim>(claim);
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

/// The end of a `resident` promises its own thread the data, whatever other threads keep.
bool Claims::isNested(const Claim &claim) const {
  const Cluster *cluster = claim.range.empty() ? nullptr : clusterOf(claim.range);
  return cluster && std::ranges::any_of(cluster->claims, [&](const Claim *outer) {
           return outer != &claim && !outer->isAccessor() && !outer->readOnly &&
                  outer->range.contains(claim.range) &&
                  (outer->thread == claim.thread || outer->kind == Claim::Kind::Buffer ||
                   claim.isAccessor());
         });
}

bool Claims::hasAccessor(Claim::Kind kind, Range range, bool writes) const {
  return std::ranges::any_of(accessors, [&](const Claim *accessor) {
    return accessor->kind == kind && accessor->range.overlaps(range) &&
           (writes || !accessor->readOnly);
  });
}

bool Claims::isConstant(Range range) const {
  for (auto each = clusters.upper_bound(range.begin);
       each != clusters.end() && each->second.range.overlaps(range); ++each)
    for (const Claim *claim : each->second.claims)
      if (claim->readOnly && !claim->isAccessor() && claim->range.overlaps(range))
        return true;
  return false;
}

const char *Claims::objection(Range range, bool writes) const {
  if (hasAccessor(Claim::Kind::HostAccessor, range, writes))
    return "is lent to the host through an accessor that still lives; end the accessor's scope "
           "before the launch";
  if (hasAccessor(Claim::Kind::NativeAccessor, range, writes))
    return "is lent to native code through an accessor that still lives; end the accessor's scope "
           "before the launch";
  if (writes && isConstant(range))
    return "is written by the kernel, but was made resident as const; give gpuc::resident the "
           "container without const";
  return nullptr;
}

} // namespace gpuc::runtime
