#include "abi/image_marks.h"
#include "codegen/atomics.h"
#include "codegen/early_start.h"
#include "codegen/failures.h"
#include "codegen/library.h"
#include "codegen/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;

struct Arch {
  StringLiteral name;
  /// The oldest that serves, since a driver compiles no PTX that is newer than itself.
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

void makeKernel(Function &entry) {
  entry.setCallingConv(CallingConv::PTX_Kernel);
  entry.setConvergent();
  entry.addFnAttr("nvvm.maxntid", std::to_string(abi::blockThreads));
}

Error linkVendor(Module &module, StringRef, const std::string &libdevice) {
  if (Error error = linkBitcode(module, libdevice))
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

void finish(Module &module) {
  SmallVector<MemIntrinsic *> calls;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<MemIntrinsic>(&instruction))
        calls.push_back(call);
  for (MemIntrinsic *call : calls)
    expandInWords(*call);
  addMark(module, abi::endFlagMark);
  if (awaitEarlierKernels(module))
    addMark(module, abi::earlyStartMark);
}

/// LLVM stores the low bits of a register by naming the whole register. If a floating-point
/// instruction has written that, ptxas 13 stores its *value* converted to an integer. An explicit
/// `cvt` takes the bits, and costs nothing.
std::string spellOutTruncations(StringRef ptx) {
  const Regex store("^[[:space:]]*(@!?%p[0-9]+ "
                    "+)?st[^[:space:]]*\\.[bus](8|16|32)[[:space:]]+\\[[^]]*\\], (.*)$");
  const Regex name("%r[ds]?[0-9]+");
  std::string repaired;
  raw_string_ostream out(repaired);
  for (const StringRef line : split(ptx, '\n')) {
    SmallVector<StringRef, 4> parts;
    if (!line.contains("st.") || !store.match(line, &parts)) {
      out << line << "\n";
      continue;
    }
    std::string conversions;
    std::string values;
    StringRef rest = parts[3];
    for (SmallVector<StringRef, 1> found; name.match(rest, &found);) {
      const StringRef wide = found[0];
      const StringRef width = wide.starts_with("%rd")   ? "64"
                              : wide.starts_with("%rs") ? "16"
                                                        : "32";
      const std::string low = width == parts[2] ? wide.str() : "%low" + std::to_string(rest.size());
      // No register is narrower than 16 bits.
      if (width == "16" && parts[2] == "8")
        conversions += formatv(" .reg .b16 {0}; and.b16 {0}, {1}, 255;", low, wide);
      else if (width != parts[2])
        conversions += formatv(" .reg .b{0} {1}; cvt.u{0}.u{2} {1}, {3};",
                               parts[2] == "32" ? 32 : 16, low, width, wide);
      values += rest.take_front(wide.begin() - rest.begin()).str() + low;
      rest = rest.drop_front(wide.end() - rest.begin());
    }
    if (conversions.empty())
      out << line << "\n";
    else
      out << "\t{" << conversions << "\n"
          << line.drop_back(parts[3].size()) << values << rest << "\n\t}\n";
  }
  return repaired;
}

std::string repair(StringRef ptx) { return dropOldValues(spellOutTruncations(ptx)); }

} // namespace

const GpuTarget nvptxTarget{TargetKind::Nvptx,
                            "nvptx64-nvidia-cuda",
                            "device",
                            CodeGenFileType::AssemblyFile,
                            knowsArch,
                            features,
                            makeKernel,
                            linkVendor,
                            finish,
                            repair};

} // namespace gpuc::codegen
