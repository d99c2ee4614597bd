// Expresses the integers, conditions and addresses of a kernel's function as terms.
//
// ScalarEvolution sees `a[j * nx + i]` as affine only for signed indices, and not under `-fwrapv`,
// and it knows nothing of the conditions on the way to an access. Here a term is congruent to its
// value modulo the value's width, which is exact for sums and products. It is reduced where the
// kernel widens, compares or divides it. What cannot be followed becomes an unknown.
//
// A term describes the latest execution of its instruction. Within a loop it has the loop's
// counter, and after the loop the counter's last value.
#pragma once

#include "codegen/analysis/slots.h"
#include "codegen/analysis/terms.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {

class Walker {
public:
  /// A pointer's distance in bytes from the start of an area, if it points there.
  struct Address {
    TermId offset = Terms::zero;
    TermId condition = Terms::one;
  };

  /// The loads have not been replaced yet.
  Walker(llvm::Function &walked, const KernelIr &analysed, const PointsTo &analysis,
         Slots &parameters, Terms &output);

  /// These three give an operand as its user sees it.
  TermId integer(const llvm::Use &operand);
  TermId condition(const llvm::Use &operand);
  Address address(const llvm::Use &pointer, AreaId area);

  /// The condition that a block runs, in the current iteration of each loop around it.
  TermId reaches(const llvm::BasicBlock *block) { return path(block, &function.getEntryBlock()); }

  /// The number of loops around a value.
  [[nodiscard]] unsigned depthOf(const llvm::Value *value) const;
  /// Returns the counter of a loop, if the number of its iterations is known exactly.
  std::optional<TermId> counterOf(const llvm::Loop &loop);
  /// Returns whether one instruction comes before another, in any one iteration of their loops.
  [[nodiscard]] bool precedes(const llvm::Instruction &a, const llvm::Instruction &b) const;
  [[nodiscard]] const llvm::LoopInfo &loopInfo() const { return loops; }
  [[nodiscard]] const llvm::DominatorTree &dominatorTree() const { return dominators; }

private:
  using Kind = Terms::Kind;

  static constexpr unsigned deepestRecursion = 400;

  /// What is added to a loop's variable in each iteration.
  struct Step {
    /// Without it, some constant between the next two.
    std::optional<TermId> amount;
    std::int64_t least = 0;
    std::int64_t most = 0;
    /// Whether an overflow on the way is undefined.
    bool isExact = true;
  };
  /// `start + step * counter`, as long as each of `types` holds its own such value.
  struct Line {
    struct Type {
      TermId start;
      TermId step;
      unsigned bits;
      bool isSigned;
    };
    TermId start = Terms::zero;
    TermId step = Terms::zero;
    llvm::SmallVector<Type, 2> types = {};
  };
  struct Count {
    TermId counter = Terms::zero;
    /// The counter's value in the last iteration.
    TermId last = Terms::zero;
  };
  using Incoming = llvm::SmallVector<const llvm::Use *, 4>;

  // walker.cpp: values.
  TermId integerOf(const llvm::Value *value);
  TermId conditionOf(const llvm::Value *value);
  TermId reduced(const llvm::Use &operand, bool isSigned);
  std::optional<TermId> derive(const llvm::Instruction &instruction);
  std::optional<TermId> lookUp(const llvm::LoadInst &load);
  std::optional<TermId> entryOfTable(const llvm::LoadInst &load);
  std::optional<TermId> deriveBinary(const llvm::BinaryOperator &operation);
  std::optional<TermId> deriveCall(const llvm::CallBase &call);
  std::optional<TermId> deriveCondition(const llvm::Instruction &instruction);
  std::optional<TermId> compare(const llvm::ICmpInst &comparison);
  TermId input(SlotKind kind, abi::Slot::Kind slot, AreaId area, std::int64_t offset = 0);
  /// Whether a value is the same in all iterations of a loop or, without one, for all items.
  bool isFixed(const llvm::Value *value, const llvm::Loop *loop);

  // addresses.cpp: pointers.
  Address addressOf(const llvm::Value *pointer, AreaId area);
  std::optional<Address> deriveAddress(const llvm::Instruction &instruction, AreaId area);
  std::optional<Address> loadedAddress(const llvm::LoadInst &load, AreaId area);
  std::optional<Address> exchangedAddress(const llvm::PHINode &phi, AreaId area);
  Address mergeAddresses(llvm::ArrayRef<std::pair<TermId, const llvm::Use *>> choices, AreaId area);
  TermId distanceOf(const llvm::GetElementPtrInst &gep);
  [[nodiscard]] bool mayPointTo(const llvm::Value *pointer, AreaId area) const;
  [[nodiscard]] bool mayBeNull(const llvm::Value *pointer) const;
  [[nodiscard]] std::optional<AreaId> commonArea(const llvm::Value *a, const llvm::Value *b) const;

  // paths.cpp: the flow of control.
  [[nodiscard]] const llvm::Loop *loopLeft(const llvm::BasicBlock *from,
                                           const llvm::BasicBlock *to) const;
  [[nodiscard]] const llvm::BasicBlock *parentOf(const llvm::BasicBlock *block) const;
  [[nodiscard]] bool alwaysFollows(const llvm::BasicBlock *block,
                                   const llvm::BasicBlock *parent) const;
  TermId path(const llvm::BasicBlock *block, const llvm::BasicBlock *ancestor);
  TermId arrival(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
  TermId branch(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
  /// A phi's operands but those of a loop's back edges, each with the condition that it is taken.
  llvm::SmallVector<std::pair<TermId, const llvm::Use *>, 4> choicesOf(const llvm::PHINode &phi);

  // loops.cpp: counters.
  [[nodiscard]] const llvm::Loop *loopHeadedBy(const llvm::Value *phi) const;
  TermId seenFrom(TermId term, const llvm::Use &operand);
  TermId startOf(const llvm::PHINode &phi, AreaId area);
  std::optional<TermId> inductionValue(const llvm::PHINode &phi, AreaId area);
  std::optional<Step> stepOf(const llvm::PHINode &phi);
  std::optional<Step> stepTo(const llvm::Use &operand, const llvm::PHINode &phi, unsigned &fuel);
  std::optional<Step> stepAcross(const llvm::Use &operand, const llvm::PHINode &phi,
                                 unsigned &fuel);
  std::optional<Step> joinSteps(const Incoming &operands, const llvm::PHINode &phi, unsigned &fuel);
  std::optional<Line> lineOf(const llvm::Use &operand, const llvm::Loop &loop, AreaId area);
  TermId endlessAt(const llvm::Loop &loop);
  std::optional<TermId> limitOf(const llvm::ICmpInst &test, bool continuesIf,
                                const llvm::Loop &loop);
  bool addLimits(const llvm::Value *test, bool continuesIf, const llvm::Loop &loop,
                 std::optional<TermId> &limit);
  std::optional<Count> countOf(const llvm::Loop &loop);

  llvm::Function &function;
  const KernelIr &kernel;
  const PointsTo &pointsTo;
  Slots &slots;
  Terms &terms;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  /// Positions in reverse post-order.
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> order;
  /// With a jump into a loop, no phi and no branch is followed.
  bool isIrreducible = false;
  unsigned recursion = 0;

  llvm::DenseMap<const llvm::Value *, std::pair<AreaId, const Placement::Scalar *>> scalars;
  llvm::DenseMap<const llvm::Value *, TermId> integers;
  llvm::DenseMap<const llvm::Value *, TermId> conditions;
  llvm::DenseMap<std::pair<const llvm::Value *, AreaId>, Address> addresses;
  llvm::DenseMap<std::pair<const llvm::Value *, const llvm::Loop *>, bool> fixed;
  llvm::DenseMap<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>, TermId> paths;
  llvm::DenseMap<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>, TermId> exits;
  llvm::DenseMap<const llvm::Loop *, std::optional<Count>> counts;
  std::map<std::pair<const llvm::Value *, const llvm::Type *>,
           std::optional<std::pair<std::int64_t, std::int64_t>>>
      tableRanges;
};

} // namespace gpuc::codegen
