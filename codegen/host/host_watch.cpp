#include "codegen/host/host_watch.h"

#include "abi/host_use.h"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::HostUse;

constexpr int none = -1;

/// What a function that is compiled elsewhere does with one of its arguments. The numbers are those
/// of arguments; the size is the product of two of them, or one byte.
struct LibraryUse {
  StringRef name;
  HostUse use;
  int pointer;
  int size = none;
  int count = none;
};

constexpr LibraryUse libraryUses[] = {
    {"memcpy", HostUse::Read, 1, 2},
    {"memcpy", HostUse::Write, 0, 2},
    {"mempcpy", HostUse::Read, 1, 2},
    {"mempcpy", HostUse::Write, 0, 2},
    {"memmove", HostUse::Read, 1, 2},
    {"memmove", HostUse::Write, 0, 2},
    {"memset", HostUse::Write, 0, 2},
    {"bzero", HostUse::Write, 0, 1},
    {"memcmp", HostUse::Read, 0, 2},
    {"memcmp", HostUse::Read, 1, 2},
    {"bcmp", HostUse::Read, 0, 2},
    {"bcmp", HostUse::Read, 1, 2},
    {"memchr", HostUse::Read, 0, 2},
    {"strlen", HostUse::Read, 0},
    {"puts", HostUse::Read, 0},
    {"fputs", HostUse::Read, 0},
    {"qsort", HostUse::Write, 0, 1, 2},
    {"fwrite", HostUse::Read, 0, 1, 2},
    {"fread", HostUse::Write, 0, 1, 2},
    {"write", HostUse::Read, 1, 2},
    {"pwrite", HostUse::Read, 1, 2},
    {"send", HostUse::Read, 1, 2},
    {"read", HostUse::Write, 1, 2},
    {"pread", HostUse::Write, 1, 2},
    {"recv", HostUse::Write, 1, 2},
    // std::ostream::write and std::istream::read, of libstdc++ and of libc++.
    {"_ZNSo5writeEPKcl", HostUse::Read, 1, 2},
    {"_ZNSi4readEPcl", HostUse::Write, 1, 2},
    {"_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl", HostUse::Read, 1, 2},
    {"_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE4readEPcl", HostUse::Write, 1, 2},
    {"free", HostUse::FreeBlock, 0},
    {"realloc", HostUse::FreeBlock, 0},
    {"reallocarray", HostUse::FreeBlock, 0},
    {"munmap", HostUse::Free, 0, 1},
    // The forms of operator delete and operator delete[].
    {"_ZdlPv", HostUse::Free, 0},
    {"_ZdaPv", HostUse::Free, 0},
    {"_ZdlPvm", HostUse::Free, 0, 1},
    {"_ZdaPvm", HostUse::Free, 0, 1},
    {"_ZdlPvSt11align_val_t", HostUse::Free, 0},
    {"_ZdaPvSt11align_val_t", HostUse::Free, 0},
    {"_ZdlPvmSt11align_val_t", HostUse::Free, 0, 1},
    {"_ZdaPvmSt11align_val_t", HostUse::Free, 0, 1},
};

/// Without what large files, unlocked streams and `_FORTIFY_SOURCE` add to a name.
StringRef plainName(StringRef name) {
  name.consume_back(".inline");
  name.consume_back("_unlocked");
  name.consume_back("64");
  if (name.starts_with("__mem") && name.consume_back("_chk"))
    name.consume_front("__");
  return name;
}

/// The linker keeps one copy of an inline function, which may be that of a file without the checks.
/// Under another name the two kinds stay apart. A function whose address is taken keeps its name,
/// so that the address stays the same in all files.
void separateFromPlainCopies(Function &function) {
  const Comdat *group = function.getComdat();
  if (!function.hasLinkOnceODRLinkage() || function.getName().ends_with(".checked") ||
      function.hasAddressTaken() || (group && group->getUsers().size() != 1))
    return;
  function.setName(function.getName() + ".checked");
  if (group)
    function.setComdat(function.getParent()->getOrInsertComdat(function.getName()));
}

class Instrumenter {
public:
  Instrumenter(Module &host, const SourceLines &source)
      : module(host), lines(source), builder(host.getContext()) {}

  void instrument(Function &function) {
    SmallVector<Instruction *> original(make_pointer_range(instructions(function)));
    // This comes first, since a check makes the variable's address escape.
    privateVariables.clear();
    for (Instruction *instruction : original)
      if (isa<AllocaInst>(instruction) && !PointerMayBeCaptured(instruction, true))
        privateVariables.insert(instruction);
    for (Instruction *instruction : original)
      checkUses(*instruction);
    recordCallSites(function, original);
  }

private:
  void checkUses(Instruction &instruction) {
    builder.SetInsertPoint(&instruction);
    if (auto *load = dyn_cast<LoadInst>(&instruction))
      check(HostUse::Read, load->getPointerOperand(), load->getType());
    else if (auto *store = dyn_cast<StoreInst>(&instruction))
      check(HostUse::Write, store->getPointerOperand(), store->getValueOperand()->getType());
    else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
      check(HostUse::Write, update->getPointerOperand(), update->getType());
    else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
      check(HostUse::Write, exchange->getPointerOperand(), exchange->getNewValOperand()->getType());
    else if (auto *call = dyn_cast<CallBase>(&instruction))
      checkCall(*call);
  }

  void checkCall(CallBase &call) {
    if (auto *transfer = dyn_cast<AnyMemTransferInst>(&call))
      check(HostUse::Read, transfer->getRawSource(), transfer->getLength());
    if (auto *fill = dyn_cast<AnyMemIntrinsic>(&call))
      check(HostUse::Write, fill->getRawDest(), fill->getLength());
    for (unsigned k = 0; k < call.arg_size(); ++k)
      if (call.isByValArgument(k))
        check(HostUse::Read, call.getArgOperand(k), call.getParamByValType(k));

    const StringRef name = plainName(call.getCalledOperand()->getName());
    // A C program may have a function of its own under one of the names.
    const auto fits = [&](int k, Type::TypeID type) {
      return k == none || (k < static_cast<int>(call.arg_size()) &&
                           call.getArgOperand(k)->getType()->getTypeID() == type);
    };
    const auto factor = [&](int k) {
      return k == none ? builder.getInt64(1)
                       : builder.CreateZExtOrTrunc(call.getArgOperand(k), builder.getInt64Ty());
    };
    for (const LibraryUse &known : libraryUses)
      if (known.name == name && fits(known.pointer, Type::PointerTyID) &&
          fits(known.size, Type::IntegerTyID) && fits(known.count, Type::IntegerTyID))
        check(known.use, call.getArgOperand(known.pointer),
              builder.CreateMul(factor(known.size), factor(known.count)));
  }

  void check(HostUse use, Value *pointer, Type *type) {
    check(use, pointer,
          builder.getInt64(module.getDataLayout().getTypeStoreSize(type).getKnownMinValue()));
  }

  void check(HostUse use, Value *pointer, Value *bytes) {
    if (pointer->getType() != builder.getPtrTy() ||
        privateVariables.contains(getUnderlyingObject(pointer)))
      return;
    Type *address = builder.getPtrTy();
    Constant *site = siteOf(*builder.GetInsertPoint());
    builder
        .CreateCall(module.getOrInsertFunction("__gpuc_check_host", builder.getVoidTy(), address,
                                               builder.getInt64Ty(), builder.getInt32Ty(), address),
                    {pointer, builder.CreateZExtOrTrunc(bytes, builder.getInt64Ty()),
                     builder.getInt32(static_cast<int>(use)),
                     site ? site : Constant::getNullValue(address)})
        ->setDoesNotThrow();
  }

  /// Each call of the user's leaves its line in a variable of the thread. A function puts the old
  /// line back when it ends, since its caller may be an algorithm that goes on.
  void recordCallSites(Function &function, ArrayRef<Instruction *> original) {
    SmallVector<Instruction *> calls;
    copy_if(original, std::back_inserter(calls), [&](Instruction *each) {
      return isa<CallBase>(each) && !isa<IntrinsicInst>(each) && siteOf(*each);
    });
    if (calls.empty())
      return;
    const auto findVariable = [&] {
      CallInst *call =
          builder.CreateCall(module.getOrInsertFunction("__gpuc_call_site", builder.getPtrTy()));
      call->setDoesNotThrow();
      return call;
    };
    // A coroutine may go on in another thread, and has no one caller.
    if (function.isPresplitCoroutine()) {
      for (Instruction *call : calls) {
        builder.SetInsertPoint(call);
        builder.CreateStore(siteOf(*call), findVariable());
      }
      return;
    }
    builder.SetInsertPointPastAllocas(&function);
    Value *variable = findVariable();
    Value *outer = builder.CreateLoad(builder.getPtrTy(), variable);
    for (Instruction *call : calls) {
      builder.SetInsertPoint(call);
      builder.CreateStore(siteOf(*call), variable);
    }
    for (Instruction *exit : original) {
      if (!isa<ReturnInst, ResumeInst>(exit) || exit->getParent()->getTerminatingMustTailCall())
        continue;
      builder.SetInsertPoint(exit);
      builder.CreateStore(outer, variable);
    }
  }

  /// The text "file:line"; null in a system header, and in code that has no line.
  Constant *siteOf(const Instruction &instruction) {
    const DILocation *location = instruction.getDebugLoc();
    if (!location || location->getLine() == 0)
      return nullptr;
    const auto [entry, isNew] = sites.try_emplace({location->getFile(), location->getLine()});
    if (!isNew)
      return entry->second;
    if (const std::optional<abi::Location> line = lines.ownLine(location))
      entry->second = builder.CreateGlobalString(line->fileAndLine(), "site", 0, &module);
    return entry->second;
  }

  Module &module;
  const SourceLines &lines;
  IRBuilder<> builder;
  /// The function's variables whose addresses nobody has, and which therefore cannot be resident.
  SmallPtrSet<const Value *, 32> privateVariables;
  DenseMap<std::pair<const DIFile *, unsigned>, Constant *> sites;
};

struct WatchHost : PassInfoMixin<WatchHost> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) const {
    // Bitcode that is compiled again, as under -save-temps, has its checks.
    if (module.getFunction("__gpuc_check_host"))
      return PreservedAnalyses::all();
    Instrumenter instrumenter(module, lines);
    for (Function &function : module) {
      if (function.isDeclaration() || function.hasFnAttribute(Attribute::Naked) ||
          function.hasFnAttribute(Attribute::DisableSanitizerInstrumentation))
        continue;
      instrumenter.instrument(function);
    }
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  SourceLines lines;
};

struct SeparateCopies : PassInfoMixin<SeparateCopies> {
  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    for_each(module, separateFromPlainCopies);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

} // namespace

void watchHost(PassBuilder &builder, const SourceLines &lines) {
  builder.registerPipelineStartEPCallback([lines](ModulePassManager &passes, OptimizationLevel) {
    passes.addPass(WatchHost{{}, lines});
  });
  // This comes later, since the embedding finds functions by their names at the pipeline's start.
  builder.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(SeparateCopies());
      });
}

} // namespace gpuc::codegen
