#include "driver/paths.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/Path.h>

namespace gpuc::driver {

using namespace llvm;

void PathMap::apply(std::string &path) const {
  for (const auto &[from, to] : prefixes) {
    if (path.starts_with(from)) {
      path.replace(0, from.size(), to);
      return;
    }
  }
}

void PathMap::apply(Module &module) const {
  if (prefixes.empty() && folder.empty())
    return;
  DebugInfoFinder finder;
  finder.processModule(module);
  SetVector<DIFile *> files;
  for (const DICompileUnit *unit : finder.compile_units())
    files.insert(unit->getFile());
  for (const DISubprogram *function : finder.subprograms())
    files.insert(function->getFile());
  for (const DIScope *scope : finder.scopes())
    files.insert(scope->getFile());
  files.remove(nullptr);

  std::string start = folder;
  apply(start);
  for (DIFile *file : files) {
    std::string name = file->getFilename().str();
    if (sys::path::is_relative(name) && !start.empty())
      file->replaceOperandWith(1, MDString::get(module.getContext(), start));
    apply(name);
    file->replaceOperandWith(0, MDString::get(module.getContext(), name));
  }
}

void PathMap::apply(abi::Signatures &signatures) const {
  for (abi::Kernel &kernel : signatures.kernels)
    apply(kernel.location.file);
  for (abi::DeviceFunction &function : signatures.deviceFunctions)
    apply(function.location.file);
  for (abi::Type &type : signatures.types) {
    for (abi::Field &field : type.fields)
      apply(field.location.file);
    // An unnamed type is spelled "(lambda at FILE:LINE:COLUMN)".
    constexpr StringLiteral at = " at ";
    for (std::size_t k = type.name.find(at); k != std::string::npos; k = type.name.find(at, k)) {
      k += at.size();
      std::string rest = type.name.substr(k);
      apply(rest);
      type.name.replace(k, std::string::npos, rest);
    }
  }
  std::set<std::string> files;
  for (std::string file : signatures.systemFiles) {
    apply(file);
    files.insert(std::move(file));
  }
  signatures.systemFiles = std::move(files);
}

void PathMap::apply(bundler::Manifest &manifest) const {
  for (std::string &location : manifest.kernels)
    apply(location);
  for (std::vector<abi::Descriptor> &target : manifest.targets) {
    for (abi::Descriptor &descriptor : target) {
      for (abi::Site &site : descriptor.sites)
        apply(site.location);
      std::set<std::uint32_t> locations;
      for (const abi::Access &access : descriptor.footprint.accesses)
        if (locations.insert(access.location).second)
          apply(descriptor.footprint.texts[access.location]);
    }
  }
}

} // namespace gpuc::driver
