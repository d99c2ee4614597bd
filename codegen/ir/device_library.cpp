#include "codegen/ir/device_library.h"

namespace gpuc::codegen {

using namespace llvm;

Expected<DeviceLibrary> DeviceLibrary::open(std::string directory, const Target &anyGpu) {
  DeviceLibrary library;
  library.folder = std::move(directory);
  LLVMContext context;
  Expected<std::unique_ptr<Module>> math = loadBitcode(library.pathOf(Part::Math, anyGpu), context);
  if (!math)
    return math.takeError();
  for (const Function &function : **math)
    if (!function.isDeclaration() && function.hasExternalLinkage())
      library.math.insert(function.getName());
  return library;
}

std::string DeviceLibrary::pathOf(Part part, const Target &target) const {
  constexpr std::array parts{"strings", "loops", "math"};
  return folder + "/" + parts[static_cast<std::size_t>(part)] + "-" + target.librarySuffix + ".bc";
}

Error DeviceLibrary::link(Module &module, Part part, const Target &target) const {
  StringSet<> before;
  for (const Function &function : module)
    if (!function.isDeclaration())
      before.insert(function.getName());
  if (Error error = linkBitcode(module, pathOf(part, target)))
    return error;
  for (Function &function : module) {
    if (function.isDeclaration() || before.contains(function.getName()))
      continue;
    forgetProcessor(function);
    function.removeFnAttr("no-builtins");
    if (part == Part::Loops && !function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(Attribute::AlwaysInline);
  }
  return Error::success();
}

} // namespace gpuc::codegen
