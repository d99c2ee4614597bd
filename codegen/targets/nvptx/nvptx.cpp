#include "abi/image_marks.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/linking.h"
#include "codegen/targets/nvptx/cycles.h"
#include "codegen/targets/nvptx/early_start.h"
#include "codegen/targets/nvptx/ptx_repairs.h"
#include "codegen/targets/targets.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <llvm/Analysis/ValueTracking.h>
#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;

struct Arch {
  StringLiteral name;
  /// This is the oldest version that serves, since a driver compiles no PTX that is newer than
  /// itself.
  unsigned ptxVersion;
};

constexpr std::array<Arch, 13> archs{{{"sm_70", 78},
                                      {"sm_75", 78},
                                      {"sm_80", 78},
                                      {"sm_86", 78},
                                      {"sm_87", 78},
                                      {"sm_88", 90},
                                      {"sm_89", 78},
                                      {"sm_90", 78},
                                      {"sm_100", 86},
                                      {"sm_103", 88},
                                      {"sm_110", 90},
                                      {"sm_120", 87},
                                      {"sm_121", 88}}};

const Arch *findArch(StringRef name) {
  return find_if(archs, [&](const Arch &arch) { return arch.name == name; });
}

bool knowsArch(StringRef arch) { return findArch(arch) != archs.end(); }

std::string features(StringRef arch) { return "+ptx" + std::to_string(findArch(arch)->ptxVersion); }

void makeKernel(Function &entry, unsigned threads) {
  entry.setCallingConv(CallingConv::PTX_Kernel);
  entry.setConvergent();
  entry.addFnAttr("nvvm.maxntid", std::to_string(threads != 0 ? threads : abi::blockThreads));
}

/// With more registers, a multiprocessor could not run all its threads.
void tuneSequence(Function &entry) { entry.addFnAttr("nvvm.maxnreg", "32"); }

unsigned binRoomFactor(const AtomicRMWInst &update) {
  // In scratch, all but 32-bit integers take a loop that lanes repeat when they meet.
  if (!update.getType()->isIntegerTy(32))
    return 2;
  // Lanes that add 1 at one address are counted, which is quicker than keeping them apart.
  const auto *operand = dyn_cast<ConstantInt>(update.getValOperand());
  return update.getOperation() == AtomicRMWInst::Add && operand && operand->isOne() ? 0 : 1;
}

Error linkVendor(Module &module, const Processor &processor) {
  if (Error error = linkBitcode(module, processor.vendorLibraries))
    return error;
  // The stated accuracy of libdevice is that with exact square roots.
  if (Function *reflect = module.getFunction("__nvvm_reflect")) {
    for (User *user : make_early_inc_range(reflect->users())) {
      auto *call = cast<CallInst>(user);
      if (constantText(call->getArgOperand(0)->stripPointerCasts()) == "__CUDA_PREC_SQRT") {
        call->replaceAllUsesWith(ConstantInt::get(call->getType(), 1));
        call->eraseFromParent();
      }
    }
  }
  return Error::success();
}

/// The back end copies and fills large objects a byte at a time.
void expandInWords(MemIntrinsic &call) {
  constexpr std::uint64_t large = 128;
  const auto *length = dyn_cast<ConstantInt>(call.getLength());
  auto *copy = dyn_cast<MemCpyInst>(&call);
  if (!length || length->getZExtValue() < large || call.isVolatile() || isa<MemMoveInst>(call))
    return;
  std::uint64_t word = std::gcd(length->getZExtValue(), 16);
  word = std::min(word, call.getDestAlign().valueOrOne().value());
  word = std::min(word, copy ? copy->getSourceAlign().valueOrOne().value() : 8);

  IRBuilder<> builder(&call);
  Type *type = word == 16 ? static_cast<Type *>(FixedVectorType::get(builder.getInt32Ty(), 4))
                          : builder.getIntNTy(8 * word);
  const auto [body, index] = SplitBlockAndInsertSimpleForLoop(
      builder.getInt64(length->getZExtValue() / word), call.getIterator());
  builder.SetInsertPoint(body);
  Value *value =
      copy ? builder.CreateAlignedLoad(type, builder.CreateGEP(type, copy->getRawSource(), index),
                                       Align(word))
           : builder.CreateBitCast(
                 builder.CreateVectorSplat(word, cast<MemSetInst>(call).getValue()), type);
  builder.CreateAlignedStore(value, builder.CreateGEP(type, call.getRawDest(), index), Align(word));
  call.eraseFromParent();
}

void addMark(Module &module, StringRef name) {
  constexpr unsigned globalMemory = 1;
  Type *type = Type::getInt8Ty(module.getContext());
  module.insertGlobalVariable(new GlobalVariable(type, false, GlobalValue::ExternalLinkage,
                                                 Constant::getNullValue(type), name,
                                                 GlobalValue::NotThreadLocal, globalMemory));
}

/// The back end has no atomic load through the read-only cache, and what nothing writes needs none.
void relaxIfConstant(LoadInst &load) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(load.getPointerOperand(), objects);
  if (all_of(objects, [](const Value *object) {
        const auto *argument = dyn_cast<Argument>(object);
        return argument && argument->onlyReadsMemory() && argument->hasNoAliasAttr();
      }))
    load.setAtomic(AtomicOrdering::NotAtomic);
}

void finish(Module &module, StringRef) {
  SmallVector<MemIntrinsic *> calls;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<MemIntrinsic>(&instruction))
        calls.push_back(call);
      else if (auto *load = dyn_cast<LoadInst>(&instruction); load && load->isAtomic())
        relaxIfConstant(*load);
  for (MemIntrinsic *call : calls)
    expandInWords(*call);
  breakCycles(module);
  addMark(module, abi::endFlagMark);
  if (awaitEarlierKernels(module))
    addMark(module, abi::earlyStartMark);
}

} // namespace

const Target nvptxTarget{
    .name = "NVPTX",
    .title = "an NVIDIA GPU",
    // The driver keeps a little of the 512 KiB.
    .mostFrameBytes = 510 << 10,
    .triple = "nvptx64-nvidia-cuda",
    .librarySuffix = "nvptx",
    .address = {1},
    .block = {0, Attribute::ByVal, "nvvm.grid_constant"},
    .disputedTypes = {"a `double`", "none"},
    // The highest level only repeats -O3's value numbering, which is slow on many loads.
    .optimisation = CodeGenOptLevel::Default,
    .isGpu = true,
    .barriersCountThreads = true,
    .hasSeparateLanes = true,
    .sharesLoops = true,
    // Without a launch bound, ptxas aims for 32 registers, and so waits for each load in turn.
    .manyRegisters = "nvvm.minctasm",
    .deviceScope = "device",
    .output = CodeGenFileType::AssemblyFile,
    .knowsArch = knowsArch,
    .features = features,
    .makeKernel = makeKernel,
    .tuneSequence = tuneSequence,
    .binRoomFactor = binRoomFactor,
    .linkVendor = linkVendor,
    .finish = finish,
    .repair = repairPtx};

} // namespace gpuc::codegen
