#include "driver/inspect.h"

#include "bundler/bundle.h"
#include "driver/link/stored_code.h"
#include "driver/remarks.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FormatVariadic.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

void describeKernel(raw_ostream &out, const bundler::Manifest &manifest, std::size_t kernel) {
  const abi::Descriptor &descriptor = manifest.targets.back()[kernel];
  if (!descriptor.refusal.empty()) {
    out << "  kernel " << manifest.nameOf(kernel) << ": refused: " << descriptor.refusal << "\n";
    return;
  }
  out << formatv("  kernel {0}: {1} over {2} dimension{3}\n", manifest.nameOf(kernel),
                 launchOf(descriptor), descriptor.rank, descriptor.rank == 1 ? "" : "s");
  for (const auto &[number, object] : enumerate(descriptor.objects))
    if (!object.isValue)
      out << "    " << object.name << ": " << directionOf(descriptor, number) << "\n";
}

Error describeStoredCode(raw_ostream &out, const object::ObjectFile &file, const Twine &name) {
  Expected<std::vector<StoredCode>> all = readStoredCode(file);
  if (!all)
    return all.takeError();
  for (const StoredCode &code : *all) {
    if (code.targets.empty())
      continue;
    out << name << ": " << code.origin.source << ", code for the device link, version "
        << storedCodeVersion << "\n  targets: cpu" << (code.archs.empty() ? "" : ", ")
        << join(code.archs, ", ") << "\n";
    for (const abi::Kernel &kernel : code.host.kernels)
      out << "  kernel " << kernel.location.fileAndLine() << ": waits for the link\n";
    for (const abi::DeviceFunction &function : code.targets[0].part.signatures.deviceFunctions)
      out << (function.isDefined ? "  defines " : "  needs ") << function.name << ": "
          << function.type << "\n";
  }
  return Error::success();
}

Error describeObject(raw_ostream &out, const object::ObjectFile &file, const Twine &name) {
  for (const object::SectionRef &section : file.sections()) {
    if (expectedToOptional(section.getName()) != StringRef(bundler::bundleSection))
      continue;
    Expected<StringRef> contents = section.getContents();
    if (!contents)
      return contents.takeError();
    for (std::string_view bytes = *contents; !bytes.empty();) {
      std::string problem;
      const std::optional<bundler::Manifest> manifest = bundler::readBundle(bytes, problem);
      if (!manifest)
        return createStringError(problem);
      out << name << ": " << manifest->source << ", bundle version " << manifest->version
          << "\n  targets: " << manifest->imageNames() << "\n";
      for (std::size_t kernel = 0; kernel < manifest->kernels.size(); ++kernel)
        describeKernel(out, *manifest, kernel);
    }
  }
  return file.isRelocatableObject() ? describeStoredCode(out, file, name) : Error::success();
}

Error describe(raw_ostream &out, const object::Binary &binary, const Twine &name) {
  if (const auto *file = dyn_cast<object::ObjectFile>(&binary))
    return describeObject(out, *file, name);
  const auto *archive = dyn_cast<object::Archive>(&binary);
  if (!archive)
    return createStringError(
        "it is no object file; for bitcode from -flto, inspect the linked file");
  Error unreadable = Error::success();
  for (const object::Archive::Child &child : archive->children(unreadable)) {
    Expected<std::unique_ptr<object::Binary>> member = child.getAsBinary();
    if (!member)
      return member.takeError();
    if (Error error = describe(out, **member, name + "(" + (*member)->getFileName() + ")"))
      return error;
  }
  return unreadable;
}

} // namespace

Expected<std::string> inspect(const std::string &path) {
  Expected<object::OwningBinary<object::Binary>> binary = object::createBinary(path);
  if (!binary)
    return createFileError(path, binary.takeError());
  std::string text;
  raw_string_ostream out(text);
  if (Error error = describe(out, *binary->getBinary(), path))
    return createFileError(path, std::move(error));
  return text.empty() ? path + ": no kernels\n" : text;
}

} // namespace gpuc::driver
