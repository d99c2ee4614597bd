// What the front end tells the rest of the compiler about a source file's kernels. None of it is
// in a bundle, but objects that wait for a device link (driver/link/stored_code.h) hold these
// structures in the order of their `fields`. A change to those needs a new version of that format.
//
// A kernel's signature is its closure's type within a graph of types. Every type that a closure
// reaches has a node, whether it can cross or not: only those that the kernel uses matter.
#pragma once

#include "abi/descriptor.h"

#include <array>
#include <map>
#include <optional>
#include <set>

namespace gpuc::abi {

/// Encodes or decodes, as the archive does.
template <class T> void optionalField(auto &archive, std::optional<T> &field, auto contents) {
  bool isSet = field.has_value();
  archive(isSet);
  if (isSet)
    contents(field ? *field : field.emplace());
}

struct Location {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;

  auto operator<=>(const Location &) const = default;
  [[nodiscard]] std::string fileAndLine() const { return file + ":" + std::to_string(line); }
  void fields(auto &archive) { archive(file, line, column); }
};

struct Note {
  Location location;
  std::string message;
};

/// An error in the user's program, or a remark on it.
struct Diagnostic {
  /// The last two are mistakes on the host too.
  enum class Cause : std::uint8_t { Limit, Fault, Race };

  Location location;
  std::string message;
  std::vector<Note> notes;
  Cause cause = Cause::Limit;
};

/// Why kernels that are offered cannot run, by their numbers.
using Refusals = std::map<std::size_t, Diagnostic>;

using TypeId = std::uint32_t;

struct Field {
  /// Empty for a base class, and for the members of a container.
  std::string name;
  TypeId type = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// For a bit-field, its width and where it starts within the byte at `offset`.
  unsigned bitWidth = 0;
  unsigned bitOffset = 0;
  Location location;

  void fields(auto &archive) { archive(name, type, offset, bytes, bitWidth, bitOffset, location); }
};

struct Type {
  enum class Kind : std::uint8_t {
    Scalar,
    Record,
    Array,
    Reference, ///< A pointer to one `element`.
    Begin,     ///< A pointer to a buffer of `element`s.
    End,       ///< A pointer to the end of the buffer whose `Begin` is at `extent.offset`.
    Forbidden,
    Last = Forbidden
  };

  Kind kind = Kind::Scalar;
  /// The same in every parse, and different for different types.
  std::string key;
  std::string name;
  std::uint64_t bytes = 0;
  std::uint32_t alignment = 1;
  bool isFlat = false;

  std::vector<Field> fields;
  /// A lambda, whose fields are its captures.
  bool isLambda = false;
  /// A container, none of whose own bytes a kernel may write.
  bool isContainer = false;

  TypeId element = 0;
  /// Its offset counts from the pointer itself.
  Extent extent;
  /// For a reference: to a temporary, so that a write would be lost.
  bool isTemporary = false;
  /// For a buffer: it is copied along with its container.
  bool isOwned = false;
  bool isReadOnly = false;
  /// For a buffer: it comes from `assume_disjoint`.
  bool isVouched = false;

  /// Why a forbidden type cannot cross, to follow the path's name, and what to do instead.
  std::string reason;
  std::string fix;

  /// Its members have taken the usual name.
  void stored(auto &archive) {
    archive(kind, key, name, bytes, alignment, isFlat, fields, isLambda, isContainer, element,
            extent, isTemporary, isOwned, isReadOnly, isVouched, reason, fix);
  }
};

struct Kernel {
  /// Joins the parses.
  std::string key;
  Location location;
  TypeId closure = 0;
  std::uint32_t rank = 1;
  /// The dimensions of the space that are constants where the kernel is launched.
  std::array<std::optional<Axis>, 4> knownAxes;
  /// The type of a reduction's value.
  std::optional<TypeId> value;
  /// The names of its functions in the parse's module. Only a reduction has the last two.
  std::string item;
  std::string combine;
  std::string initial;

  void fields(auto &archive) {
    archive(key, location, closure, rank, item, combine, initial);
    for (std::optional<Axis> &known : knownAxes)
      optionalField(archive, known, [&](Axis &axis) { archive(axis.lower, axis.count); });
    optionalField(archive, value, [&](TypeId &type) { archive(type); });
  }
};

/// A class, as one file sees it.
struct Layout {
  std::string type;
  std::string text;

  void fields(auto &archive) { archive(type, text); }
};

/// A `[[gpuc::device]]` function that a file defines for others, or expects of them.
struct DeviceFunction {
  std::string symbol;
  std::string name;
  Location location;
  bool isDefined = false;
  std::string type;
  /// Of all classes that its type leads to.
  std::vector<Layout> layouts;

  void fields(auto &archive) { archive(symbol, name, location, isDefined, type, layouts); }
};

struct Signatures {
  std::vector<Type> types;
  std::vector<Kernel> kernels;
  /// These are the keys of the functions and globals that `Extent::function` numbers.
  std::vector<std::string> hostSymbols;
  /// The libraries' headers that define functions of the module. Errors point at the user's code.
  std::set<std::string> systemFiles;
  std::vector<DeviceFunction> deviceFunctions;

  void fields(auto &archive) {
    std::vector<std::string> files(systemFiles.begin(), systemFiles.end());
    std::size_t typeCount = types.size();
    archive(kernels, hostSymbols, files, deviceFunctions, typeCount);
    systemFiles.insert(files.begin(), files.end());
    types.resize(typeCount);
    for (Type &type : types)
      type.stored(archive);
  }
};

/// The fields that a kernel uses, as a record and a position in it. Rule 5 is about these.
using UsedFields = std::set<std::pair<TypeId, std::size_t>>;

/// This attribute on a kernel's `item` says that its last index always fits an `int`.
inline constexpr const char *narrowIndexAttribute = "gpuc-narrow-index";

/// This attribute on an `item` says that the kernel is *offered*: its call can run on the host, so
/// that a refusal is no error, and the caller promises what cannot be proved about races.
inline constexpr const char *offeredAttribute = "gpuc-offered";

/// This attribute on an `item` says that a dimension may well have only one index, so that a race
/// is certain only if it shows along each.
inline constexpr const char *thinSpaceAttribute = "gpuc-thin-space";

/// These attributes on an `item` become `Descriptor::qualifier` and `Descriptor::isWrapped`.
inline constexpr const char *qualifierAttribute = "gpuc-qualifier";
inline constexpr const char *wrappedAttribute = "gpuc-wrapped";

/// This attribute on an `item` says that its file is compiled with `-fno-gpuc-fuse`.
inline constexpr const char *unfusedAttribute = "gpuc-unfused";
/// These attributes on a method of `std::span` give the size of its elements and, if the type fixes
/// it, their number.
inline constexpr const char *spanUnitAttribute = "gpuc-span-unit";
inline constexpr const char *spanCountAttribute = "gpuc-span-count";

/// This flag on the CPU's module says that its kernels are replayed, so that a debugger must find
/// their lines only in the host's code.
inline constexpr const char *replayedFlag = "gpuc.replayed";

/// This metadata on a kernel's `item` lists the globals that are the last fields of its closure.
inline constexpr const char *globalsMetadata = "gpuc.globals";
/// This lists the functions that a call through a pointer of the host's may lead to. Each is
/// followed by its place in the virtual table, or else by -1.
inline constexpr const char *calleesMetadata = "gpuc.callees";
/// In the type of an `Extent::Kind::Dispatch`, their pointers start here. What lies before is
/// forbidden, so that a kernel cannot take it for the virtual table itself.
inline constexpr std::int64_t calleesOffset = 1 << 15;

/// This attribute on a function that the link cannot supply holds the error for a kernel's call.
inline constexpr const char *missingAttribute = "gpuc-missing";

/// The front end calls this function, with a message, where it finds what no device can run.
inline constexpr const char *unsupportedMarker = "gpuc.unsupported";

inline constexpr const char *intrinsicsRefusal =
    "a kernel cannot use x86 intrinsics; write the loop in plain C++, and the CPU's version is "
    "vectorised";

} // namespace gpuc::abi
