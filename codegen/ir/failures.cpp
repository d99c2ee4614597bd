#include "codegen/ir/failures.h"

#include "abi/descriptor.h"
#include "abi/names.h"
#include "abi/print_format.h"
#include "codegen/ir/kernel_ir.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral fallbackAttribute = "gpuc-fallback";

struct Failure {
  std::string format;
  SmallVector<Value *, 2> arguments = {};
  bool hasCode = false;
};

std::string textOf(const CallBase &call, unsigned argument) {
  return argument < call.arg_size() ? constantText(call.getArgOperand(argument)).value_or("") : "";
}

std::string withDetail(const std::string &summary, const std::string &detail) {
  return detail.empty() ? summary : summary + ": " + detail;
}

/// `exception` is the call that allocates it. A device parse has no type information, so the type
/// is known by its constructor.
Failure describeThrow(const CallBase &exception) {
  for (const User *user : exception.users()) {
    const auto *call = dyn_cast<CallBase>(user);
    ItaniumPartialDemangler demangler;
    const std::string symbol = call ? calleeName(*call).str() : "";
    if (demangler.partialDemangle(symbol.c_str()) || !demangler.isCtorOrDtor())
      continue;
    const std::unique_ptr<char, decltype(&std::free)> type(
        demangler.getFunctionDeclContextName(nullptr, nullptr), &std::free);
    return {escaped(withDetail(std::string("the kernel threw ") + type.get(), textOf(*call, 1)))};
  }
  return {"the kernel threw an exception"};
}

/// `std::__throw_out_of_range_fmt` and its kin.
Failure describeLibraryThrow(CallBase &call, StringRef kind) {
  const bool isFormat = kind.consume_back("_fmt");
  const std::string summary = "the kernel threw std::" + kind.str();
  const std::string text = textOf(call, 0);
  const auto parts = abi::parseFormat(text);
  if (!isFormat || !parts || call.arg_size() > 3 || any_of(*parts, [](const abi::FormatPart &part) {
        return part.argument != abi::FormatPart::Argument::None &&
               part.argument != abi::FormatPart::Argument::Long;
      }))
    return {escaped(withDetail(summary, text))};
  return {withDetail(summary, text), to_vector(drop_begin(call.operand_values()))};
}

Failure describeAssertion(const std::string &condition) {
  return {condition.empty() ? "an assertion failed"
                            : "assertion '" + escaped(condition) + "' failed"};
}

std::optional<Failure> recognise(CallBase &call) {
  const StringRef symbol = calleeName(call);
  if (symbol == "__cxa_allocate_exception")
    return describeThrow(call);
  if (symbol == "__assert_fail")
    return describeAssertion(textOf(call, 0));
  if (is_contained({"__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid"}, symbol))
    return Failure{"the kernel threw an exception"};
  if (is_contained({"abort", "_ZSt9terminatev", "llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"},
                   symbol))
    return Failure{"the kernel aborted"};
  if (symbol == "exit" && call.arg_size() == 1)
    return Failure{abi::Site::exitFormat, {call.getArgOperand(0)}, true};
  // A virtual destructor brings a form that frees the object, although no kernel can allocate one.
  if (symbol.starts_with("_Zdl") && call.getFunction()->getName().ends_with("D0Ev"))
    return Failure{"the kernel deleted an object"};
  if (!symbol.starts_with("_Z") || !(call.doesNotReturn() || symbol.contains("_Error_formatter")))
    return std::nullopt;

  const std::string demangled = demangle(symbol);
  const StringRef name =
      StringRef(demangled).take_until([](char c) { return c == '(' || c == '['; });
  if (name == abi::names::fail)
    return Failure{"gpuc::fail(%lld)", {call.getArgOperand(0)}, true};
  if (name == abi::names::raise)
    return Failure{textOf(call, 0), {call.getArgOperand(1), call.getArgOperand(2)}};
  if (name == "std::__glibcxx_assert_fail" || name == "std::__replacement_assert")
    return describeAssertion(textOf(call, 3));
  if (name.starts_with("__gnu_debug::_Error_formatter::") ||
      name.ends_with("__libcpp_verbose_abort"))
    return Failure{"a check of the standard library failed"};
  if (const StringRef kind = name.split("::__throw_").second;
      name.starts_with("std::") && !kind.empty())
    return describeLibraryThrow(call, kind);
  return std::nullopt;
}

bool buildsText(const Instruction &instruction) {
  const StringRef symbol = calleeName(instruction);
  return symbol.starts_with("_ZNSo") ||
         any_of(std::array{"basic_string", "basic_ostream", "stringstream", "St7__cxx119to_string",
                           "St11logic_errorC", "St13runtime_errorC"},
                [&](StringRef part) { return symbol.contains(part); });
}

/// Returns the format of the first failure after a block, also in a function that does not return.
std::optional<std::string> failureAfter(const BasicBlock &start, unsigned calls) {
  for (const BasicBlock *block : depth_first(&start)) {
    const auto *call = dyn_cast_or_null<CallBase>(block->back().getPrevNode());
    const Function *callee = call && call->doesNotReturn() ? call->getCalledFunction() : nullptr;
    if (callee && callee->getName() == failureMarker) {
      const std::string format = textOf(*call, 0);
      return format.find("%l") == std::string::npos ? format : "the kernel gave up";
    }
    if (callee && !callee->isDeclaration() && calls != 0)
      return failureAfter(callee->getEntryBlock(), calls - 1);
  }
  return std::nullopt;
}

/// Where no return is left, a kernel fails as soon as it would use a string or a stream.
void skipMessages(Function &function) {
  df_iterator_default_set<BasicBlock *> returning;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      for_each(inverse_depth_first_ext(&block, returning), [](BasicBlock *) {});
  std::vector<std::pair<Instruction *, std::string>> found;
  for (BasicBlock &block : function) {
    const auto first = returning.contains(&block) ? block.end() : find_if(block, buildsText);
    constexpr unsigned mostCalls = 4;
    if (first != block.end())
      if (std::optional<std::string> format = failureAfter(block, mostCalls))
        found.emplace_back(&*first, *format);
  }
  for (const auto &[first, format] : found) {
    IRBuilder<> builder(first);
    createFailure(builder, format);
    changeToUnreachable(first);
  }
  if (!found.empty())
    removeUnreachableBlocks(function);
}

} // namespace

std::string escaped(StringRef text) {
  std::string format;
  for (const char character : text)
    format.append(character == '%' ? 2 : 1, character);
  return format;
}

std::optional<std::string> constantText(const Value *value) {
  StringRef text;
  if (!value->getType()->isPointerTy() || !getConstantStringInfo(value, text))
    return std::nullopt;
  return text.str();
}

CallInst *createFailure(IRBuilderBase &builder, const std::string &format,
                        ArrayRef<Value *> arguments, bool hasCode) {
  Module &module = *builder.GetInsertBlock()->getModule();
  FunctionCallee marker =
      module.getOrInsertFunction(failureMarker, builder.getVoidTy(), builder.getPtrTy(),
                                 builder.getInt64Ty(), builder.getInt64Ty(), builder.getInt1Ty());
  const auto argument = [&](std::size_t k) -> Value * {
    return k < arguments.size() && arguments[k]->getType()->isIntegerTy()
               ? builder.CreateSExtOrTrunc(arguments[k], builder.getInt64Ty())
               : builder.getInt64(0);
  };
  CallInst *call = builder.CreateCall(marker, {builder.CreateGlobalString(format), argument(0),
                                               argument(1), builder.getInt1(hasCode)});
  for (const Attribute::AttrKind kind :
       {Attribute::NoReturn, Attribute::NoMerge, Attribute::NoUnwind, Attribute::Cold})
    call->addFnAttr(kind);
  return call;
}

void markFallback(CallInst &failure) {
  failure.addFnAttr(Attribute::get(failure.getContext(), fallbackAttribute));
}

bool isFallback(const CallInst &failure) { return failure.hasFnAttr(fallbackAttribute); }

void cutFailures(Module &module) {
  for (Function &function : module) {
    std::vector<std::pair<CallBase *, Failure>> found;
    for (BasicBlock &block : function) {
      for (Instruction &instruction : block) {
        auto *call = dyn_cast<CallBase>(&instruction);
        if (std::optional<Failure> failure = call ? recognise(*call) : std::nullopt) {
          found.emplace_back(call, *failure);
          break;
        }
      }
    }
    for (const auto &[call, failure] : found) {
      IRBuilder<> builder(call);
      createFailure(builder, failure.format, failure.arguments, failure.hasCode);
    }
    for (const auto &[call, failure] : found)
      changeToUnreachable(call);
    if (!found.empty())
      removeUnreachableBlocks(function);
  }
  for (Function &function : module)
    skipMessages(function);
}

} // namespace gpuc::codegen
