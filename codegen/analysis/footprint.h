// The footprint: which bytes of which objects each item accesses, and under what conditions.
//
// It is taken from IR that has been cleaned up without `noalias`. With it, the optimiser deletes
// both accesses to `y` in `t = y[i]; x[i] = 0; y[i] = t`, which is wrong when `x` is `y`.
//
// An access belongs to a set of areas, from the points-to analysis, and the walker gives its
// offset in each. The race rule, the bounds checks, the copies that a launch can skip and the
// coarsening of threads all rest on this one account.
#pragma once

#include "codegen/analysis/movement.h"
#include "codegen/analysis/walker/walker.h"

namespace gpuc::codegen {

/// What one instruction may do to one area.
struct Reach {
  /// For the subscript of a `gpuc::region`, the instruction is the call of the marker.
  Access access;
  /// The formula's object is an area.
  abi::Access formula;
  /// The access is at one known place of an object, and so in bounds.
  bool isExact = false;
  /// The user may vouch that it does not race. The library may vouch for its bounds too.
  bool isVouched = false;
  bool isTrusted = false;
};

/// A call of ir/requirements.h that the compiler has not proved. One that only a launch checks need
/// have no call.
struct Requirement {
  llvm::CallInst *marker = nullptr;
  abi::Requirement formula;
  /// For a bound, this is what the error calls the array, with its quotes.
  std::string name;
};

class Footprint {
public:
  /// The IR must be as `boundary` has seen it. A wrong subscript of a region adds an error.
  Footprint(KernelIr &analysed, const PointsTo &analysis, Slots &parameters,
            const Boundary &boundary);

  /// Returns a footprint whose objects are areas, for the compiler's own questions.
  [[nodiscard]] abi::Footprint draft() const;
  /// Returns the descriptor's footprint, once the parameters are laid out. The runs' objects are
  /// areas.
  [[nodiscard]] abi::Footprint describe(std::vector<abi::Run> covers,
                                        std::vector<abi::Run> denseRuns) const;

  [[nodiscard]] bool dependsOnData(const abi::Access &formula) const {
    return terms.traitsOf(formula.offset).hasData || terms.traitsOf(formula.bytes).hasData;
  }
  [[nodiscard]] const std::string &nameOf(const Reach &reach) const {
    return texts[reach.formula.name];
  }
  /// A walker serves until lowering changes the IR.
  Walker &walkerOf(const llvm::Function &function) { return *walkers.at(&function); }
  /// Returns a text's number among the footprint's.
  std::uint32_t text(const std::string &wanted);

  Terms terms;
  /// These are in the order of the instructions, so that those of one access are neighbours.
  std::vector<Reach> reaches;
  std::vector<Requirement> requirements;
  /// The accesses' conditions count on these bounds, so their checks must come first.
  llvm::DenseSet<const llvm::Instruction *> reliedOn;
  /// These two are in the order of the kernel's `Team`.
  std::vector<abi::Phase> phases;
  std::vector<abi::Scratch> scratch;
  /// This step leads from the work of one lane of a GPU to that of the next.
  Step acrossLanes;

private:
  void addAccess(Walker &walker, AreaId area, const Touch &touch, Span span);
  TermId boundsBefore(Walker &walker, llvm::Instruction &access);
  void addSubscript(Walker &walker, llvm::CallBase &marker);
  void addTeamTerms(Walker &walker);
  void nameElements(abi::Access &formula, Span span, bool isExact);
  void push(Walker &walker, Reach reach, TermId condition);

  KernelIr &kernel;
  const PointsTo &pointsTo;
  Slots &slots;
  std::map<const llvm::Function *, std::unique_ptr<Walker>> walkers;
  llvm::UniqueVector<const llvm::Value *> storedConstants;
  Pointees vouched;
  std::set<AreaId> trusted;
  std::set<AreaId> divided;
  std::map<AreaId, std::vector<TermId>> subscripts;
  std::vector<std::string> texts;
  std::map<std::string, std::uint32_t> textNumbers;
};

} // namespace gpuc::codegen
