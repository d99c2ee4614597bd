#include "codegen/ir/printing.h"

#include "codegen/ir/failures.h"
#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = abi::FormatPart::Argument;

/// A string takes two of the 64 words that the device library's mask describes.
constexpr std::size_t mostArguments = 31;

bool matches(const Type &type, Kind kind) {
  switch (kind) {
  case Kind::Int:
  case Kind::Long:
    return type.isIntegerTy(32) || type.isIntegerTy(64);
  case Kind::Double:
    return type.isDoubleTy();
  default:
    return type.isPointerTy();
  }
}

Print parse(const std::string &format, ArrayRef<Value *> values) {
  Print print{format, {}, ""};
  const auto parts = abi::parseFormat(format);
  if (!parts)
    return {format,
            {},
            "a kernel's printf supports neither %n, long double, wide characters nor "
            "numbered arguments, and its format must be well formed"};
  const auto take = [&](Kind kind) {
    if (values.empty() || !matches(*values.front()->getType(), kind))
      print.problem = "the arguments of this printf do not match its format";
    else
      print.arguments.push_back({values.consume_front(), kind == Kind::String, nullptr});
  };
  for (const abi::FormatPart &part : *parts) {
    for (unsigned k = 0; k < part.stars; ++k)
      take(Kind::Int);
    if (part.argument != Kind::None)
      take(part.argument);
    if (part.argument != Kind::String || !print.problem.empty())
      continue;
    Print::Argument &string = print.arguments.back();
    if (part.starPrecision)
      string.precision = print.arguments.end()[-2].value;
    else if (part.precision)
      string.precision =
          ConstantInt::get(Type::getInt64Ty(string.value->getContext()), *part.precision);
  }
  if (print.arguments.size() > mostArguments)
    print.problem =
        "a kernel's printf takes at most " + std::to_string(mostArguments) + " arguments; split it";
  return print;
}

} // namespace

std::optional<Print> recognisePrint(const Instruction &instruction) {
  const StringRef name = calleeName(instruction);
  if (!is_contained({"printf", "__printf_chk", "puts", "putchar"}, name))
    return std::nullopt;
  const auto &call = cast<CallBase>(instruction);
  SmallVector<Value *> all(call.args());
  ArrayRef<Value *> values = ArrayRef(all).drop_front(name == "__printf_chk" ? 1 : 0);
  if (!call.use_empty())
    return Print{"",
                 {},
                 "a kernel cannot use what " + name.str() +
                     " returns; the host prints "
                     "after the launch"};
  if (name.starts_with("put"))
    return parse(name == "puts" ? "%s\n" : "%c", values);
  if (const std::optional<std::string> format = constantText(values.consume_front()))
    return parse(*format, values);
  return Print{"", {}, "the format of a kernel's printf must be a string literal"};
}

} // namespace gpuc::codegen
