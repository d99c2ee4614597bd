#include "driver/link/stored_code.h"

#include "bundler/archive.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/EndianStream.h>
#include <llvm/Support/SHA1.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

constexpr StringLiteral magic = "GPUCCODE";

std::string idOf(StringRef encoded) {
  return toHex(ArrayRef(SHA1::hash(arrayRefFromStringRef(encoded))).take_front(12), true);
}

/// Keys are digests of paths, and the link needs only to tell them apart.
void numberKeys(StoredCode &code) {
  StringMap<std::size_t> numbers;
  const auto renumber = [&](std::string &key) {
    key = std::to_string(numbers.try_emplace(key, numbers.size()).first->second);
  };
  SmallVector<abi::Signatures *> all{&code.host};
  for (StoredCode::Target &target : code.targets)
    all.push_back(&target.part.signatures);
  for (abi::Signatures *signatures : all) {
    for (abi::Type &type : signatures->types)
      renumber(type.key);
    for (abi::Kernel &kernel : signatures->kernels)
      renumber(kernel.key);
    for_each(signatures->hostSymbols, renumber);
  }
}

std::string frame(StringRef encoded) {
  SmallVector<std::uint8_t, 0> packed;
  compression::zlib::compress(arrayRefFromStringRef(encoded), packed);
  std::string rest;
  raw_string_ostream restOut(rest);
  support::endian::write<std::uint64_t>(restOut, {encoded.size(), packed.size()},
                                        endianness::little);
  restOut << toStringRef(packed);

  std::string bytes = magic.str();
  raw_string_ostream out(bytes);
  support::endian::write(out, storedCodeVersion, endianness::little);
  support::endian::write(out, bundler::checksum(rest), endianness::little);
  return bytes + rest;
}

/// Takes the first file's code off `section`.
Expected<StoredCode> readOne(StringRef &section) {
  const auto damaged = [] {
    return createStringError("the device code that an object has stored is damaged; rebuild it");
  };
  const DataExtractor data(section, true, 8);
  std::uint64_t at = magic.size();
  const std::uint32_t version = data.getU32(&at);
  const std::uint64_t expected = data.getU64(&at);
  const std::uint64_t restStart = at;
  const std::uint64_t size = data.getU64(&at);
  const StringRef packed = data.getBytes(&at, data.getU64(&at));
  if (!section.starts_with(magic))
    return damaged();
  if (version == 0 || version > storedCodeVersion)
    return createStringError("an object's device code has version " + Twine(version) +
                             ", and this gpuc knows versions up to " + Twine(storedCodeVersion) +
                             "; use the gpuc that compiled the file, or a later one");
  SmallVector<std::uint8_t, 0> encoded;
  if (packed.empty() || bundler::checksum(section.slice(restStart, at)) != expected ||
      errorToBool(compression::zlib::decompress(arrayRefFromStringRef(packed), encoded, size)))
    return damaged();
  section = section.drop_front(at).ltrim('\0');

  StoredCode code;
  bundler::Decoder decoder(toStringRef(encoded));
  decoder(code);
  if (!decoder.succeeded() || (code.targets.empty() && code.finished.empty()))
    return damaged();
  code.id = idOf(toStringRef(encoded));
  return code;
}

} // namespace

const codegen::Part *StoredCode::partFor(StringRef triple) const {
  const auto found =
      find_if(targets, [&](const Target &target) { return target.triple == triple; });
  return found == targets.end() ? nullptr : &found->part;
}

std::string storeCode(StoredCode &code) {
  numberKeys(code);
  bundler::Encoder encoder;
  encoder(code);
  code.id = idOf(encoder.bytes);

  std::string assembly;
  raw_string_ostream out(assembly);
  // It takes no memory, and --gc-sections must leave it.
  out << ".pushsection " << storedCodeSection << ",\"R\",@progbits\n";
  const std::string bytes = frame(encoder.bytes);
  constexpr std::size_t line = 1024;
  for (std::size_t k = 0; k < bytes.size(); k += line)
    (out << ".ascii \"").write_escaped(StringRef(bytes).substr(k, line)) << "\"\n";
  out << ".popsection\n";

  // No relocation refers to these, so the error for a missing one is gpuc's, which names the
  // kernel.
  std::set<StringRef> needed;
  for (const StoredCode::Target &target : code.targets)
    for (const abi::DeviceFunction &function : target.part.signatures.deviceFunctions)
      if (!function.isDefined && needed.insert(function.symbol).second)
        out << ".globl \"" << StringRef(function.symbol).ltrim('\1') << "\"\n";
  return assembly;
}

Expected<std::vector<StoredCode>> readStoredCode(const object::ObjectFile &file) {
  std::vector<StoredCode> all;
  StringSet<> ids;
  for (const object::SectionRef &section : file.sections()) {
    if (expectedToOptional(section.getName()) != storedCodeSection)
      continue;
    Expected<StringRef> bytes = section.getContents();
    if (!bytes)
      return bytes.takeError();
    while (!bytes->empty()) {
      Expected<StoredCode> code = readOne(*bytes);
      if (!code)
        return code.takeError();
      if (ids.insert(code->id).second)
        all.push_back(std::move(*code));
    }
  }
  return all;
}

} // namespace gpuc::driver
