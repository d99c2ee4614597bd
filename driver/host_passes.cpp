#include "driver/host_passes.h"

#include "codegen/host/deferral/deferral.h"
#include "codegen/host/host_watch.h"
#include "driver/remarks.h"
#include "frontend/support/diagnostics.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/Support/Path.h>

namespace gpuc::driver {
namespace {

/// Makes the module carry line numbers.
codegen::SourceLines trackLines(clang::CompilerInvocation &invocation) {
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
  return codegen::SourceLines(systemFolders);
}

} // namespace

void addHostPasses(clang::CompilerInstance &compiler, const OffloadOptions &options) {
  namespace deferral = codegen::deferral;
  auto &callbacks = compiler.getCodeGenOpts().PassBuilderCallbacks;
  if (options.watches)
    callbacks.emplace_back([lines = trackLines(compiler.getInvocation())](
                               llvm::PassBuilder &builder) { codegen::watchHost(builder, lines); });
  if (!options.defers)
    return;

  std::optional<deferral::Reporting> reporting;
  const auto remark = [&compiler](llvm::ArrayRef<deferral::LoopReport> loops) {
    if (compiler.hasSourceManager())
      frontend::remark(compiler.getSourceManager(), makeLoopRemarks(loops));
  };
  if (options.remarks)
    reporting = deferral::Reporting{trackLines(compiler.getInvocation()), remark};
  callbacks.emplace_back(
      [reporting](llvm::PassBuilder &builder) { deferral::registerDeferral(builder, reporting); });
}

} // namespace gpuc::driver
