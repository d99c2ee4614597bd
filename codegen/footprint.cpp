#include "codegen/footprint.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using bundler::Term;

constexpr std::int64_t wideAccess = 16;
constexpr std::int64_t widestStream = 64;
constexpr std::int64_t farthestConstant = std::int64_t{1} << 48;

Span spanOf(const AffineAccess &each) {
  const std::int64_t begin = each.address.offset.value.constant;
  return {begin, begin + each.access.bytes};
}

/// Whether every way to the function's end passes one of `blocks`. A failure is no such way: after
/// one, what was to be written is unspecified.
bool isUnavoidable(Function &function, df_iterator_default_set<BasicBlock *> blocks) {
  return none_of(depth_first_ext(&function, blocks),
                 [](BasicBlock *block) { return isa<ReturnInst>(block->getTerminator()); });
}

/// The address `constant` in a family of accesses, with the conditions of them all.
AffineWalker::Address addressIn(ArrayRef<AffineAccess> accesses, std::int64_t constant) {
  AffineWalker::Address address = accesses.front().address;
  address.offset.value.constant = constant;
  for (const AffineAccess &each : accesses)
    address.offset.fits.insert(each.address.offset.fits.begin(), each.address.offset.fits.end());
  return address;
}

/// Copies the terms that the descriptor needs, with positions in place of cells.
class TermWriter {
public:
  TermWriter(const std::vector<Term> &all, const Slots &parameters, std::vector<Term> &output)
      : source(all), slots(parameters), written(output) {}

  bundler::Run write(const AffineWalker::Address &address, std::int64_t bytes) {
    bundler::Run run{slots.objectOf(slots.cells[address.cell].slot.source),
                     write(address.offset.value),
                     static_cast<std::uint64_t>(bytes),
                     {}};
    for (bundler::Fit fit : address.offset.fits) {
      fit.value = write(fit.value);
      run.fits.push_back(std::move(fit));
    }
    return run;
  }

private:
  bundler::Affine write(bundler::Affine form) {
    form.base = write(form.base);
    for (std::uint32_t &step : form.steps)
      step = write(step);
    return form;
  }

  std::uint32_t write(std::uint32_t number) {
    if (const auto known = numbers.find(number); known != numbers.end())
      return known->second;
    Term term = source[number];
    if (term.kind == Term::Kind::Parameter)
      term.a = slots.cells[term.a].slot.position;
    else if (term.kind != Term::Kind::Constant)
      term.a = write(term.a);
    if (term.kind == Term::Kind::Add || term.kind == Term::Kind::Multiply)
      term.b = write(term.b);
    written.push_back(term);
    return numbers[number] = written.size() - 1;
  }

  const std::vector<Term> &source;
  const Slots &slots;
  std::vector<Term> &written;
  std::map<std::uint32_t, std::uint32_t> numbers;
};

} // namespace

Footprint::Footprint(const KernelIr &analysed, const Slots &parameters, const Boundary &checked)
    : kernel(analysed), slots(parameters), boundary(checked), walker(analysed, parameters) {
  for (Instruction &instruction : instructions(*kernel.item)) {
    for (const Access &access : accessesOf(instruction)) {
      const std::optional<AffineWalker::Address> address =
          access.isPlain && access.bytes != 0 ? walker.address(*access.pointer) : std::nullopt;
      if (!address || slots.cells[address->cell].placement->kind != Placement::Kind::Buffer)
        continue;
      bundler::Affine form = address->offset.value;
      if (form.constant < -farthestConstant || form.constant > farthestConstant)
        continue;
      form.constant = 0;
      families[{address->cell, form}].push_back({access, *address});
    }
  }
  for (const auto &[key, accesses] : families)
    if (any_of(slots.cells[key.first].placement->pieces, [](const bundler::Piece &piece) {
          return piece.direction == bundler::Direction::Out;
        }))
      for (const Span span : alwaysTouched(accesses, true))
        covers.emplace_back(addressIn(accesses, span.begin), span.size());
}

std::vector<Span> Footprint::alwaysTouched(ArrayRef<AffineAccess> accesses, bool onlyWrites) const {
  std::map<Span, df_iterator_default_set<BasicBlock *>> blocks;
  for (const AffineAccess &each : accesses)
    if (each.access.writes || !onlyWrites)
      blocks[spanOf(each)].insert(each.access.instruction->getParent());
  std::vector<Span> spans;
  for (const auto &[span, where] : blocks)
    if (isUnavoidable(*kernel.item, where))
      spans.push_back(span);
  coalesce(spans);
  return spans;
}

std::vector<Stream> Footprint::findStreams() const {
  std::vector<Stream> streams;
  for (const auto &[key, family] : families) {
    const Cell &cell = slots.cells[key.first];
    const std::int64_t step = walker.constantOf(key.second.steps.front()).value_or(0);
    if (step <= 0 || step > widestStream || cell.placement->isPatchedIn)
      continue;
    std::map<std::int64_t, std::vector<AffineAccess>> elements;
    for (const AffineAccess &each : family)
      elements[divideFloorSigned(spanOf(each).begin, step) * step].push_back(each);

    for (const auto &[begin, accesses] : elements) {
      Stream stream{addressIn(accesses, begin), step, accesses,
                    any_of(accesses, [](const AffineAccess &each) { return each.access.reads; }),
                    cell.placement->isWritten()};
      // A written buffer is staged in registers, so nothing may go to it by another way.
      if (begin % wideAccess == 0 &&
          (!stream.isWritten ||
           accesses.size() == boundary.usage[cell.slot.source].touches.size()) &&
          all_of(accesses,
                 [&](const AffineAccess &each) { return spanOf(each).end <= begin + step; }) &&
          alwaysTouched(accesses, stream.isWritten) == std::vector<Span>{{begin, begin + step}})
        streams.push_back(std::move(stream));
    }
  }
  return streams;
}

bundler::Footprint Footprint::describe(ArrayRef<Stream> streams) const {
  bundler::Footprint footprint;
  TermWriter writer(walker.terms, slots, footprint.terms);
  for (const auto &[address, bytes] : covers)
    footprint.covers.push_back(writer.write(address, bytes));
  for (const Stream &stream : streams)
    footprint.streams.push_back(writer.write(stream.start, stream.bytes));
  return footprint;
}

} // namespace gpuc::codegen
