#include "codegen/host/deferral/library_calls.h"

#include "abi/print_format.h"

#include <llvm/Analysis/ValueTracking.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// No small input or output is larger. To announce more than is used does no harm.
constexpr std::uint64_t smallBytes = 16;

/// Fails for a format that is not constant, or has `%n` or another conversion that is not plain.
bool addFormat(Effect &effect, CallBase &call, unsigned position) {
  StringRef format;
  if (!getConstantStringInfo(call.getArgOperand(position), format))
    return false;
  const std::optional<std::vector<abi::FormatPart>> parts = abi::parseFormat(format);
  if (!parts)
    return false;
  for (const abi::FormatPart &part : *parts) {
    if (part.argument == abi::FormatPart::Argument::None)
      continue;
    position += 1 + part.stars;
    if (position >= call.arg_size())
      return false;
    if (part.argument != abi::FormatPart::Argument::String)
      continue;
    // With a precision, the string need not have an end.
    Value *string = call.getArgOperand(position);
    if (part.starPrecision || !string->getType()->isPointerTy())
      return false;
    if (part.precision)
      effect.accesses.push_back(
          {Access::Kind::Read, string,
           ConstantInt::get(Type::getInt64Ty(call.getContext()), *part.precision)});
    else
      effect.accesses.push_back({Access::Kind::ReadString, string});
  }
  return true;
}

} // namespace

Effect effectOfLibraryCall(CallBase &call, const LibraryRule &rule) {
  Effect effect;
  if (rule.has(LibraryRule::UsesMore)) {
    effect.kind = Effect::Kind::Barrier;
    return effect;
  }
  effect.mayThrow = rule.has(LibraryRule::Throws);
  if (rule.has(LibraryRule::PrintsToStandardOutput))
    effect.precaution = Precaution::StandardOutput;
  // Where kernels work in place, no gate waits for those that are held back.
  if (rule.has(LibraryRule::ReadsClock))
    effect.precaution = Precaution::Clock;
  Value *bytes = rule.argument(call, 'n');
  for (const auto &[position, letter] : enumerate(rule.parameters)) {
    Value *argument = call.getArgOperand(position);
    if (letter == 'D' || (letter == 'd' && !bytes)) {
      effect.precaution = letter == 'D' ? Precaution::Free : Precaution::Delete;
      effect.subject = argument;
    } else if (StringRef("rRwd").contains(letter)) {
      const Access::Kind kind = letter == 'd'   ? Access::Kind::Free
                                : letter == 'w' ? Access::Kind::Write
                                                : Access::Kind::Read;
      effect.accesses.push_back({kind, argument, bytes, rule.argument(call, 'c')});
    } else if (letter == 'i' || letter == 'o') {
      effect.accesses.push_back(
          {letter == 'i' ? Access::Kind::Read : Access::Kind::Write, argument,
           ConstantInt::get(Type::getInt64Ty(call.getContext()), smallBytes)});
    } else if (letter == 's') {
      effect.accesses.push_back({Access::Kind::ReadString, argument});
    } else if (letter == 'F' || letter == 'O') {
      effect.precaution = letter == 'F' ? Precaution::File : Precaution::Stream;
      effect.subject = argument;
    } else if (letter == '%' && !addFormat(effect, call, position)) {
      effect.kind = Effect::Kind::Barrier;
    }
  }
  return effect;
}

} // namespace gpuc::codegen::deferral
