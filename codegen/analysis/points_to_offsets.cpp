// Arithmetic on the pointees of pointers. Offsets matter only within host objects, the elements of
// tables, and locals.
#include "codegen/analysis/points_to.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr Span anywhere{-(std::int64_t{1} << 48), std::int64_t{1} << 48};

Pointee strayedFrom(AreaId area, Span array) { return {area, array.begin, 0, {}, true}; }

} // namespace

Span Pointee::touched(std::int64_t bytes) const {
  return stride == 0 && bytes != 0 ? Span{offset, offset + bytes} : reach;
}

Layout PointsTo::layoutOf(AreaId object) const { return {kernel.signatures, areas[object].type}; }

std::int64_t PointsTo::bytesOf(AreaId area) const {
  return static_cast<std::int64_t>(kernel.signatures.types[areas[area].type].bytes);
}

Pointee PointsTo::startOf(AreaId area) const {
  const Area::Kind kind = areas[area].kind;
  return {area, 0, 0,
          kind == Area::Kind::Object || areas[area].isTable ? layoutOf(area).flatAround(0)
          : kind == Area::Kind::Local                       ? anywhere
                                                            : Span{}};
}

/// `pointee` plus any multiple of `stride`.
Pointee PointsTo::blurred(Pointee pointee, std::int64_t stride) const {
  const Area::Kind kind = areas[pointee.area].kind;
  if (stride == 0 ||
      (kind != Area::Kind::Object && kind != Area::Kind::Local && !areas[pointee.area].isTable))
    return pointee;
  if (pointee.reach.empty() || pointee.isPastEnd)
    return startOf(unknown);
  pointee.isOverrun = false;
  pointee.stride = std::gcd(pointee.stride, stride);
  pointee.offset = (pointee.offset % pointee.stride + pointee.stride) % pointee.stride;
  return pointee;
}

void PointsTo::selectField(Pointee pointee, std::int64_t distance, Pointees &results) const {
  if (pointee.isPastEnd)
    return results.push_back(pointee.reach.empty() ? pointee
                                                   : strayedFrom(pointee.area, pointee.reach));
  if (pointee.isOverrun && distance >= 0)
    return results.push_back(pointee);
  pointee.isOverrun = false;
  pointee.offset += distance;
  if (pointee.stride == 0 && areas[pointee.area].kind == Area::Kind::Object) {
    // An offset outside the object is an error if it is used, and must not grow without end.
    const std::int64_t size = bytesOf(pointee.area);
    pointee.offset = std::clamp<std::int64_t>(pointee.offset, -size - 1, size);
    pointee.reach = layoutOf(pointee.area).flatAround(pointee.offset);
  }
  results.push_back(blurred(pointee, pointee.stride));
}

/// Steps through `char`s, conversions to a base, and the optimiser's own offsets all look like
/// this.
void PointsTo::addBytes(Pointee pointee, std::int64_t distance, Pointees &results) const {
  const Span before = pointee.reach;
  const std::int64_t offset = pointee.offset + distance;
  // A loop over characters stays within its array, although the analysis cannot see where it ends.
  if (std::abs(distance) == 1 && !before.empty() && !pointee.isPastEnd &&
      (offset < before.begin || offset > before.end))
    return results.push_back(blurred(pointee, 1));
  selectField(pointee, distance, results);
  if (pointee.isPastEnd || results.back().isOverrun || pointee.stride != 0 || before.empty())
    return;
  Span &reach = results.back().reach;
  if (before.contains(offset))
    reach = before;
  else if (offset == before.end)
    reach = {before.begin, std::max(before.end, reach.end)};
}

/// Moves by `index` elements of `size` bytes. `arrayBytes` is the size of the array, if the
/// instruction names its type.
void PointsTo::step(Pointee pointee, std::int64_t size, std::optional<std::int64_t> index,
                    std::int64_t arrayBytes, Pointees &results) const {
  if ((pointee.isPastEnd && pointee.reach.empty()) || (pointee.isOverrun && index > 0))
    return results.push_back(pointee);
  pointee.isOverrun = false;
  const bool isHost = areas[pointee.area].kind == Area::Kind::Object;
  const bool isExact = pointee.stride == 0;
  const Span array = !isHost || !isExact ? Span{}
                     : pointee.isPastEnd ? pointee.reach
                                         : layoutOf(pointee.area).arrayOfStep(pointee.offset, size);
  if (!array.empty()) {
    const auto reachElement = [&](std::int64_t offset) {
      if (array.contains(offset))
        results.push_back({pointee.area, offset, 0, layoutOf(pointee.area).flatAround(offset)});
      else if (offset == array.end)
        results.push_back({pointee.area, offset, 0, array, true});
      else
        results.push_back(strayedFrom(pointee.area, array));
    };
    if (index)
      reachElement(pointee.offset + *index * size);
    else
      for (std::int64_t offset = array.begin + (pointee.offset - array.begin) % size;
           offset <= array.end; offset += size)
        reachElement(offset);
    return;
  }

  if (index && ((size == 1 && arrayBytes == 0) || pointee.reach.empty()))
    return addBytes(pointee, *index * size, results);
  if (isExact && arrayBytes != 0) {
    const Span named{pointee.offset, pointee.offset + arrayBytes};
    const Span around = isHost ? layoutOf(pointee.area).flatArrayAround(pointee.offset) : named;
    if (around.contains(named.begin) && named.end <= around.end)
      pointee.reach = around;
  }
  pointee.offset += index.value_or(0) * size;
  const bool staysExact =
      index && pointee.reach.begin <= pointee.offset && pointee.offset <= pointee.reach.end;
  pointee.isOverrun = isHost && isExact && staysExact && pointee.offset == pointee.reach.end;
  results.push_back(blurred(pointee, staysExact          ? pointee.stride
                                     : index && !isExact ? pointee.stride
                                                         : size));
}

/// Whole elements change nothing. Any other step must stay within the element.
void PointsTo::stepInTable(Pointee pointee, std::int64_t size, std::optional<std::int64_t> index,
                           bool isField, Pointees &results) const {
  const std::int64_t element = bytesOf(pointee.area);
  const std::int64_t distance = index.value_or(1) * size;
  if (distance == 0 || (!isField && distance % element == 0))
    return results.push_back(pointee);
  const std::int64_t offset = pointee.offset + distance;
  const bool staysInReach = !isField && !pointee.reach.empty() && size != 1;
  if (!index || pointee.stride != 0 || (staysInReach && !pointee.reach.contains(offset)))
    results.push_back(blurred(pointee, 1));
  else if (offset < 0 || offset >= element)
    results.push_back(size == 1 && !isField ? blurred(pointee, 1) : startOf(unknown));
  else
    results.push_back({pointee.area, offset, 0, layoutOf(pointee.area).flatAround(offset)});
}

Pointees PointsTo::afterIndexing(const GetElementPtrInst &gep) {
  const DataLayout &layout = gep.getDataLayout();
  Pointees pointees = of(gep.getPointerOperand());
  Type *enclosing = nullptr;
  for (auto level = gep_type_begin(gep); level != gep_type_end(gep); ++level) {
    const auto *constant = dyn_cast<ConstantInt>(level.getOperand());
    const std::optional<std::int64_t> index = constant && constant->getValue().isSignedIntN(40)
                                                  ? std::optional(constant->getSExtValue())
                                                  : std::nullopt;
    Pointees results;
    for (const Pointee &pointee : pointees) {
      const Area::Kind kind = areas[pointee.area].kind;
      StructType *record = level.getStructTypeOrNull();
      const std::int64_t size =
          record ? layout.getStructLayout(record)->getElementOffset(*index)
                 : std::max<std::int64_t>(1, level.getSequentialElementStride(layout));
      if (kind == Area::Kind::Object && !record && !enclosing && index != 0 &&
          size % std::max<std::int64_t>(1, bytesOf(pointee.area)) == 0)
        noteIndexed(pointee);
      if (areas[pointee.area].isTable)
        stepInTable(pointee, size, record ? 1 : index, record != nullptr, results);
      else if ((kind != Area::Kind::Object && kind != Area::Kind::Local) || (index == 0 && !record))
        results.push_back(pointee);
      else if (record)
        selectField(pointee, size, results);
      else
        step(pointee, size, index,
             enclosing ? layout.getTypeAllocSize(enclosing).getFixedValue() : 0, results);
    }
    pointees = std::move(results);
    enclosing = level.getIndexedType();
  }
  return pointees;
}

} // namespace gpuc::codegen
