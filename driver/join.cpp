#include "driver/join.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/FormatVariadic.h>

namespace gpuc::driver {
namespace {

using namespace abi;

constexpr const char *advice = "; make it the same with and without __GPUC_DEVICE__ and the macros "
                               "of the CPU's vector units, such as __AVX__";

class LayoutComparison {
public:
  LayoutComparison(const Signatures &hostSide, const Signatures &deviceSide)
      : host(hostSide), device(deviceSide) {
    for (const Type &type : host.types)
      hostTypes.try_emplace(type.key, &type);
  }

  /// The first difference in what the kernel uses.
  std::optional<Diagnostic> check(std::size_t kernel, const UsedFields &used) {
    const Kernel &ours = host.kernels[kernel];
    const Kernel &theirs = device.kernels[kernel];
    difference.reset();
    equal.clear();
    compareTypes(host.types[ours.closure], device.types[theirs.closure]);
    for (const auto &[a, b] :
         llvm::zip(host.types[ours.closure].fields, device.types[theirs.closure].fields))
      compareTypes(host.types[a.type], device.types[b.type]);
    if (ours.value)
      compareTypes(host.types[*ours.value], device.types[*theirs.value]);
    for (const auto &[id, position] : used) {
      const Type &record = device.types[id];
      // A type that only the device has is that of a field which differs.
      if (const Type *same = hostTypes.lookup(record.key)) {
        compareField(*same, record, record.fields[position]);
        compareTypes(*same, record);
      }
    }
    if (difference && difference->location.line == 0)
      difference->location = ours.location;
    else if (difference)
      difference->notes.push_back({ours.location, "in this kernel"});
    return difference;
  }

private:
  void report(const Location &where, const std::string &message) {
    if (!difference)
      difference = Diagnostic{where, message + advice, {}};
  }

  static std::string nameOf(const Signatures &side, const Type &record, const Field &field) {
    if (record.isLambda)
      return "the capture '" + field.name + "'";
    return field.name.empty() ? "the '" + side.types[field.type].name + "' in '" + record.name + "'"
                              : "the field '" + field.name + "' of '" + record.name + "'";
  }

  static std::string layoutOf(const Signatures &side, const Field &field) {
    const Type &type = side.types[field.type];
    if (field.bitWidth != 0)
      return llvm::formatv("'{0}', {1} bits at bit {2}", type.name, field.bitWidth,
                           8 * field.offset + field.bitOffset);
    return llvm::formatv("'{0}', size {1}, alignment {2}, offset {3}", type.name, type.bytes,
                         type.alignment, field.offset);
  }

  /// Unnamed fields are told apart by their types, and then by their order.
  static const Field *counterpart(const Signatures &side, const Type &record, const Field &field,
                                  const Signatures &otherSide, const Type &other) {
    const auto isAlike = [&](const Signatures &owner, const Field &each) {
      return each.name == field.name &&
             (!field.name.empty() || owner.types[each.type].key == side.types[field.type].key);
    };
    auto earlier = std::count_if(record.fields.data(), &field,
                                 [&](const Field &each) { return isAlike(side, each); });
    for (const Field &each : other.fields)
      if (isAlike(otherSide, each) && earlier-- == 0)
        return &each;
    return nullptr;
  }

  void compareField(const Type &ours, const Type &theirs, const Field &field) {
    const Field *same = counterpart(device, theirs, field, host, ours);
    if (!same)
      return report(field.location, nameOf(device, theirs, field) + " exists on a GPU (" +
                                        layoutOf(device, field) + "), but not on the host");
    const Type &a = host.types[same->type];
    const Type &b = device.types[field.type];
    if (a.key == b.key)
      compareTypes(a, b);
    if (a.key != b.key || a.kind != b.kind || same->offset != field.offset ||
        same->bitWidth != field.bitWidth || same->bitOffset != field.bitOffset ||
        (a.kind == Type::Kind::Array && a.bytes != b.bytes))
      report(same->location, nameOf(host, ours, *same) + " has two layouts: on the host " +
                                 layoutOf(host, *same) + "; on a GPU " + layoutOf(device, field));
  }

  /// Flat types and lambdas must agree in everything; other records, in the fields that are used.
  void compareTypes(const Type &ours, const Type &theirs) {
    if (ours.kind != theirs.kind || !equal.insert(&theirs).second)
      return;
    if (ours.kind == Type::Kind::Array || ours.kind == Type::Kind::Begin ||
        (ours.kind == Type::Kind::Reference && host.types[ours.element].isLambda))
      compareTypes(host.types[ours.element], device.types[theirs.element]);
    if (ours.kind == Type::Kind::Begin || ours.extent.isOfPointer())
      compareSizes(host.types[ours.element], device.types[theirs.element]);
    const bool isWhole = ours.isFlat || theirs.isFlat || ours.isLambda;
    if (isWhole) {
      for (const Field &field : ours.fields)
        if (!counterpart(host, ours, field, device, theirs))
          report(field.location, nameOf(host, ours, field) + " exists on the host (" +
                                     layoutOf(host, field) + "), but not on a GPU");
      for (const Field &field : theirs.fields)
        if (!counterpart(device, theirs, field, host, ours))
          compareField(ours, theirs, field);
      for (const Field &field : theirs.fields)
        compareField(ours, theirs, field);
    }
    if (isWhole || ours.alignment < theirs.alignment)
      compareSizes(ours, theirs);
  }

  void compareSizes(const Type &ours, const Type &theirs) {
    if (ours.bytes != theirs.bytes || ours.alignment != theirs.alignment)
      report({},
             llvm::formatv("'{0}' has two layouts: on the host size {1}, alignment {2}; on a GPU "
                           "size {3}, alignment {4}",
                           ours.name, ours.bytes, ours.alignment, theirs.bytes, theirs.alignment));
  }

  const Signatures &host;
  const Signatures &device;
  llvm::StringMap<const Type *> hostTypes;
  std::set<const Type *> equal;
  std::optional<Diagnostic> difference;
};

} // namespace

bool hasSameKernels(const Signatures &host, const Signatures &device) {
  return host.hostSymbols == device.hostSymbols &&
         std::ranges::equal(host.kernels, device.kernels, {}, &Kernel::key, &Kernel::key);
}

std::vector<Diagnostic> matchKernels(const Signatures &host, Signatures &device) {
  llvm::StringMap<unsigned> hostCounts;
  llvm::StringMap<std::vector<const Kernel *>> candidates;
  for (const Kernel &kernel : host.kernels)
    ++hostCounts[kernel.key];
  for (const Kernel &kernel : device.kernels)
    candidates[kernel.key].push_back(&kernel);

  std::vector<Diagnostic> errors;
  std::vector<Kernel> matched;
  for (const Kernel &kernel : host.kernels) {
    const std::vector<const Kernel *> &found = candidates[kernel.key];
    if (found.empty())
      errors.push_back({kernel.location,
                        std::string("this kernel is missing, or has other template arguments or "
                                    "index types, when the file is compiled for a GPU") +
                            advice,
                        {}});
    else if (found.size() > 1 || hostCounts[kernel.key] > 1)
      errors.push_back({kernel.location,
                        "several kernels come from this place and cannot be told apart; write the "
                        "lambda in a function's body, or use a named function object",
                        {}});
    else
      matched.push_back(*found.front());
  }
  device.kernels = std::move(matched);

  for (Type &type : device.types) {
    if (!type.extent.namesHostSymbol() || type.kind == Type::Kind::Forbidden)
      continue;
    type.extent.function = llvm::find(host.hostSymbols, device.hostSymbols[type.extent.function]) -
                           host.hostSymbols.begin();
    if (type.extent.function == host.hostSymbols.size()) {
      type.kind = Type::Kind::Forbidden;
      type.reason = "the kernel reaches only when the file is compiled for a GPU";
      type.fix = llvm::StringRef(advice).drop_front(2);
    }
  }
  return errors;
}

Refusals compareLayouts(const Signatures &host, const Signatures &device,
                        const std::vector<UsedFields> &used) {
  LayoutComparison comparison(host, device);
  Refusals errors;
  for (const auto &[kernel, fields] : llvm::enumerate(used))
    if (std::optional<Diagnostic> difference = comparison.check(kernel, fields))
      errors.emplace(kernel, std::move(*difference));
  return errors;
}

} // namespace gpuc::driver
