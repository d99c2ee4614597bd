#include "driver/host_passes.h"

#include "codegen/host_watch.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/Support/Path.h>

namespace gpuc::driver {
namespace {

void addHostChecks(clang::CompilerInvocation &invocation) {
  clang::CodeGenOptions &options = invocation.getCodeGenOpts();
  if (options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
    options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);

  std::vector<std::string> systemFolders;
  for (const auto &entry : invocation.getHeaderSearchOpts().UserEntries) {
    if (entry.Group < clang::frontend::System)
      continue;
    // The module names its files as -fdebug-prefix-map has renamed them.
    llvm::SmallString<256> folder(entry.Path);
    for (const auto &[from, to] : llvm::reverse(options.DebugPrefixMap))
      if (llvm::sys::path::replace_path_prefix(folder, from, to))
        break;
    systemFolders.emplace_back(folder);
  }
  options.PassBuilderCallbacks.emplace_back(
      [systemFolders](llvm::PassBuilder &builder) { codegen::watchHost(builder, systemFolders); });
}

} // namespace

void addHostPasses(clang::CompilerInstance &compiler, const OffloadOptions &options) {
  if (options.watches)
    addHostChecks(compiler.getInvocation());
}

} // namespace gpuc::driver
