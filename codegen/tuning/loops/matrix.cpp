#include "codegen/tuning/loops/matrix.h"

#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/loops/prefix.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using namespace PatternMatch;

struct Product {
  PHINode *sum;
  Value *left;
  Value *right;
};

/// The back end fuses a multiplication and an addition that both allow it.
bool isFusedUpdate(Instruction &update, Product &product) {
  const auto sum = m_Specific(product.sum);
  if (match(&update,
            m_Intrinsic<Intrinsic::fmuladd>(m_Value(product.left), m_Value(product.right), sum)) ||
      match(&update,
            m_Intrinsic<Intrinsic::fma>(m_Value(product.left), m_Value(product.right), sum)))
    return true;
  Instruction *multiplication = nullptr;
  return match(&update, m_c_FAdd(sum, m_OneUse(m_Instruction(multiplication)))) &&
         match(multiplication, m_FMul(m_Value(product.left), m_Value(product.right))) &&
         update.hasAllowContract() && multiplication->hasAllowContract();
}

/// Afterwards, the loop's only result is its sum.
std::optional<Product> findProduct(BasicBlock &header) {
  CountedLoop counted(header);
  if (!counted.rounds || !counted.loop.isOutermost() || counted.loop.getNumBlocks() != 1 ||
      counted.carried.size() != 1 || any_of(header, std::mem_fn(&Instruction::mayHaveSideEffects)))
    return std::nullopt;
  Product product{counted.carried.front(), nullptr, nullptr};
  auto *update = dyn_cast<Instruction>(product.sum->getIncomingValueForBlock(&header));
  const auto isSum = [&](const PHINode *result) { return result->getIncomingValue(0) == update; };
  if (!product.sum->getType()->isDoubleTy() || !product.sum->hasOneUse() || !update ||
      !isFusedUpdate(*update, product) || !all_of(counted.foretellResults(), isSum))
    return std::nullopt;
  return product;
}

/// Returns a bit for each index of the item that the slice uses.
std::uint32_t dimensionsOf(const Function &slice, const Function &item, unsigned rank) {
  std::uint32_t used = 0;
  for (unsigned d = 0; d < rank; ++d)
    used |= slice.getArg(item.arg_size() - rank + d)->use_empty() ? 0 : 1U << d;
  return used;
}

Function *withoutLoop(BasicBlock &header, Optimiser &optimiser) {
  ValueToValueMapTy copies;
  Function &copy =
      *copyWithParameters(*header.getParent(), Type::getDoubleTy(header.getContext()), copies);
  const Loops loops(copy);
  const Loop &loop = *loops.info.getLoopFor(cast<BasicBlock>(copies[&header]));
  BasicBlock *exit = loop.getExitBlock();
  for (PHINode &result : make_early_inc_range(exit->phis())) {
    result.replaceAllUsesWith(copy.getArg(copy.arg_size() - 1));
    result.eraseFromParent();
  }
  loop.getLoopPreheader()->getTerminator()->setSuccessor(0, exit);
  DeleteDeadBlocks(loop.getHeader());
  optimiser.run(&copy, "adce,simplifycfg");
  return &copy;
}

} // namespace

std::optional<Contraction> findContraction(Function &item, unsigned rank, Optimiser &optimiser) {
  const SmallVector<BasicBlock *> headers = innermostHeaders(item);
  const std::optional<Product> product =
      rank > 1 && headers.size() == 1 ? findProduct(*headers.front()) : std::nullopt;
  if (!product)
    return std::nullopt;
  BasicBlock &header = *headers.front();
  Contraction found{sliceRounds(header, optimiser),
                    sliceStart(*product->sum, optimiser),
                    sliceRound(header, *product->left, optimiser),
                    sliceRound(header, *product->right, optimiser),
                    nullptr,
                    0,
                    0};
  if (!found.rounds || !found.start || !found.left || !found.right ||
      dimensionsOf(*found.rounds, item, rank) != 0)
    return std::nullopt;
  const std::uint32_t ofLeft = dimensionsOf(*found.left, item, rank);
  const std::uint32_t ofRight = dimensionsOf(*found.right, item, rank);
  found.rows = ofLeft & ~ofRight;
  found.columns = ofRight & ~ofLeft;
  if (found.rows == 0 || found.columns == 0)
    return std::nullopt;
  // Neighbouring lanes finish neighbouring columns, which should lie along the later dimension.
  if (found.rows > found.columns) {
    std::swap(found.rows, found.columns);
    std::swap(found.left, found.right);
  }
  found.finish = withoutLoop(header, optimiser);
  for (Function *part : {found.rounds, found.start, found.left, found.right, found.finish})
    forgetAliasing(*part);
  return found;
}

} // namespace gpuc::codegen
