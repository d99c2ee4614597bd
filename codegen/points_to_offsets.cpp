// Arithmetic on the targets of pointers. Offsets matter only within host objects and locals.
#include "codegen/points_to.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr Span anywhere{-(std::int64_t{1} << 48), std::int64_t{1} << 48};

Target strayedFrom(RegionId region, Span array) { return {region, array.begin, 0, {}, true}; }

} // namespace

Span Target::touched(std::int64_t bytes) const {
  return stride == 0 && bytes != 0 ? Span{offset, offset + bytes} : reach;
}

Layout PointsTo::layoutOf(RegionId object) const {
  return {kernel.signatures, regions[object].type};
}

Target PointsTo::startOf(RegionId region) const {
  const Region::Kind kind = regions[region].kind;
  return {region, 0, 0,
          kind == Region::Kind::Object  ? layoutOf(region).flatAround(0)
          : kind == Region::Kind::Local ? anywhere
                                        : Span{}};
}

/// `target` plus any multiple of `stride`.
Target PointsTo::blurred(Target target, std::int64_t stride) const {
  const Region::Kind kind = regions[target.region].kind;
  if (stride == 0 || (kind != Region::Kind::Object && kind != Region::Kind::Local))
    return target;
  if (target.reach.empty() || target.isPastEnd)
    return startOf(unknown);
  target.isOverrun = false;
  target.stride = std::gcd(target.stride, stride);
  target.offset = (target.offset % target.stride + target.stride) % target.stride;
  return target;
}

void PointsTo::selectField(Target target, std::int64_t distance, Targets &results) const {
  if (target.isPastEnd)
    return results.push_back(target.reach.empty() ? target
                                                  : strayedFrom(target.region, target.reach));
  if (target.isOverrun && distance >= 0)
    return results.push_back(target);
  target.isOverrun = false;
  target.offset += distance;
  if (target.stride == 0 && regions[target.region].kind == Region::Kind::Object) {
    // An offset outside the object is an error if it is used, and must not grow without end.
    const auto size =
        static_cast<std::int64_t>(kernel.signatures.types[regions[target.region].type].bytes);
    target.offset = std::clamp<std::int64_t>(target.offset, -size - 1, size);
    target.reach = layoutOf(target.region).flatAround(target.offset);
  }
  results.push_back(blurred(target, target.stride));
}

/// Steps through `char`s, conversions to a base, and the optimiser's own offsets all look like
/// this.
void PointsTo::addBytes(Target target, std::int64_t distance, Targets &results) const {
  const Span before = target.reach;
  const std::int64_t offset = target.offset + distance;
  // A loop over characters stays within its array, although the analysis cannot see where it ends.
  if (std::abs(distance) == 1 && !before.empty() && !target.isPastEnd &&
      (offset < before.begin || offset > before.end))
    return results.push_back(blurred(target, 1));
  selectField(target, distance, results);
  if (target.isPastEnd || results.back().isOverrun || target.stride != 0 || before.empty())
    return;
  Span &reach = results.back().reach;
  if (before.contains(offset))
    reach = before;
  else if (offset == before.end)
    reach = {before.begin, std::max(before.end, reach.end)};
}

/// Moves by `index` elements of `size` bytes. `arrayBytes` is the size of the array, if the
/// instruction names its type.
void PointsTo::step(Target target, std::int64_t size, std::optional<std::int64_t> index,
                    std::int64_t arrayBytes, Targets &results) const {
  if ((target.isPastEnd && target.reach.empty()) || (target.isOverrun && index > 0))
    return results.push_back(target);
  target.isOverrun = false;
  const bool isHost = regions[target.region].kind == Region::Kind::Object;
  const bool isExact = target.stride == 0;
  const Span array = !isHost || !isExact ? Span{}
                     : target.isPastEnd  ? target.reach
                                         : layoutOf(target.region).arrayOfStep(target.offset, size);
  if (!array.empty()) {
    const auto reachElement = [&](std::int64_t offset) {
      if (array.contains(offset))
        results.push_back({target.region, offset, 0, layoutOf(target.region).flatAround(offset)});
      else if (offset == array.end)
        results.push_back({target.region, offset, 0, array, true});
      else
        results.push_back(strayedFrom(target.region, array));
    };
    if (index)
      reachElement(target.offset + *index * size);
    else
      for (std::int64_t offset = array.begin + (target.offset - array.begin) % size;
           offset <= array.end; offset += size)
        reachElement(offset);
    return;
  }

  if (index && ((size == 1 && arrayBytes == 0) || target.reach.empty()))
    return addBytes(target, *index * size, results);
  if (isExact && arrayBytes != 0) {
    const Span named{target.offset, target.offset + arrayBytes};
    const Span around = isHost ? layoutOf(target.region).flatArrayAround(target.offset) : named;
    if (around.contains(named.begin) && named.end <= around.end)
      target.reach = around;
  }
  target.offset += index.value_or(0) * size;
  const bool staysExact =
      index && target.reach.begin <= target.offset && target.offset <= target.reach.end;
  target.isOverrun = isHost && isExact && staysExact && target.offset == target.reach.end;
  results.push_back(blurred(target, staysExact          ? target.stride
                                    : index && !isExact ? target.stride
                                                        : size));
}

Targets PointsTo::afterIndexing(const GetElementPtrInst &gep) const {
  const DataLayout &layout = gep.getDataLayout();
  Targets targets = of(gep.getPointerOperand());
  Type *enclosing = nullptr;
  for (auto level = gep_type_begin(gep); level != gep_type_end(gep); ++level) {
    const auto *constant = dyn_cast<ConstantInt>(level.getOperand());
    const std::optional<std::int64_t> index = constant && constant->getValue().isSignedIntN(40)
                                                  ? std::optional(constant->getSExtValue())
                                                  : std::nullopt;
    Targets results;
    for (const Target &target : targets) {
      const Region::Kind kind = regions[target.region].kind;
      if ((kind != Region::Kind::Object && kind != Region::Kind::Local) ||
          (index == 0 && level.isSequential()))
        results.push_back(target);
      else if (StructType *record = level.getStructTypeOrNull())
        selectField(target, layout.getStructLayout(record)->getElementOffset(*index), results);
      else
        step(target, std::max<std::int64_t>(1, level.getSequentialElementStride(layout)), index,
             enclosing ? layout.getTypeAllocSize(enclosing).getFixedValue() : 0, results);
    }
    targets = std::move(results);
    enclosing = level.getIndexedType();
  }
  return targets;
}

} // namespace gpuc::codegen
