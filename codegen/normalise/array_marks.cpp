#include "codegen/normalise/array_marks.h"

#include "abi/names.h"
#include "codegen/ir/accesses.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/requirements.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueSymbolTable.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Mark::Kind;

constexpr StringLiteral markName = "gpuc.mark";

/// Returns the array that is all of a type, as in `std::array`, or null.
ArrayType *arrayIn(Type *type) {
  while (type->isStructTy() && type->getStructNumElements() == 1)
    type = type->getStructElementType(0);
  auto *array = dyn_cast<ArrayType>(type);
  return array && array->getNumElements() != 0 ? array : nullptr;
}

/// Clang names a member's address after the member, and adds a number if that name is taken.
StringRef memberName(const Instruction &address) {
  const StringRef name = address.getName();
  const ValueSymbolTable &symbols = *address.getFunction()->getValueSymbolTable();
  for (StringRef start = name; !start.empty() && isDigit(start.back());)
    if (start = start.drop_back(); symbols.lookup(start))
      return start;
  return name;
}

class FunctionMarker {
public:
  explicit FunctionMarker(Function &marked)
      : function(marked), layout(marked.getDataLayout()), builder(marked.getContext()) {}

  void run() {
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
      builder.SetInsertPoint(instruction);
      auto *call = dyn_cast<CallInst>(instruction);
      if (call && markForHeader(*call))
        continue;
      if (auto *address = dyn_cast<GetElementPtrInst>(instruction))
        markAddress(*address);
      else if (auto *load = dyn_cast<LoadInst>(instruction))
        markSpan(*load);
      else if (isa<ExtractElementInst, InsertElementInst>(instruction))
        boundLane(*instruction);
      else if (call)
        markSpanArguments(*call);
      for (const Access &access : accessesOf(*instruction))
        if (isa<ConstantExpr>(*access.pointer) && access.bytes != 0)
          boundFolded(access);
      markConstants(*instruction);
    }
    boundBit();
  }

private:
  /// The allocation of a `std::vector<bool>` has whole words. The vector starts with the word and
  /// the bit of its first element, and then has those of its end.
  void boundBit() {
    StringRef name = function.getName();
    if (function.isDeclaration() || !name.consume_front("_ZN") ||
        !name.ltrim('K').starts_with("St6vectorIb") || !name.ends_with("EixEm"))
      return;
    builder.SetInsertPoint(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    if (DISubprogram *scope = function.getSubprogram())
      builder.SetCurrentDebugLocation(
          DILocation::get(scope->getContext(), scope->getLine(), 0, scope));
    Type *word = builder.getInt64Ty();
    StructType *type = StructType::get(builder.getPtrTy(), builder.getInt32Ty(), builder.getPtrTy(),
                                       builder.getInt32Ty());
    const auto member = [&](unsigned k) {
      Value *value = builder.CreateLoad(
          type->getElementType(k),
          builder.CreateStructGEP(type, function.getArg(function.arg_size() - 2), k));
      return k % 2 == 0 ? builder.CreatePtrToInt(value, word) : builder.CreateZExt(value, word);
    };
    Value *first = member(0);
    Value *inWholeWords = builder.CreateShl(builder.CreateSub(member(2), first), 3);
    Bound{function.getArg(function.arg_size() - 1), builder.getInt64(1),
          builder.CreateAdd(inWholeWords, member(3))}
        .require(builder);
  }

  [[nodiscard]] std::int64_t bytesOf(Type *type) const {
    return static_cast<std::int64_t>(layout.getTypeAllocSize(type));
  }

  Mark wholeOf(Value *start, Type *type) {
    ArrayType *array = arrayIn(type);
    return {Kind::Array, start, builder.getInt64(bytesOf(type)),
            std::max<std::int64_t>(1, bytesOf(array ? array->getElementType() : type))};
  }

  /// Puts the mark between an instruction and its users.
  void markResult(const Mark &mark) {
    auto &source = *cast<Instruction>(mark.pointer);
    const auto uses = to_vector(make_pointer_range(source.uses()));
    builder.SetInsertPoint(source.getParent(), std::next(source.getIterator()));
    Value *marked = mark.create(builder);
    for (Use *use : uses)
      use->set(marked);
    builder.SetInsertPoint(&source);
  }

  /// The parameters are those in <gpuc/detail/markers.hpp>.
  bool markForHeader(CallInst &call) {
    const StringRef name = nameInDetail(calleeName(call), "I");
    if (name != abi::names::markElement && name != abi::names::markArray)
      return false;
    const auto number = [&](unsigned k) {
      return cast<ConstantInt>(call.getArgOperand(k))->getSExtValue();
    };
    Mark mark{Kind::Array, call.getArgOperand(0), call.getArgOperand(2), number(1)};
    if (name == abi::names::markElement) {
      mark.kind = Kind::Element;
      mark.index = call.getArgOperand(3);
      mark.dimension = number(4);
    }
    call.replaceAllUsesWith(mark.create(builder));
    call.eraseFromParent();
    return true;
  }

  void markAddress(GetElementPtrInst &address) {
    if (address.getNumIndices() != 2 || !address.getType()->isPointerTy())
      return;
    Type *source = address.getSourceElementType();
    if (source->isStructTy())
      return markMember(address);
    if (!source->isArrayTy() || source->getArrayNumElements() == 0)
      return;
    Mark mark = wholeOf(&address, source);
    if (address.getName().starts_with("arrayidx")) {
      mark.kind = Kind::Element;
      mark.size = builder.getInt64(source->getArrayNumElements());
      mark.index = builder.CreateSExt(address.getOperand(2), builder.getInt64Ty());
      if (Bound{mark.index, builder.getInt64(1), mark.size}.plainlyHolds())
        return;
    } else if (!address.getName().starts_with("arraydecay")) {
      return;
    }
    markResult(mark);
  }

  void markMember(GetElementPtrInst &address) {
    Type *member = address.getResultElementType();
    // Clang copies a run of members, and passes a small struct, from its first member's address.
    const auto isCopied = [&](const User *user) { return isa<LoadInst, MemIntrinsic>(user); };
    if (address.getSourceElementType()->getStructNumElements() == 1 || !arrayIn(member) ||
        !address.hasName() || address.getName().starts_with("coerce") ||
        any_of(address.users(), isCopied))
      return;
    Mark mark = wholeOf(&address, member);
    mark.name = memberName(address);
    markResult(mark);
  }

  /// Clang has folded constant subscripts of a table, and the first clean-up would fold the load.
  void boundFolded(const Access &access) {
    builder.SetInsertPoint(access.instruction);
    std::int64_t offset = 0;
    const auto *table = dyn_cast<GlobalVariable>(
        GetPointerBaseWithConstantOffset(access.pointer->get(), offset, layout));
    if (!table || !table->hasInitializer())
      return;
    const std::string name = nameOfTable(*table);
    if (const auto *step = dyn_cast<GEPOperator>(access.pointer->get());
        step && step->getNumIndices() == 2 && step->getSourceElementType()->isArrayTy() &&
        step->getSourceElementType()->getArrayNumElements() != 0)
      Bound{builder.CreateSExt(step->getOperand(2), builder.getInt64Ty()),
            builder.getInt64(1),
            builder.getInt64(step->getSourceElementType()->getArrayNumElements()),
            1,
            -1,
            name}
          .require(builder);
    const std::int64_t bytes = access.bytes;
    Bound{builder.getInt64(offset),
          builder.getInt64(bytes),
          builder.getInt64(bytesOf(table->getValueType())),
          bytes,
          -1,
          name}
        .require(builder);
  }

  void boundLane(Instruction &use) {
    const auto *vector = cast<FixedVectorType>(use.getOperand(0)->getType());
    Bound{builder.CreateSExtOrTrunc(use.getOperand(use.getNumOperands() - 1), builder.getInt64Ty()),
          builder.getInt64(1), builder.getInt64(vector->getNumElements())}
        .require(builder);
  }

  [[nodiscard]] bool isSpansPointer(const Value *address) const {
    return isa<GetElementPtrInst>(address) && address->getName().starts_with("_M_ptr") &&
           function.hasFnAttribute(abi::spanUnitAttribute);
  }

  /// An iterator is made from a reference to the span's pointer, so it gets a marked copy.
  void markSpanArguments(CallInst &call) {
    for (Use &argument : call.args()) {
      if (!isSpansPointer(argument))
        continue;
      LoadInst *pointer = builder.CreateLoad(builder.getPtrTy(), argument);
      argument.set(createLocal(function, sizeof(void *), alignof(void *)));
      builder.CreateStore(pointer, argument);
      builder.SetInsertPoint(pointer);
      markSpan(*pointer);
      builder.SetInsertPoint(&call);
    }
  }

  void markSpan(LoadInst &load) {
    if (!isSpansPointer(load.getPointerOperand()))
      return;
    auto *member = cast<GetElementPtrInst>(load.getPointerOperand());
    const std::uint64_t unit = function.getFnAttributeAsParsedInteger(abi::spanUnitAttribute);
    Value *count =
        builder.getInt64(function.getFnAttributeAsParsedInteger(abi::spanCountAttribute));
    if (!function.hasFnAttribute(abi::spanCountAttribute)) {
      const unsigned other = member->hasAllZeroIndices() ? 1 : 0;
      count = builder.CreateLoad(builder.getInt64Ty(),
                                 builder.CreateStructGEP(member->getSourceElementType(),
                                                         member->getPointerOperand(), other));
    }
    markResult({Kind::Array, &load, builder.CreateMul(count, builder.getInt64(unit)),
                static_cast<std::int64_t>(unit)});
  }

  /// Returns the member that is an array of numbers and starts `offset` bytes into a type.
  Type *memberAt(Type *type, std::uint64_t offset) const {
    for (bool isMember = false; type->isAggregateType() && bytesOf(type) != 0;) {
      if (isMember && offset == 0 && type->isArrayTy() &&
          !innermostElement(type)->isAggregateType())
        return type;
      auto *record = dyn_cast<StructType>(type);
      // An array whose tail is all zeros is such a struct.
      isMember = record && !record->isLiteral();
      if (record) {
        const unsigned field = layout.getStructLayout(record)->getElementContainingOffset(offset);
        offset -= layout.getStructLayout(record)->getElementOffset(field);
        type = record->getElementType(field);
      } else {
        type = type->getArrayElementType();
        offset %= bytesOf(type);
      }
    }
    return nullptr;
  }

  /// Clang has folded the addresses within a constant table, and the optimiser would fold a load
  /// beyond its end as soon as a call is inlined.
  void markConstants(Instruction &user) {
    const auto *call = dyn_cast<CallBase>(&user);
    if (!isa<StoreInst, ReturnInst, SelectInst>(user) && (!call || isa<IntrinsicInst>(call)))
      return;
    for (Use &operand : user.operands()) {
      if (!isa<Constant>(operand) || !operand->getType()->isPointerTy())
        continue;
      std::int64_t offset = 0;
      auto *table =
          dyn_cast<GlobalVariable>(GetPointerBaseWithConstantOffset(operand, offset, layout));
      // Texts and virtual tables are known by their addresses.
      if (!table || !table->hasInitializer() || table->hasPrivateLinkage() ||
          table->getName().starts_with("_ZT") || !table->getValueType()->isAggregateType() ||
          offset < 0 || offset >= bytesOf(table->getValueType()))
        continue;
      Value *start = builder.CreateAddrSpaceCast(table, operand->getType());
      Value *marked = wholeOf(start, table->getValueType()).create(builder);
      if (offset != 0)
        marked = builder.CreateInBoundsPtrAdd(marked, builder.getInt64(offset));
      if (Type *member = memberAt(table->getValueType(), offset)) {
        Mark guess = wholeOf(marked, member);
        guess.kind = Kind::Guess;
        guess.unit = bytesOf(innermostElement(member));
        marked = guess.create(builder);
      }
      operand.set(marked);
    }
  }

  Function &function;
  const DataLayout &layout;
  IRBuilder<> builder;
};

} // namespace

Type *innermostElement(Type *type) {
  while (const ArrayType *array = arrayIn(type))
    type = array->getElementType();
  return type;
}

std::string nameOfTable(const GlobalVariable &table) {
  // A local table is named `f()::table`, or `__const.f.table`.
  const std::string name = table.getName().starts_with(".") ? "" : demangle(table.getName());
  return name.substr(name.find_last_of(":.") + 1);
}

bool isMark(const Value &value) {
  return isa<CallInst>(value) && calleeName(cast<CallInst>(value)) == markName;
}

std::optional<Mark> Mark::of(const Value &value) {
  if (!isMark(value))
    return std::nullopt;
  const auto &call = cast<CallInst>(value);
  const auto number = [&](unsigned k) {
    return cast<ConstantInt>(call.getArgOperand(k))->getSExtValue();
  };
  Mark mark{static_cast<Kind>(number(1)), call.getArgOperand(0),
            call.getArgOperand(2),        number(3),
            call.getArgOperand(4),        number(5)};
  getConstantStringInfo(call.getArgOperand(6), mark.name);
  return mark;
}

Value *Mark::create(IRBuilderBase &builder) const {
  CallInst *call =
      callByName(builder, markName, builder.getPtrTy(),
                 {builder.CreateAddrSpaceCast(pointer, builder.getPtrTy()),
                  builder.getInt64(static_cast<std::uint64_t>(kind)), size, builder.getInt64(unit),
                  index ? index : builder.getInt64(0), builder.getInt64(dimension),
                  sharedText(*builder.GetInsertBlock()->getModule(), name)});
  Function &callee = *call->getCalledFunction();
  callee.setDoesNotAccessMemory();
  callee.setDoesNotThrow();
  callee.setWillReturn();
  call->setCannotMerge();
  return builder.CreateAddrSpaceCast(call, pointer->getType());
}

void markArrays(Module &module) {
  for (Function &function : module) {
    if (!isLibrarysOwn(function)) {
      FunctionMarker(function).run();
      continue;
    }
    for (Instruction &instruction : instructions(function))
      if (isa<LoadInst, StoreInst, MemIntrinsic>(instruction))
        markConfined(instruction);
  }
}

} // namespace gpuc::codegen
