#include "tools/gpuc-opt/signature_text.h"

#include "bundler/archive.h"

#include <llvm/Support/YAMLTraits.h>

using namespace gpuc::abi;

LLVM_YAML_IS_SEQUENCE_VECTOR(gpuc::abi::Type)
LLVM_YAML_IS_SEQUENCE_VECTOR(Field)
LLVM_YAML_IS_SEQUENCE_VECTOR(Kernel)

namespace llvm::yaml {
namespace {

/// Maps pairs of a key and a member. The text may leave out any of them.
template <class T> void map(IO &io, const char *key, T &member, auto &&...rest) {
  io.mapOptional(key, member);
  if constexpr (sizeof...(rest) != 0)
    map(io, rest...);
}

template <class Enum> void name(IO &io, Enum &value, std::initializer_list<const char *> names) {
  for (const auto &[number, each] : enumerate(names))
    io.enumCase(value, each, static_cast<Enum>(number));
}

} // namespace

template <> struct ScalarEnumerationTraits<gpuc::abi::Type::Kind> {
  static void enumeration(IO &io, gpuc::abi::Type::Kind &kind) {
    name(io, kind, {"scalar", "record", "array", "reference", "begin", "end", "forbidden"});
  }
};

template <> struct ScalarEnumerationTraits<Extent::Kind> {
  static void enumeration(IO &io, Extent::Kind &kind) {
    name(io, kind,
         {"fixed", "endPointer", "count", "function", "text", "allocation", "pointee", "global",
          "dispatch", "callee"});
  }
};

#define GPUC_MAP(Structure, ...)                                                                   \
  template <> struct MappingTraits<gpuc::abi::Structure> {                                         \
    static void mapping(IO &io, gpuc::abi::Structure &x) { map(io, __VA_ARGS__); }                 \
  };
GPUC_MAP(Location, "file", x.file, "line", x.line, "column", x.column)
GPUC_MAP(Axis, "lower", x.lower, "count", x.count)
GPUC_MAP(Extent, "kind", x.kind, "unit", x.unit, "offset", x.offset, "function", x.function)
GPUC_MAP(Field, "name", x.name, "type", x.type, "offset", x.offset, "bytes", x.bytes, "bitWidth",
         x.bitWidth, "bitOffset", x.bitOffset, "location", x.location)
GPUC_MAP(Type, "kind", x.kind, "name", x.name, "bytes", x.bytes, "alignment", x.alignment, "isFlat",
         x.isFlat, "fields", x.fields, "isLambda", x.isLambda, "isContainer", x.isContainer,
         "element", x.element, "extent", x.extent, "isTemporary", x.isTemporary, "isOwned",
         x.isOwned, "isReadOnly", x.isReadOnly, "isVouched", x.isVouched, "reason", x.reason, "fix",
         x.fix)
GPUC_MAP(Kernel, "location", x.location, "closure", x.closure, "rank", x.rank, "axis0",
         x.knownAxes[0], "axis1", x.knownAxes[1], "axis2", x.knownAxes[2], "axis3", x.knownAxes[3],
         "value", x.value, "item", x.item, "combine", x.combine, "initial", x.initial)

template <> struct MappingTraits<Signatures> {
  static void mapping(IO &io, Signatures &x) {
    std::vector<std::string> files(x.systemFiles.begin(), x.systemFiles.end());
    map(io, "types", x.types, "kernels", x.kernels, "systemFiles", files);
    x.systemFiles.insert(files.begin(), files.end());
  }
};

} // namespace llvm::yaml

namespace gpuc::codegen {

std::string formatSignatures(Signatures signatures) {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::yaml::Output output(out);
  output << signatures;
  return text;
}

llvm::Expected<Signatures> parseSignatures(llvm::MemoryBufferRef text) {
  Signatures signatures;
  const std::string name = "'" + text.getBufferIdentifier().str() + "'";
  if (text.getBufferIdentifier().ends_with(".yaml")) {
    llvm::yaml::Input input(text);
    input >> signatures;
    if (input.error())
      return llvm::createStringError(name + " is not valid; the mistake is shown above");
  } else {
    bundler::Decoder decoder(text.getBuffer());
    decoder(signatures);
    if (!decoder.succeeded())
      return llvm::createStringError(name + " is not valid; it must come from this gpuc's "
                                            "-save-temps, or have a name that ends in .yaml");
  }
  const auto isType = [&](TypeId type) { return type < signatures.types.size(); };
  const auto isSound = [&](const Type &type) {
    return isType(type.element) &&
           llvm::all_of(type.fields, [&](const Field &field) { return isType(field.type); });
  };
  if (!llvm::all_of(signatures.types, isSound) ||
      llvm::any_of(signatures.kernels, [&](const Kernel &kernel) {
        return !isType(kernel.closure) || !isType(kernel.value.value_or(0)) || kernel.rank - 1 > 3;
      }))
    return llvm::createStringError(
        name +
        " is not valid; it needs ranks from 1 to 4, and types by their positions in its list");
  return signatures;
}

} // namespace gpuc::codegen
