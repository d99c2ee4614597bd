#include "driver/remarks.h"

#include "abi/names.h"

#include <llvm/ADT/StringExtras.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using abi::Direction;
using Role = abi::Access::Role;

std::string checksOf(const abi::Descriptor &descriptor, std::uint32_t object, bool isScratch) {
  std::vector<std::string> lines;
  bool isAtLaunch = false;
  bool isVouched = false;
  for (const abi::Access &access : descriptor.footprint.accesses) {
    if (access.object != object || access.role == Role::Subscript ||
        (access.role == Role::Scratch) != isScratch)
      continue;
    const std::string &line = descriptor.footprint.texts[access.location];
    const bool isInKernel = access.check == abi::Access::Check::InKernel && !access.isVerified;
    if (isInKernel && !is_contained(lines, line))
      lines.push_back(line);
    isAtLaunch |= !isInKernel;
    isVouched |= access.role == Role::Vouched && access.writes;
  }
  std::string text = isAtLaunch ? "; bounds checked once a launch" : "";
  if (!lines.empty())
    text += (descriptor.checksBounds ? "; bounds checked in the kernel at "
                                     : "; bounds not checked at ") +
            join(lines, ", ");
  if (!isScratch && descriptor.objects[object].inspected == abi::Inspected::Always)
    text += "; races verified where a launch cannot prove their absence";
  return text + (isVouched ? "; races not checked" : "");
}

std::string registersOf(const DeviceResult::Image &image, std::size_t kernel) {
  std::vector<std::string> variants;
  for (const auto &[variant, name] : enumerate(abi::variantNames))
    if (const auto found =
            image.registers.find(entryName(kernel, static_cast<abi::Variant>(variant)));
        found != image.registers.end())
      variants.push_back(std::to_string(found->second) + " registers in the " + name + " variant");
  return join(variants, ", ");
}

std::string tileOf(const abi::Descriptor &descriptor) {
  if (descriptor.tile.empty())
    return "";
  std::vector<std::string> sides(descriptor.rank);
  for (const abi::TileAxis &axis : descriptor.tile)
    sides[axis.dimension] = std::to_string(axis.items);
  const std::uint32_t alongX = descriptor.tile.front().dimension;
  return "; tiles of " + join(sides, " x ") + " items" +
         (alongX + 1 == descriptor.rank ? ""
                                        : ", with index " + std::to_string(alongX) + " along x");
}

/// Lists what makes a launch run the general variant.
std::string whenGeneral(const abi::Descriptor &descriptor) {
  if (!descriptor.hasFastVariant)
    return "always, since the kernel is too long to compile twice";
  std::vector<std::string> open;
  std::vector<std::string> written;
  std::size_t buffers = 0;
  for (const abi::Access &access : descriptor.footprint.accesses)
    if (const std::string &line = descriptor.footprint.texts[access.location];
        (access.check == abi::Access::Check::Fallback || access.isVerified) &&
        descriptor.checksBounds && !is_contained(open, line))
      open.push_back(line);
  for (const abi::Object &object : descriptor.objects) {
    buffers += object.pieces.empty() ? 0 : 1;
    if (any_of(object.pieces, [](const abi::Piece &piece) { return isWritten(piece.direction); }))
      written.push_back("'" + object.name + "'");
  }
  std::string text;
  if (!open.empty())
    text += "if the launch cannot prove or verify the bounds at " + join(open, ", ") + "; ";
  if (!written.empty() && buffers > 1)
    text += "if " + join(written, " or ") + " overlaps another capture; ";
  return text + "on a GPU, if data is not aligned to 16 bytes or an index needs more than 32 bits";
}

} // namespace

StringRef launchOf(const abi::Descriptor &descriptor) {
  return descriptor.valueBytes != 0            ? "reduce"
         : descriptor.footprint.teamItems != 0 ? "parallel_teams"
                                               : "parallel_for";
}

StringRef directionOf(const abi::Descriptor &descriptor, std::uint32_t number) {
  const abi::Object &object = descriptor.objects[number];
  const auto has = [&](Direction direction) {
    return any_of(object.pieces,
                  [&](const abi::Piece &piece) { return piece.direction == direction; });
  };
  const bool mayBeCovered = any_of(descriptor.footprint.covers,
                                   [&](const abi::Run &run) { return run.object == number; });
  if (has(Direction::InOut) || (has(Direction::Out) && (has(Direction::In) || !mayBeCovered)))
    return "in and out";
  if (has(Direction::Out))
    return "out, and in unless the launch overwrites all of it";
  return has(Direction::In) ? "in" : "unused";
}

std::string detailsOf(std::size_t number, ArrayRef<DeviceResult> devices) {
  const abi::Descriptor &descriptor = devices.front().descriptors[number];
  std::string text;
  for (const auto &[k, object] : enumerate(descriptor.objects)) {
    const bool isRead = any_of(descriptor.slots, [&, source = k](const abi::Slot &slot) {
      return slot.kind == abi::Slot::Kind::Value && slot.source == source;
    });
    if (!object.isValue || isRead || !object.pieces.empty())
      text += "\n  " + object.name + ": " +
              (object.isValue ? "by value" : directionOf(descriptor, k).str()) +
              checksOf(descriptor, k, false);
  }
  for (const auto &[k, scratch] : enumerate(descriptor.footprint.scratch))
    text += "\n  " + descriptor.footprint.texts[scratch.name] + ": scratch" +
            checksOf(descriptor, k, true);
  for (const DeviceResult &device : devices) {
    for (const DeviceResult::Image &image : device.images) {
      if (image.registers.empty())
        continue;
      text += "\n  " + image.arch + ": " + registersOf(image, number);
      if (const std::uint32_t items = device.descriptors[number].itemsPerThread; items > 1)
        text += "; " + std::to_string(items) + " items a thread";
      text += tileOf(device.descriptors[number]);
    }
  }
  // Only a GPU's kernel has its gathers verified.
  text += "\n  runs the general variant " + whenGeneral(devices.back().descriptors[number]);
  return text + (descriptor.joins == abi::Joins::Never
                     ? "\n  runs alone: " + descriptor.whyAlone
                     : "\n  can be fused with the launches around it");
}

std::vector<abi::Diagnostic> makeRemarks(const abi::Signatures &signatures,
                                         ArrayRef<DeviceResult> devices) {
  std::vector<abi::Diagnostic> remarks;
  for (const auto &[number, kernel, descriptor] :
       enumerate(signatures.kernels, devices.front().descriptors)) {
    // A sort alone has a dozen, whose captures mean nothing to its caller.
    if (descriptor.isOffered || devices.front().refusals.contains(number) ||
        StringRef(kernel.location.file).contains(std::string(abi::names::algorithmsFolder) + "/"))
      continue;
    const std::string text =
        abi::qualified("kernel of " + launchOf(descriptor).str(), descriptor.qualifier) +
        detailsOf(number, devices);
    remarks.push_back({kernel.location, text, {}});
  }
  return remarks;
}

} // namespace gpuc::driver
