// The footprint: which bytes of which objects each item accesses, and under what conditions.
//
// It is taken from IR that has been cleaned up without `noalias`. With it, the optimiser deletes
// both accesses to `y` in `t = y[i]; x[i] = 0; y[i] = t`, which is wrong when `x` is `y`.
//
// An access belongs to a set of regions, from the points-to analysis, and the walker gives its
// offset in each. The race rule, the bounds checks, the copies that a launch can skip and the
// coarsening of threads all rest on this one account.
#pragma once

#include "codegen/slots.h"
#include "codegen/terms.h"

namespace gpuc::codegen {

class Walker;

/// What one instruction may do to one region.
struct Reach {
  /// For a region's subscript, the call of the marker.
  Access access;
  /// Its object is a region.
  abi::Access formula;
  /// Whether it is at one known place of an object, and so in bounds.
  bool isExact = false;
  /// Whether the user vouches for it; and whether the library does, for its bounds too.
  bool isVouched = false;
  bool isTrusted = false;
};

class Footprint {
public:
  /// Nothing has changed since `boundary`. A region's wrong subscript adds an error.
  Footprint(KernelIr &analysed, const PointsTo &analysis, Slots &parameters,
            const Boundary &boundary);

  /// With regions as its objects, for the compiler's own questions.
  [[nodiscard]] abi::Footprint draft() const;
  /// After `Slots::describe`. The runs' objects are regions.
  [[nodiscard]] abi::Footprint describe(std::vector<abi::Run> covers,
                                        std::vector<abi::Run> streams) const;

  [[nodiscard]] bool dependsOnData(const abi::Access &formula) const {
    return terms.traitsOf(formula.offset).hasData || terms.traitsOf(formula.bytes).hasData;
  }
  [[nodiscard]] const std::string &nameOf(const Reach &reach) const {
    return texts[reach.formula.name];
  }

  Terms terms;
  /// In the order of the instructions, so that those of one access are neighbours.
  std::vector<Reach> reaches;
  /// Those of a kernel of teams, in the order of its `Team`.
  std::vector<abi::Phase> phases;
  std::vector<abi::Scratch> scratch;

private:
  void addAccess(Walker &walker, RegionId region, const Touch &touch, Span span);
  void addSubscript(Walker &walker, llvm::CallBase &marker);
  void addTeam(Walker &walker);
  void nameElements(abi::Access &formula, Span span, bool isExact);
  void push(Walker &walker, Reach reach, TermId condition);
  std::uint32_t text(const std::string &wanted);

  KernelIr &kernel;
  const PointsTo &pointsTo;
  Slots &slots;
  Targets vouched;
  std::set<RegionId> trusted;
  std::set<RegionId> divided;
  std::map<RegionId, std::vector<TermId>> subscripts;
  std::vector<std::string> texts;
  std::map<std::string, std::uint32_t> textNumbers;
};

} // namespace gpuc::codegen
