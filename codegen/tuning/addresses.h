// Compares addresses by multiplying them out.
//
// LLVM sees that `a[(j + 1) * n + i]` of one item is `a[j * n + i]` of the next only if both happen
// to be simplified in the same way, and ScalarEvolution does not distribute products.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>
#include <set>

namespace gpuc::codegen {

/// Makes accesses whose addresses differ by a constant share one pointer. That shows the optimiser
/// which loads repeat and which are neighbours.
void shareAddresses(llvm::Function &function);

/// `loop` is a block that branches to itself, and `preheader` the only other way into it. A load of
/// what the previous round has stored, as in `p[j] = f(p[j - 1])`, takes it from a register.
void carryStores(llvm::BasicBlock &loop, llvm::BasicBlock &preheader);

/// Whether two pointers are known to lead into different buffers or locals.
bool areApart(const llvm::Value *a, const llvm::Value *b);

/// Conditions on a function's parameters under which certain loads and stores do not overlap.
/// `t[i + n]` is not `t[i]`, for one, unless `n` is 0.
class Separations {
public:
  /// They may concern this many parameters, from the first on.
  explicit Separations(unsigned parameters) : fixed(parameters) {}

  /// Whether two accesses that run together are apart, if need be under a further condition.
  bool keepApart(const llvm::LoadInst &load, const llvm::StoreInst &store);
  [[nodiscard]] bool hasConditions() const { return !conditions.empty(); }
  llvm::Value *hold(llvm::IRBuilderBase &builder, llvm::ArrayRef<llvm::Value *> arguments) const;

private:
  /// A sum of products of parameters, each with or without its sign, and the least that it may be.
  using Condition =
      std::pair<std::map<std::vector<std::pair<unsigned, bool>>, std::uint64_t>, std::uint64_t>;

  unsigned fixed;
  std::set<Condition> conditions;
};

} // namespace gpuc::codegen
