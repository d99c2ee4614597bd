#include "codegen/host/boundary/host_module.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen::boundary {
namespace {

using namespace llvm;
using Kind = abi::CallSite::Kind;

/// The module's own two marks belong to a byte of code that nothing runs. "R" keeps the note from
/// `--gc-sections`. The tests serve link-time optimisation, which joins the files' assembly, and
/// ignores all definitions of the symbol if another object's prevails. The group must then go too.
constexpr const char *definition = R"(
.ifndef {0}
.set {0}, 0
.ifdef {0}
.pushsection .text.{0}, "axG", @progbits, {0}{6}, comdat
.L{0}.code: int3
.section {1}, "awoG", @progbits, .L{0}.code, {0}{6}, comdat
.L{0}.mark: .long .L{0}.code - ., 1
.quad {3}
.section {2}, "awoG", @progbits, .L{0}.code, {0}{6}, comdat
.L{0}.wide: .quad .L{0}.code - .
.long 1
.quad {3}
.section {4}, "aw", @progbits
.byte 0
.section .data.{0}, "awG", @progbits, {0}{6}, comdat
.weak {0}, __start_{4}, __stop_{4}
.hidden {0}, __start_{4}, __stop_{4}
.type {0}, @object
.balign 8
{0}: .quad .L{0}.idle, 0, 0, -1, __start_{4}, __stop_{4}, .L{0}.mark, .L{0}.wide
.L{0}.idle: .quad -1, 0
.size {0}, . - {0}
.section .note.gpuc, "aGR", @note, {0}{6}, comdat
.balign 4
.long 5, 4, {5}
.asciz "gpuc"
.balign 4
.long {0} - .
.popsection
.endif
.endif
)";

bool isCall(Kind kind) {
  return kind == Kind::Call || kind == Kind::IndirectCall || kind == Kind::RetainingCall ||
         kind == Kind::HookedCall;
}

/// Returns the size of what an argument leads to, as far as its type or its variable tell.
std::uint64_t bytesAt(const CallBase &call, unsigned position) {
  const Value *pointer = call.getArgOperand(position);
  const DataLayout &layout = call.getDataLayout();
  if (Type *type = call.getParamByValType(position))
    return layout.getTypeAllocSize(type);
  if (const std::uint64_t bytes = call.getParamDereferenceableBytes(position))
    return bytes;
  bool mayBeNull = false;
  bool mayBeFreed = false;
  return isa<AllocaInst, GlobalVariable>(pointer)
             ? pointer->getPointerDereferenceableBytes(layout, mayBeNull, mayBeFreed)
             : 0;
}

bool mayLeadToData(const Value *argument) {
  const auto *global = dyn_cast<GlobalVariable>(argument);
  return argument->getType() == PointerType::getUnqual(argument->getContext()) &&
         !isa<ConstantData, Function>(argument) && !(global && global->isConstant());
}

void hideFromSanitizers(GlobalVariable &variable) {
  GlobalValue::SanitizerMetadata metadata;
  metadata.NoAddress = metadata.NoHWAddress = true;
  variable.setSanitizerMetadata(metadata);
}

} // namespace

HostModule::HostModule(Module &host, bool isBitcode)
    : module(host), builder(host.getContext()),
      record(new GlobalVariable(module,
                                ArrayType::get(builder.getInt8Ty(), sizeof(abi::HostModule)), false,
                                GlobalValue::ExternalLinkage, nullptr, abi::hostModuleName)) {
  record->setVisibility(GlobalValue::HiddenVisibility);
  record->setAlignment(Align(alignof(abi::HostModule)));
  // A linker does not see the group of a bitcode file, and could discard it for a native object's
  // after it has chosen the bitcode's symbol. So the two have different names.
  module.appendModuleInlineAsm(formatv(definition, abi::hostModuleName, abi::marksSection,
                                       abi::wideMarksSection, abi::markStamp, abi::flagsSection,
                                       abi::hostModuleNote, isBitcode ? ".bitcode" : "")
                                   .str());
  const bool isWide =
      module.getCodeModel() == CodeModel::Medium || module.getCodeModel() == CodeModel::Large;
  marks = MDBuilder(module.getContext())
              .createPCSections({{isWide ? abi::wideMarksSection : abi::marksSection,
                                  {builder.getInt64(abi::markStamp)}}});
}

void HostModule::mark(Function &function) const {
  function.setMetadata(
      LLVMContext::MD_pcsections,
      MDNode::concatenate(function.getMetadata(LLVMContext::MD_pcsections), marks));
}

/// The runtime changes these at any time. An atomic load would not be folded into the comparison.
Value *HostModule::load(Value *base, std::size_t offset, Type *type) {
  LoadInst *value = builder.CreateLoad(
      type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, offset), true);
  value->setNoSanitizeMetadata();
  return value;
}

GlobalVariable *HostModule::flagFor(const Crossing &crossing) {
  GlobalVariable *&flag = flags[{crossing.callee, crossing.kind}];
  if (!flag) {
    flag = new GlobalVariable(module, builder.getInt8Ty(), false, GlobalValue::PrivateLinkage,
                              builder.getInt8(0), "gpuc.flag");
    flag->setSection(abi::flagsSection);
    flag->setExternallyInitialized(true);
    hideFromSanitizers(*flag);
  }
  return flag;
}

Value *HostModule::needsGate(const Crossing &crossing) {
  Type *word = builder.getInt64Ty();
  const auto shared = [&](std::size_t offset) {
    return load(load(record, offsetof(abi::HostModule, words), builder.getPtrTy()), offset, word);
  };
  if (crossing.kind == Kind::Synchronise)
    return builder.CreateIsNotNull(shared(offsetof(abi::HostWords, unpublished)));
  if (crossing.kind != Kind::Return && crossing.kind != Kind::IndirectCall)
    return builder.CreateIsNotNull(load(flagFor(crossing), 0, builder.getInt8Ty()));
  Value *address = builder.CreatePtrToInt(crossing.words.front(), word);
  if (crossing.kind == Kind::Return)
    return builder.CreateICmpUGT(address, shared(offsetof(abi::HostWords, returnLimit)));
  Value *offset =
      builder.CreateSub(address, load(record, offsetof(abi::HostModule, ownBegin), word));
  return builder.CreateICmpUGE(offset, load(record, offsetof(abi::HostModule, ownBytes), word));
}

Constant *HostModule::siteFor(const Crossing &crossing, ArrayRef<Argument> pointers) {
  SmallVector<std::uint16_t, 4> bytes(make_second_range(pointers));
  Constant *&site = sites[{{crossing.callee, crossing.kind}, bytes}];
  if (site)
    return site;
  bytes.resize(abi::CallSite::mostPointers);
  Constant *sizes = ConstantDataArray::get(module.getContext(), bytes);
  StructType *type = StructType::get(builder.getInt32Ty(), builder.getInt32Ty(),
                                     builder.getInt8Ty(), builder.getInt8Ty(), sizes->getType());
  auto *variable =
      new GlobalVariable(module, type, true, GlobalValue::PrivateLinkage, nullptr, "gpuc.site");
  const auto distanceTo = [&](Constant *target) -> Constant * {
    if (!target)
      return builder.getInt32(0);
    return ConstantExpr::getTrunc(
        ConstantExpr::getSub(ConstantExpr::getPtrToInt(target, builder.getInt64Ty()),
                             ConstantExpr::getPtrToInt(variable, builder.getInt64Ty())),
        builder.getInt32Ty());
  };
  // The callee's own address would make the loader bind it at once, and not at its first call.
  const auto flag = flags.find({crossing.callee, crossing.kind});
  variable->setInitializer(ConstantStruct::get(
      type, distanceTo(crossing.callee ? DSOLocalEquivalent::get(crossing.callee) : nullptr),
      distanceTo(flag == flags.end() ? nullptr : flag->second),
      builder.getInt8(static_cast<std::uint8_t>(crossing.kind)), builder.getInt8(pointers.size()),
      sizes));
  // In a shared section, it would keep its callee from `--gc-sections`.
  if (crossing.callee)
    variable->setSection((".rodata.gpuc_site." + Twine(sites.size())).str());
  variable->setAlignment(Align(alignof(abi::CallSite)));
  hideFromSanitizers(*variable);
  return site = variable;
}

void HostModule::test(const Crossing &crossing, Instruction &before) {
  builder.SetInsertPoint(&before);
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(needsGate(crossing), &before, false,
                                MDBuilder(module.getContext()).createUnlikelyBranchWeights()));
  builder.SetCurrentDebugLocation(before.getDebugLoc());

  SmallVector<Argument> pointers;
  if (isCall(crossing.kind))
    for (const Use &argument : cast<CallBase>(before).args())
      // The place for a result holds only leftovers.
      if (mayLeadToData(argument) &&
          !cast<CallBase>(before).paramHasAttr(argument.getOperandNo(), Attribute::StructRet))
        pointers.emplace_back(
            argument, std::min<std::uint64_t>(
                          bytesAt(cast<CallBase>(before), argument.getOperandNo()), 0xffff));
  ArrayRef<Argument> rest = pointers;
  do {
    const ArrayRef<Argument> some = rest.take_front(abi::CallSite::mostPointers);
    rest = rest.drop_front(some.size());
    SmallVector<Value *> words{siteFor(crossing, some)};
    for (Value *word : crossing.words)
      words.push_back(word->getType()->isPointerTy()
                          ? word
                          : builder.CreateZExtOrTrunc(word, builder.getInt64Ty()));
    if (!some.empty() && crossing.words.empty())
      words.push_back(words.front());
    append_range(words, make_first_range(some));
    const auto types = to_vector(map_range(words, std::mem_fn(&Value::getType)));
    CallInst *gate = builder.CreateCall(
        FunctionType::get(builder.getVoidTy(), types, false),
        load(record, offsetof(abi::HostModule, gate), builder.getPtrTy()), words);
    gate->setDoesNotThrow();
    gate->setTailCallKind(CallInst::TCK_NoTail);
    gate->setNoSanitizeMetadata();
    // The quick instruction selector of -O0 does not know that convention.
    if (!before.getFunction()->hasOptNone())
      gate->setCallingConv(CallingConv::PreserveMost);
  } while (!rest.empty());
}

} // namespace gpuc::codegen::boundary
