#include "codegen/normalise/unset_values.h"

#include "codegen/ir/accesses.h"
#include "codegen/ir/markers.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral zeroingMark = "gpuc.zeroing";

AllocaInst *localAt(Value *pointer) { return dyn_cast<AllocaInst>(pointer->stripPointerCasts()); }

std::uint64_t bytesOf(const AllocaInst &local) {
  return *local.getAllocationSize(local.getDataLayout());
}

/// Where a local's life starts.
struct Birth {
  AllocaInst *local;
  Instruction *place;
};

/// Returns the births in a block, but for those whose next use writes all of the local.
SmallVector<Birth> findUnsetBirths(BasicBlock &block) {
  SmallVector<Birth> births;
  SmallDenseMap<const AllocaInst *, std::size_t> untouched;
  const auto isStart = [](const User *user) {
    return isa<LifetimeIntrinsic>(user) &&
           cast<IntrinsicInst>(user)->getIntrinsicID() == Intrinsic::lifetime_start;
  };
  for (Instruction &instruction : block) {
    AllocaInst *born = isStart(&instruction) ? localAt(instruction.getOperand(0))
                                             : dyn_cast<AllocaInst>(&instruction);
    if (born && born->isStaticAlloca() &&
        (born != &instruction || none_of(born->users(), isStart))) {
      untouched[born] = births.size();
      births.push_back({born, &instruction});
    }
    if (born || isa<AddrSpaceCastInst>(instruction))
      continue;
    for (Use &operand : instruction.operands()) {
      const AllocaInst *local = operand->getType()->isPointerTy() ? localAt(operand) : nullptr;
      const auto found = untouched.find(local);
      if (found == untouched.end())
        continue;
      if (any_of(accessesOf(instruction), [&](const Access &access) {
            return access.pointer == &operand && !access.reads &&
                   static_cast<std::uint64_t>(access.bytes) == bytesOf(*local);
          }))
        births[found->second].local = nullptr;
      untouched.erase(found);
    }
  }
  erase_if(births, [](const Birth &birth) { return !birth.local || bytesOf(*birth.local) == 0; });
  return births;
}

class EarlyReadFinder {
public:
  explicit EarlyReadFinder(AllocaInst &searched) : local(searched) { follow(local); }

  void refuse(const DominatorTree &dominators) {
    for (LoadInst *read : reads) {
      const auto mayOverlap = [&](const Instruction *write) {
        return mayMeet(*read, dyn_cast<StoreInst>(write));
      };
      if (!isTooEarly(*read, to_vector(make_filter_range(writes, mayOverlap)), dominators))
        continue;
      IRBuilder<> builder(read);
      return createRefusal(builder, "'" + sourceName(local).str() +
                                        "' is read before anything has written it; give it a "
                                        "value where it is declared");
    }
  }

private:
  /// Any use of the address but a plain load may write.
  void follow(Value &address) {
    for (User *user : address.users()) {
      if (isa<GetElementPtrInst, AddrSpaceCastInst>(user))
        follow(*user);
      else if (auto *load = dyn_cast<LoadInst>(user); load && isOfValue(*load))
        reads.push_back(load);
      else if (!isa<LoadInst, LifetimeIntrinsic>(user))
        writes.push_back(cast<Instruction>(user));
    }
  }

  /// Clang also loads a struct in words to pass it, and a bit-field's word to change a part of it.
  [[nodiscard]] bool isOfValue(const LoadInst &load) const {
    const Value *address = load.getPointerOperand();
    if (load.getType()->isAggregateType() || load.getType()->isVectorTy() ||
        load.getName().starts_with("bf."))
      return false;
    if (isa<GetElementPtrInst>(address))
      return address->hasName() && !address->getName().starts_with("coerce");
    return !local.getAllocatedType()->isAggregateType();
  }

  /// `write` is null for a use other than a store.
  [[nodiscard]] bool mayMeet(const LoadInst &read, const StoreInst *write) const {
    const DataLayout &layout = local.getDataLayout();
    std::int64_t from = 0;
    std::int64_t to = 0;
    if (!write || write->getValueOperand()->getType()->isPointerTy() ||
        GetPointerBaseWithConstantOffset(read.getPointerOperand(), from, layout) != &local ||
        GetPointerBaseWithConstantOffset(write->getPointerOperand(), to, layout) != &local)
      return true;
    const auto sizeOf = [&](const Instruction &access) {
      return static_cast<std::int64_t>(layout.getTypeStoreSize(getLoadStoreType(&access)));
    };
    // A read outside the local has a better error.
    return static_cast<std::uint64_t>(from) >= bytesOf(local) ||
           (from < to + sizeOf(*write) && to < from + sizeOf(read));
  }

  AllocaInst &local;
  SmallVector<LoadInst *> reads;
  SmallVector<const Instruction *> writes;
};

} // namespace

bool isTooEarly(const Instruction &read, ArrayRef<const Instruction *> writes,
                const DominatorTree &dominators) {
  return dominators.isReachableFromEntry(read.getParent()) &&
         all_of(writes, [&](const Instruction *write) {
           return write == &read || dominators.dominates(&read, write) ||
                  !isPotentiallyReachable(write, &read, nullptr, &dominators);
         });
}

void refuseEarlyReads(Module &module, const abi::Signatures &signatures) {
  for (Function &function : module) {
    if (!isUsersOwn(function, signatures) || function.isDeclaration())
      continue;
    const DominatorTree dominators(function);
    for (BasicBlock &block : function)
      for (const Birth &birth : findUnsetBirths(block))
        // Clang's own locals have a dot in their names, or hold the result.
        if (const StringRef name = birth.local->getName();
            !name.empty() && !name.contains('.') && name != "retval")
          EarlyReadFinder(*birth.local).refuse(dominators);
  }
}

void createZeroing(IRBuilderBase &builder, Value *start, std::uint64_t bytes, Align alignment) {
  builder.CreateMemSet(start, builder.getInt8(0), bytes, alignment)
      ->setMetadata(zeroingMark, MDNode::get(builder.getContext(), {}));
}

bool isZeroing(const Instruction &instruction) {
  return isa<MemSetInst>(instruction) && instruction.hasMetadata(zeroingMark);
}

void zeroLocals(Module &module, const abi::Signatures &signatures) {
  for (Function &function : module) {
    for (BasicBlock &block : function) {
      for (const auto &[local, place] : findUnsetBirths(block)) {
        IRBuilder<> builder(place == local ? &*block.getFirstNonPHIOrDbgOrAlloca()
                                           : place->getNextNode());
        if (place == local && !local->comesBefore(&*builder.GetInsertPoint()))
          builder.SetInsertPoint(local->getNextNode());
        if (Type *type = local->getAllocatedType(); type->isAggregateType())
          createZeroing(builder, local, bytesOf(*local), local->getAlign());
        else
          builder.CreateAlignedStore(Constant::getNullValue(type), local, local->getAlign());
      }
    }
  }
  // The kernel's own local becomes the value, if it returns that.
  for (const abi::Kernel &kernel : signatures.kernels) {
    if (!kernel.value || signatures.types[*kernel.value].kind == abi::Type::Kind::Scalar)
      continue;
    Function &item = *module.getFunction(kernel.item);
    const abi::Type &type = signatures.types[*kernel.value];
    IRBuilder<>(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
        .CreateMemSet(item.getArg(1), ConstantInt::get(Type::getInt8Ty(module.getContext()), 0),
                      type.bytes, Align(type.alignment));
  }
}

} // namespace gpuc::codegen
