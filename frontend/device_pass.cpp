#include "frontend/device_pass.h"

#include "frontend/macros.h"
#include "frontend/preprocessing.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

class DeviceConsumer : public KernelFinder {
public:
  DeviceConsumer(CompilerInstance &instance, bool hides, std::optional<Unit> &result)
      : KernelFinder(instance), hidesMacros(hides), unit(result) {}

  void HandleTranslationUnit(ASTContext &) override {
    std::vector<CXXMethodDecl *> countFunctions;
    if (!compiler.getDiagnostics().hasErrorOccurred() &&
        !(hidesMacros && ownCodeNamesVectorMacro(compiler.getSourceManager())))
      unit.emplace(describe(findKernels(), countFunctions));
  }

private:
  bool hidesMacros;
  std::optional<Unit> &unit;
};

class DeviceAction : public ASTFrontendAction {
public:
  explicit DeviceAction(bool hides) : hidesMacros(hides) {}

  std::optional<Unit> unit;

private:
  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    lendsTarget = lendHostTarget(compiler);
    return ASTFrontendAction::BeginSourceFileAction(compiler);
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 llvm::StringRef) override {
    if (lendsTarget)
      compiler.setAuxTarget(nullptr);
    return std::make_unique<DeviceConsumer>(compiler, hidesMacros, unit);
  }

  bool hidesMacros;
  bool lendsTarget = false;
};

Unit parse(const Source &source, const Reading &reading, bool hidesMacros) {
  DeviceAction action(hidesMacros);
  ReadingResult result = read(source, reading, action);
  Unit unit = std::move(action.unit).value_or(Unit());
  llvm::append_range(unit.errors, result.errors);
  unit.headers = std::move(result.headers);
  return unit;
}

} // namespace

bool needsCpuPass(const Source &source) {
  return !source.libraryMacros.empty() || carriesText(source.text.getBuffer(), PassKind::Cpu);
}

Unit runDevicePass(const Source &source, const std::string &triple) {
  const PassKind kind = triple.empty() ? PassKind::Cpu : PassKind::Gpu;
  if (carriesText(source.text.getBuffer(), kind))
    return parse(source, {triple, source.predefines, carriedText(source.text.getBuffer(), kind)},
                 false);
  if (kind == PassKind::Gpu)
    if (Unit unit = parse(source, {triple, predefinesFor(source, kind, true), {}}, true);
        unit.module)
      return unit;
  // The file depends on the vector macros, or does not parse without them.
  return parse(source, {triple, predefinesFor(source, kind, false), {}}, false);
}

} // namespace gpuc::frontend
