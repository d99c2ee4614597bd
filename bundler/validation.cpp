#include "bundler/validation.h"

#include "abi/kernel_abi.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <elf.h>
#include <utility>

namespace gpuc::bundler {

using namespace abi;

namespace {

/// What is wrong with one part, as the end of a sentence; null if nothing is.
using Flaw = const char *;

constexpr std::uint32_t highestRank = 4;
constexpr std::uint64_t wordBytes = 8;
/// No type is larger, and sums of a few such sizes cannot overflow.
constexpr std::int64_t mostBytes = std::int64_t{1} << 61;
/// Hundreds of times what a GPU takes.
constexpr std::uint32_t mostParameterBytes = 1 << 24;

bool fits(std::uint64_t offset, std::uint64_t bytes, std::uint64_t room) {
  return offset <= room && bytes <= room - offset;
}

/// `flawOf` takes a part's number.
std::optional<std::string> firstFlaw(const char *noun, std::size_t count, const auto &flawOf) {
  for (std::size_t k = 0; k < count; ++k)
    if (const Flaw flaw = flawOf(k))
      return std::string(noun) + " " + std::to_string(k) + " " + flaw;
  return std::nullopt;
}

/// Each kind of part may rely on those that `run` checks before it.
class DescriptorCheck {
public:
  explicit DescriptorCheck(const Descriptor &checked)
      : descriptor(checked), objects(checked.objects), footprint(checked.footprint) {}

  std::optional<std::string> run() {
    if (const Flaw flaw = ofTheWhole())
      return flaw;
    check("object", objects, &DescriptorCheck::ofObject);
    check("parameter", descriptor.parameters, &DescriptorCheck::ofParameter);
    check("slot", descriptor.slots, &DescriptorCheck::ofSlot);
    check("input", footprint.inputs, &DescriptorCheck::ofInput);
    check("index value", descriptor.indexValues, &DescriptorCheck::ofInput);
    check("term", footprint.terms, &DescriptorCheck::ofTerm);
    check("scratch", footprint.scratch, &DescriptorCheck::ofScratch);
    check("access", footprint.accesses, &DescriptorCheck::ofAccess);
    check("requirement", footprint.requirements, &DescriptorCheck::ofRequirement);
    check("phase", footprint.phases, &DescriptorCheck::ofPhase);
    check("cover", footprint.covers, &DescriptorCheck::ofRun);
    check("dense run", footprint.denseRuns, &DescriptorCheck::ofRun);
    return std::move(found);
  }

private:
  template <class Part> void check(const char *noun, const std::vector<Part> &parts, auto flawOf) {
    if (!found)
      found = firstFlaw(noun, parts.size(), [&](std::size_t k) {
        number = k;
        return (this->*flawOf)(parts[k]);
      });
  }

  [[nodiscard]] Flaw ofTheWhole() const {
    if (descriptor.rank < 1 || descriptor.rank > highestRank)
      return "its space does not have one to four dimensions";
    if (objects.empty() || objects.front().extent.kind != Extent::Kind::Fixed)
      return "it has no closure";
    if (descriptor.parameterBytes > mostParameterBytes)
      return "its parameters are too large";
    if (descriptor.fastParameters > descriptor.parameters.size())
      return "its fast variant takes more parameters than there are";
    if (descriptor.valueBytes > mostBytes || !std::has_single_bit(descriptor.valueAlignment))
      return "its reduction's value has an impossible size or alignment";
    if (!std::has_single_bit(descriptor.itemsPerThread) || descriptor.itemsPerThread > 256)
      return "it has an impossible number of items for a thread";
    if (footprint.teamItems > mostTeamItems || descriptor.fixedScratchBytes > mostScratchBytes ||
        (footprint.teamItems != 0 && descriptor.valueBytes != 0) ||
        (descriptor.teamLanes != 0 &&
         (!std::has_single_bit(descriptor.teamLanes) || descriptor.teamLanes > mostTeamItems ||
          descriptor.teamLanes < footprint.teamItems)))
      return "it has impossible teams";
    if (descriptor.granuleBytes != 0 && !std::has_single_bit(descriptor.granuleBytes))
      return "its inspector has an impossible granule";
    if (!areBinsSound())
      return "it has impossible bins";
    if (descriptor.stageBytes > mostScratchBytes)
      return "it has impossible stages";
    if ((descriptor.matrixRows == 0) != (descriptor.matrixColumns == 0) ||
        (descriptor.matrixRows & descriptor.matrixColumns) != 0 ||
        std::cmp_greater(std::bit_width(descriptor.matrixRows | descriptor.matrixColumns),
                         descriptor.rank))
      return "its matrix does not fit its space";
    return descriptor.tile.empty() || isTileSound() ? nullptr : "its tile does not fit its space";
  }

  [[nodiscard]] bool areBinsSound() const {
    const auto hasSize = [&](std::uint32_t object) {
      return std::ranges::any_of(descriptor.slots, [&](const Slot &slot) {
        return slot.kind == Slot::Kind::Size && slot.source == object &&
               slot.destination == Slot::parameters;
      });
    };
    return std::ranges::all_of(descriptor.binned, hasSize) &&
           descriptor.leastBinBytes <= mostScratchBytes &&
           std::has_single_bit(descriptor.binnedItems) && descriptor.binnedItems <= 256;
  }

  [[nodiscard]] bool isTileSound() const {
    const auto isSound = [&](const TileAxis &axis) {
      return axis.dimension < descriptor.rank &&
             std::ranges::count(descriptor.tile, axis.dimension, &TileAxis::dimension) == 1 &&
             std::has_single_bit(axis.items) && axis.items <= 64 &&
             std::has_single_bit(axis.spacing) && axis.spacing <= 256;
    };
    return descriptor.tile.size() == descriptor.rank &&
           std::ranges::all_of(descriptor.tile, isSound);
  }

  /// Whether the bytes lie in an object whose size is known before the launch.
  [[nodiscard]] bool liesIn(std::uint32_t object, std::uint64_t offset, std::uint64_t bytes) const {
    return object < objects.size() && objects[object].extent.hasFixedSize() &&
           fits(offset, bytes, objects[object].extent.unit);
  }

  [[nodiscard]] Flaw ofObject(const Object &object) const {
    if (object.extent.unit > mostBytes || !std::has_single_bit(object.alignment))
      return "has an impossible size or alignment";
    std::uint64_t end = 0;
    for (const Piece &piece : object.pieces) {
      if (piece.bytes == Piece::all
              ? piece.offset != 0 || object.pieces.size() != 1
              : piece.offset < end || !liesIn(number, piece.offset, piece.bytes))
        return "has pieces that overlap or lie outside it";
      end = piece.offset + piece.bytes;
    }
    if (object.elementBytes > mostBytes || (object.isInspected() && descriptor.granuleBytes == 0))
      return "has impossible elements, or no inspector";
    if (number == 0)
      return object.isRow ? "is a row of nothing" : nullptr;
    if (object.parent >= number)
      return "does not follow its parent";
    const Object &parent = objects[object.parent];
    if (object.isRow != (parent.elementBytes != 0) || (parent.isRow && !object.isRow))
      return "is a row of what is no table, or the reverse";
    const auto liesInParent = [&](std::uint64_t offset, std::uint64_t bytes) {
      return object.isRow ? fits(offset, bytes, parent.elementBytes)
                          : liesIn(object.parent, offset, bytes);
    };
    const Extent &extent = object.extent;
    if (extent.kind != Extent::Kind::Callee && !liesInParent(object.pointerOffset, wordBytes))
      return "has its pointer outside its parent";
    if ((extent.kind == Extent::Kind::Callee) != (parent.extent.kind == Extent::Kind::Dispatch))
      return "is the callee of what is no call, or the reverse";
    if (!extent.hasFixedSize() && extent.kind != Extent::Kind::Allocation &&
        !liesInParent(extent.offset, extent.kind == Extent::Kind::Function ? 0 : wordBytes))
      return "has its length outside its parent";
    return nullptr;
  }

  [[nodiscard]] Flaw ofParameter(std::uint32_t position) const {
    if (position >= descriptor.parameterBytes)
      return "lies beyond the parameters";
    return number > 0 && position <= descriptor.parameters[number - 1] ? "is out of order"
                                                                       : nullptr;
  }

  [[nodiscard]] Flaw ofSlot(const Slot &slot) const {
    using Kind = Slot::Kind;
    const bool isAboutObject = slot.isAboutObject();
    if (slot.bytes == 0 || (slot.kind != Kind::Value && slot.bytes > wordBytes) ||
        (slot.kind != Kind::Value && isAboutObject && slot.bytes != wordBytes))
      return "has the wrong size";
    if (isAboutObject && slot.source >= objects.size())
      return "refers to no object";
    if (isAboutObject && slot.kind != Kind::Shadow &&
        objects[slot.source].isRow != (slot.kind == Kind::Directory))
      return "takes a row for an object, or the reverse";
    if (slot.kind == Kind::Value && !liesIn(slot.source, slot.offset, slot.bytes))
      return "reads outside its object";
    if ((slot.kind == Kind::Lower || slot.kind == Kind::Count) && slot.source >= descriptor.rank)
      return "refers to no dimension";
    if ((slot.kind == Kind::ScratchStart || slot.kind == Kind::ScratchEnd) &&
        slot.source >= footprint.scratch.size())
      return "refers to no scratch";
    if (slot.destination == Slot::parameters)
      return fits(slot.position, slot.bytes, descriptor.parameterBytes)
                 ? nullptr
                 : "lies beyond the parameters";
    if (slot.kind != Kind::Address && slot.kind != Kind::End)
      return "puts something other than an address in an object";
    return liesIn(slot.destination, slot.position, slot.bytes) ? nullptr
                                                               : "writes outside its object";
  }

  [[nodiscard]] Flaw ofInput(const Input &input) const {
    if (!std::has_single_bit(input.bytes) || input.bytes > wordBytes)
      return "has the size of no integer";
    return fits(input.position, input.bytes, descriptor.parameterBytes)
               ? nullptr
               : "lies beyond the parameters";
  }

  [[nodiscard]] bool isCondition(TermId id) const {
    using enum Term::Kind;
    const Term::Kind kind = footprint.terms[id].kind;
    return kind == Constant || kind == Not || (kind >= Less && kind <= Or);
  }

  Flaw ofTerm(const Term &term) {
    using Kind = Term::Kind;
    const unsigned conditions = term.kind == Kind::And || term.kind == Kind::Or       ? 2
                                : term.kind == Kind::Not || term.kind == Kind::Select ? 1
                                                                                      : 0;
    std::uint32_t height = 0;
    for (unsigned k = 0; k < term.operandCount(); ++k) {
      if (term.operand(k) >= number)
        return "does not follow its operands";
      if (k < conditions && !isCondition(term.operand(k)))
        return "takes a number for a condition";
      height = std::max(height, heights[term.operand(k)]);
    }
    if (heights.emplace_back(height + 1) > tallestTerm)
      return "is nested too deeply";

    const auto which = static_cast<std::uint64_t>(term.value);
    if (term.kind == Kind::Input && which >= footprint.inputs.size())
      return "refers to no input";
    if (term.kind == Kind::Index && which >= descriptor.rank)
      return "refers to no dimension";
    const bool hasWidth = term.kind == Kind::Input || term.kind == Kind::Unknown ||
                          term.kind == Kind::Uniform ||
                          (term.kind >= Kind::Signed && term.kind <= Kind::Exact);
    return hasWidth && (term.bits < 1 || term.bits > 64) ? "has the width of no integer" : nullptr;
  }

  [[nodiscard]] Flaw ofScratch(const Scratch &scratch) const {
    if (scratch.count >= footprint.terms.size() || scratch.name >= footprint.texts.size())
      return "refers to no term or no text";
    return scratch.unit < 1 || scratch.unit > mostBytes ? "has an impossible size" : nullptr;
  }

  [[nodiscard]] Flaw ofPhase(const Phase &phase) const {
    const auto exceeds = [](const std::vector<std::uint32_t> &numbers, std::size_t count) {
      return !numbers.empty() && std::ranges::max(numbers) >= count;
    };
    if (exceeds(phase.members, footprint.terms.size()) ||
        exceeds(phase.shared, footprint.terms.size()))
      return "refers to no term";
    return exceeds(phase.accesses, footprint.accesses.size()) ? "refers to no access" : nullptr;
  }

  [[nodiscard]] Flaw ofAccess(const Access &access) const {
    if (access.object >=
        (access.role == Access::Role::Scratch ? footprint.scratch.size() : objects.size()))
      return "refers to no object";
    if (std::max({access.offset, access.bytes, access.guard}) >= footprint.terms.size())
      return "refers to no term";
    if (!isCondition(access.guard))
      return "takes a number for a condition";
    if (std::max(access.name, access.location) >= footprint.texts.size())
      return "refers to no text";
    const std::int64_t end = access.end == Access::endOfObject ? mostBytes : access.end;
    if (access.begin < 0 || end < 0 || std::max(access.begin, end) > mostBytes || access.unit < 1)
      return "has impossible bounds";
    return access.isVerified && descriptor.granuleBytes == 0 ? "has no inspector" : nullptr;
  }

  [[nodiscard]] Flaw ofRequirement(const Requirement &each) const {
    if (std::max({each.broken, each.first, each.second}) >= footprint.terms.size())
      return "refers to no term";
    if (!isCondition(each.broken))
      return "takes a number for a condition";
    return std::max(each.format, each.location) >= footprint.texts.size() ? "refers to no text"
                                                                          : nullptr;
  }

  [[nodiscard]] Flaw ofRun(const Run &run) const {
    if (run.object >= objects.size())
      return "refers to no object";
    if (run.starts.empty() || std::ranges::max(run.starts) >= footprint.terms.size())
      return "refers to no term";
    return nullptr;
  }

  const Descriptor &descriptor;
  const std::vector<Object> &objects;
  const Footprint &footprint;
  /// Of the part that is being checked.
  std::size_t number = 0;
  std::vector<std::uint32_t> heights;
  std::optional<std::string> found;
};

/// The vendors' loaders take no length. They trust the file's tables to give it.
bool isWholeElf(std::string_view bytes) {
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG))
    return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return fits(header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize, bytes.size()) &&
         fits(header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize, bytes.size());
}

Flaw flawOfImage(const Manifest &manifest, std::size_t number) {
  const Image &image = manifest.images[number];
  const bool isForGpu = image.kind != ImageKind::Cpu;
  if (isForGpu == (number == 0))
    return isForGpu ? "is not the CPU's" : "is a second one for the CPU";
  if (image.target >= manifest.targets.size())
    return "refers to no target";
  for (const Descriptor &descriptor : manifest.targets[image.target])
    if (descriptor.isForGpu != isForGpu)
      return "has descriptors for another kind of device";
  if (!isForGpu)
    return nullptr;
  if (image.arch.empty())
    return "names no processor";
  const bool isWhole = image.kind == ImageKind::Ptx
                           ? image.bytes.size() > 1 && image.bytes.back() == '\0'
                           : isWholeElf(image.bytes);
  return isWhole ? nullptr : "is empty or cut short";
}

} // namespace

std::optional<std::string> findFlaw(const Descriptor &descriptor) {
  return DescriptorCheck(descriptor).run();
}

std::optional<std::string> findFlaw(const Manifest &manifest) {
  if (manifest.images.empty())
    return "it has no images";
  if (auto flaw = firstFlaw("image", manifest.images.size(),
                            [&](std::size_t k) { return flawOfImage(manifest, k); }))
    return flaw;
  for (std::size_t target = 0; target < manifest.targets.size(); ++target) {
    const std::vector<Descriptor> &descriptors = manifest.targets[target];
    if (descriptors.size() != manifest.kernels.size())
      return "target " + std::to_string(target) + " does not describe each kernel once";
    for (std::size_t kernel = 0; kernel < descriptors.size(); ++kernel) {
      const Descriptor &own = descriptors[kernel];
      const Descriptor &first = manifest.targets.front()[kernel];
      std::optional<std::string> flaw = own.refusal.empty() ? findFlaw(own) : std::nullopt;
      if (!flaw && (own.refusal != first.refusal || (!own.refusal.empty() && !own.objects.empty())))
        flaw = "it is refused only in part";
      if (!flaw && (own.rank != first.rank || own.valueBytes != first.valueBytes))
        flaw = "its space or its value differs from that in target 0";
      if (flaw)
        return "in kernel " + std::to_string(kernel) + " of target " + std::to_string(target) +
               ", " + *flaw;
    }
  }
  return std::nullopt;
}

} // namespace gpuc::bundler
