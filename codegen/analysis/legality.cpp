#include "codegen/analysis/legality.h"

#include "abi/names.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/printing.h"
#include "codegen/ir/requirements.h"
#include "codegen/normalise/long_doubles.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Every back end has these. The math functions need a library on GPUs.
constexpr std::array portableIntrinsics{Intrinsic::abs,
                                        Intrinsic::arithmetic_fence,
                                        Intrinsic::bitreverse,
                                        Intrinsic::bswap,
                                        Intrinsic::canonicalize,
                                        Intrinsic::ceil,
                                        Intrinsic::copysign,
                                        Intrinsic::ctlz,
                                        Intrinsic::ctpop,
                                        Intrinsic::cttz,
                                        Intrinsic::donothing,
                                        Intrinsic::fabs,
                                        Intrinsic::floor,
                                        Intrinsic::fma,
                                        Intrinsic::fmuladd,
                                        Intrinsic::fshl,
                                        Intrinsic::fshr,
                                        Intrinsic::is_fpclass,
                                        Intrinsic::launder_invariant_group,
                                        Intrinsic::maximum,
                                        Intrinsic::maximumnum,
                                        Intrinsic::maxnum,
                                        Intrinsic::minimum,
                                        Intrinsic::minimumnum,
                                        Intrinsic::minnum,
                                        Intrinsic::nearbyint,
                                        Intrinsic::ptrmask,
                                        Intrinsic::rint,
                                        Intrinsic::round,
                                        Intrinsic::roundeven,
                                        Intrinsic::scmp,
                                        Intrinsic::sqrt,
                                        Intrinsic::strip_invariant_group,
                                        Intrinsic::trunc,
                                        Intrinsic::ucmp};

bool isPortable(const IntrinsicInst &call) {
  if (call.isAssumeLikeIntrinsic() || isa<MemIntrinsic, BinaryOpIntrinsic, MinMaxIntrinsic>(call) ||
      calleeName(call).starts_with("llvm.vector.reduce."))
    return true;
  return is_contained(portableIntrinsics, call.getIntrinsicID());
}

std::string readable(StringRef symbol) {
  ItaniumPartialDemangler demangler;
  // The demangler keeps pointers into this.
  const std::string text = symbol.str();
  if (demangler.partialDemangle(text.c_str()) || !demangler.isFunction())
    return demangle(symbol);
  const std::unique_ptr<char, decltype(&std::free)> name(
      demangler.getFunctionName(nullptr, nullptr), &std::free);
  return name.get();
}

constexpr const char *streams = "a kernel cannot use files or streams; it can call printf";
constexpr const char *variableArray = "a kernel cannot use alloca or an array of variable length; "
                                      "give the array a constant size";

std::string whyNotIntrinsic(const IntrinsicInst &call, const Target &target) {
  const StringRef name = calleeName(call);
  if (isPortable(call) || isMathIntrinsic(call.getIntrinsicID()) ||
      call.getIntrinsicID() == Intrinsic::threadlocal_address)
    return "";
  if (name.starts_with("llvm.x86."))
    return !target.isGpu ? "" : abi::intrinsicsRefusal;
  if (name.starts_with("llvm.stack"))
    return variableArray;
  if (name.starts_with("llvm.va_"))
    return "a kernel cannot call a function with a variable argument list; use a template";
  if (isa<ConstrainedFPIntrinsic>(call))
    return "a kernel always rounds to nearest; take it out of '#pragma STDC FENV_ROUND'";
  return "a kernel cannot use the built-in function '" + name.str() + "'";
}

std::string whyNotExternal(StringRef symbol) {
  const std::string name = readable(symbol);
  if (symbol.starts_with(abi::names::runtimePrefix))
    return "a kernel cannot launch another, or use gpuc::resident; write the inner launch as a "
           "loop, or launch over a gpuc::grid. Within a team, the scans take the team first";
  if (StringRef(name).starts_with("operator new") ||
      StringRef(name).starts_with("operator delete") ||
      is_contained({"malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign"},
                   name))
    return "a kernel cannot allocate or free memory; use a std::array, or allocate before the "
           "launch";
  if (is_contained({"fopen", "fclose", "fread", "fwrite", "fprintf", "fputs", "fflush", "open",
                    "read", "write", "__fprintf_chk"},
                   name) ||
      StringRef(name).contains("stream"))
    return streams;
  if (is_contained({"_exit", "_Exit", "quick_exit"}, name))
    return "a kernel cannot end the program at once; call exit or gpuc::fail";
  if (symbol.starts_with("__atomic_"))
    return "a kernel's atomics take at most 8 aligned bytes";
  if (symbol == "__dynamic_cast")
    return "a kernel cannot use dynamic_cast; use static_cast or a virtual function";
  return "a kernel cannot call '" + name +
         "', whose body is not in this file; define it in a header, mark its declaration "
         "[[gpuc::device]], or call it before the launch";
}

class Checker {
public:
  Checker(KernelIr &checked, const DeviceLibrary &functions)
      : kernel(checked), library(functions) {}

  std::string whyNot(const Instruction &instruction) {
    if (std::string why = explainPromotion(instruction); !why.empty())
      return why;
    if (const auto *call = dyn_cast<CallBase>(&instruction))
      if (std::string why = whyNotCall(*call); !why.empty())
        return why;
    if (const auto *local = dyn_cast<AllocaInst>(&instruction); local && !local->isStaticAlloca())
      return variableArray;
    if (isa<IndirectBrInst>(instruction))
      return "a kernel cannot use a computed goto; use a switch";
    if (std::string why = whyNotType(*instruction.getType()); !why.empty())
      return why;
    for (const Value *operand : instruction.operands()) {
      if (instruction.isAtomic() && operand->getType()->getScalarSizeInBits() > 64)
        return whyNotExternal("__atomic_");
      if (std::string why = whyNotValue(*operand); !why.empty())
        return why;
    }
    return "";
  }

private:
  [[nodiscard]] std::string whyNotCall(const CallBase &call) const {
    const StringRef name = calleeName(call);
    if (call.isInlineAsm())
      return "a kernel cannot use inline assembly";
    if (name == abi::unsupportedMarker)
      return constantText(call.getArgOperand(0)).value_or("a kernel cannot run this code");
    if (const std::optional<Print> print = recognisePrint(call))
      return print->problem;
    if (const DisputedType *type = findDisputed(*call.getFunctionType()))
      return refusal(*type);
    if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&call))
      return whyNotIntrinsic(*intrinsic, kernel.target);
    if (call.getFunctionType()->isVarArg() && !call.getCalledFunction()->isDeclaration())
      return "a kernel cannot call a function with a variable argument list; use a template";
    if (!call.getCalledFunction()->isDeclaration() || name == failureMarker ||
        markerOf(call) != Marker::None || isRequirement(call) || library.hasMathFunction(name))
      return "";
    if (const Attribute why = call.getCalledFunction()->getFnAttribute(abi::missingAttribute);
        why.isValid())
      return why.getValueAsString().str();
    return whyNotExternal(name);
  }

  static std::string refusal(const DisputedType &type) {
    return "a kernel cannot compute with '" + std::string(type.name) +
           "', which GPUs do not have; use 'double'";
  }

  static std::string whyNotType(const Type &type) {
    if (type.isIntegerTy() && type.getIntegerBitWidth() > 128 && type.getIntegerBitWidth() % 8 != 0)
      return "a kernel cannot compute with integers of more than 128 bits";
    const DisputedType *disputed = findDisputed(type);
    return disputed ? refusal(*disputed) : "";
  }

  std::string whyNotValue(const Value &value) {
    if (isa<Function>(value) || !isa<Constant>(value) || !seen.insert(&value).second)
      return "";
    const auto *global = dyn_cast<GlobalVariable>(&value);
    if (global && (!global->isConstant() || global->isDeclaration()))
      return refusal(*global);
    if (std::string why = whyNotType(*value.getType()); !why.empty())
      return why;
    for (const Value *part : cast<Constant>(value).operands())
      if (std::string why = whyNotValue(*part); !why.empty())
        return why;
    return "";
  }

  static std::string refusal(const GlobalVariable &global) {
    std::string name = demangle(global.getName());
    if (is_contained({"stdin", "stdout", "stderr"}, name))
      return streams;
    if (StringRef(name).starts_with("vtable for "))
      return "a kernel cannot construct a '" + name.substr(11) +
             "', whose virtual functions are defined in another file; define them in a header";
    if (StringRef(name).starts_with("guard variable for "))
      name.erase(0, StringRef("guard variable for ").size());
    // A local's name starts with that of its function.
    if (const std::size_t end = name.rfind(')'); end != std::string::npos)
      name.erase(0, name.find("::", end) + 2);
    return "a kernel cannot use '" + name +
           "' here: it is thread-local, weak, the library's own, of unknown size or initialised at "
           "its "
           "first use, or it is named in a recursive function, a constant or another file's "
           "function; capture a "
           "copy of it or a pointer to it, and pass that on";
  }

  KernelIr &kernel;
  const DeviceLibrary &library;
  SmallPtrSet<const Value *, 32> seen;
};

} // namespace

void checkLegality(KernelIr &kernel, const DeviceLibrary &library) {
  // One cause, such as a std::string, shows in many ways. The first on each line is enough.
  std::set<std::string> lines;
  Checker checker(kernel, library);
  const auto check = [&](const Instruction &instruction) {
    if (const std::string why = checker.whyNot(instruction);
        !why.empty() && lines.insert(kernel.locate(instruction).fileAndLine()).second)
      kernel.refuse(instruction, why);
  };
  const std::vector<Instruction *> instructions = kernel.instructions();
  // A launch also allocates, which is beside the point.
  for (const Instruction *instruction : instructions)
    if (calleeName(*instruction).starts_with(abi::names::runtimePrefix))
      check(*instruction);
  for (const Instruction *instruction : instructions)
    check(*instruction);
}

} // namespace gpuc::codegen
