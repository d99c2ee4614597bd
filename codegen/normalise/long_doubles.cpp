#include "codegen/normalise/long_doubles.h"

#include "codegen/ir/kernel_ir.h"
#include "codegen/normalise/unrolling.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <cmath>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned longDoubleBits = 80;
/// An engine that gives one bit at a time takes 53 rounds for a `double`.
constexpr unsigned mostCopies = 65;

bool isLongDouble(const Value &value) { return value.getType()->isX86_FP80Ty(); }

/// LLVM folds arithmetic, but no function of this type. The compiler's own C library does, which is
/// the host's too.
Constant *fold(const Instruction &call) {
  using Unary = long double (*)(long double);
  const Unary function = StringSwitch<Unary>(calleeName(call))
                             .Cases({"logl", "llvm.log.f80"}, logl)
                             .Cases({"log2l", "llvm.log2.f80"}, log2l)
                             .Cases({"log10l", "llvm.log10.f80"}, log10l)
                             .Cases({"expl", "llvm.exp.f80"}, expl)
                             .Cases({"sqrtl", "llvm.sqrt.f80"}, sqrtl)
                             .Cases({"atanl", "llvm.atan.f80"}, atanl)
                             .Cases({"acosl", "llvm.acos.f80"}, acosl)
                             .Default(nullptr);
  const auto *argument = function ? dyn_cast<ConstantFP>(call.getOperand(0)) : nullptr;
  if (!argument || !isLongDouble(call) || !isLongDouble(*argument))
    return nullptr;
  long double value = 0;
  auto *bytes = reinterpret_cast<std::uint8_t *>(&value);
  APInt bits = argument->getValueAPF().bitcastToAPInt();
  StoreIntToMemory(bits, bytes, longDoubleBits / 8);
  value = function(value);
  LoadIntFromMemory(bits, bytes, longDoubleBits / 8);
  return ConstantFP::get(call.getContext(), APFloat(APFloat::x87DoubleExtended(), bits));
}

bool foldCalls(Function &function) {
  bool hasChanged = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (Constant *value = fold(instruction)) {
      instruction.replaceAllUsesWith(value);
      instruction.eraseFromParent();
      hasChanged = true;
    }
  }
  return hasChanged;
}

/// Returns a table of the same layout in which each element starts with its value as a `narrow`, or
/// null if the table holds anything but `long double`s.
Constant *narrowed(Constant &table, Type &narrow, const DataLayout &layout) {
  Type *type = table.getType();
  if (isLongDouble(table)) {
    Constant *value = ConstantFoldCastOperand(Instruction::FPTrunc, &table, &narrow, layout);
    SmallVector<Constant *> element(layout.getTypeAllocSize(type) /
                                        layout.getTypeAllocSize(&narrow),
                                    Constant::getNullValue(&narrow));
    element.front() = value;
    return value ? ConstantArray::get(ArrayType::get(&narrow, element.size()), element) : nullptr;
  }
  if (!type->isAggregateType())
    return nullptr;
  SmallVector<Constant *> parts;
  while (Constant *part = table.getAggregateElement(parts.size()))
    if (!parts.emplace_back(narrowed(*part, narrow, layout)))
      return nullptr;
  return ConstantStruct::getAnon(table.getContext(), parts);
}

/// Returns the address in the narrowed table that matches `address`, or null.
Value *inNarrowedTable(Value &address, Type &narrow, IRBuilderBase &builder) {
  if (auto *step = dyn_cast<GEPOperator>(&address)) {
    Value *start = inNarrowedTable(*step->getPointerOperand(), narrow, builder);
    return start ? builder.CreateGEP(step->getSourceElementType(), start,
                                     SmallVector<Value *>(step->indices()), "",
                                     step->getNoWrapFlags())
                 : nullptr;
  }
  if (auto *conversion = dyn_cast<AddrSpaceCastOperator>(&address)) {
    Value *source = inNarrowedTable(*conversion->getPointerOperand(), narrow, builder);
    return source ? builder.CreateAddrSpaceCast(source, address.getType()) : nullptr;
  }
  auto *table = dyn_cast<GlobalVariable>(&address);
  if (!table || !table->isConstant() || !table->hasDefinitiveInitializer())
    return nullptr;
  Module &module = *table->getParent();
  Constant *values = narrowed(*table->getInitializer(), narrow, module.getDataLayout());
  if (!values)
    return nullptr;
  for (GlobalVariable &known : module.globals())
    if (known.isConstant() && known.hasInitializer() && known.getInitializer() == values &&
        known.getName().starts_with(table->getName()))
      return &known;
  auto *copy = new GlobalVariable(module, values->getType(), true, GlobalValue::InternalLinkage,
                                  values, table->getName(), nullptr, GlobalValue::NotThreadLocal,
                                  table->getAddressSpace());
  copy->copyAttributesFrom(table);
  return copy;
}

/// A library may keep one table in its widest type, and round each element as it reads it. The
/// compiler rounds them all instead. The indices and their bounds stay as they are.
bool narrowTables(Function &function) {
  constexpr std::uint64_t elementBytes = 16;
  SmallVector<Instruction *> roundings;
  for (Instruction &each : instructions(function))
    if (isa<FPTruncInst>(each) && isLongDouble(*each.getOperand(0)))
      roundings.push_back(&each);
  bool hasChanged = false;
  for (Instruction *rounding : roundings) {
    auto *load = dyn_cast<LoadInst>(rounding->getOperand(0));
    if (!load || !load->isSimple() || load->getAlign() < elementBytes)
      continue;
    IRBuilder<> builder(load);
    if (Value *address =
            inNarrowedTable(*load->getPointerOperand(), *rounding->getType(), builder)) {
      rounding->replaceAllUsesWith(builder.CreateLoad(rounding->getType(), address));
      hasChanged = true;
    }
  }
  return hasChanged;
}

} // namespace

void foldLongDoubles(Function &function, Optimiser &optimiser) {
  if (none_of(instructions(function), isLongDouble))
    return;
  if (narrowTables(function))
    optimiser.simplify(function);
  while (foldCalls(function))
    optimiser.simplify(function);
  // A loop that only scales a constant has a constant in each round.
  const auto copiesOf = [](const Loop &loop, ScalarEvolution &evolution) {
    const bool needsIt = any_of(loop.blocks(), [&](const BasicBlock *block) {
      return any_of(*block, isLongDouble) &&
             none_of(loop.getSubLoops(), [&](const Loop *inner) { return inner->contains(block); });
    });
    const unsigned copies =
        needsIt && loop.isLoopSimplifyForm() ? evolution.getSmallConstantTripCount(&loop) : 0;
    return copies <= mostCopies ? copies : 0;
  };
  while (unrollLoops(function, copiesOf))
    optimiser.simplify(function);
}

std::string explainPromotion(const Instruction &instruction) {
  if (!isLongDouble(instruction) &&
      none_of(instruction.operand_values(), [](const Value *each) { return isLongDouble(*each); }))
    return "";
  for (const DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt())
    if (at->getScope()->getSubprogram()->getName().starts_with("boost::math::"))
      return "Boost.Math computes with 'long double' here, which GPUs do not have; pass it "
             "'double's, "
             "and compile every file with -DBOOST_MATH_PROMOTE_DOUBLE_POLICY=false, which makes "
             "boost::math::policies::promote_double<false> its default policy";
  return "";
}

} // namespace gpuc::codegen
