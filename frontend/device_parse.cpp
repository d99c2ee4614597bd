#include "frontend/device_parse.h"

#include "frontend/library/imports.h"
#include "frontend/library/skipping.h"
#include "frontend/macros.h"
#include "frontend/preprocessing.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

class DeviceConsumer : public KernelFinder {
public:
  DeviceConsumer(CompilerInstance &instance, const Source &input, bool hides,
                 std::optional<Unit> &result)
      : KernelFinder(instance), source(input), hidesMacros(hides), unit(result) {
    rewriteOpenMp(source.rewrites);
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    if (source.isAbandoned &&
        (*source.isAbandoned || !libraryMacrosOf(compiler.getPreprocessor()).empty()))
      unit.emplace();
    return !unit && KernelFinder::HandleTopLevelDecl(group);
  }

  ASTDeserializationListener *GetASTDeserializationListener() override {
    return &builtinRenumberer();
  }

  bool shouldSkipFunctionBody(Decl *function) override { return hostOnly.contains(*function); }

  void HandleTranslationUnit(ASTContext &) override {
    std::vector<NamedDecl *> hostSymbols;
    if (!unit && !compiler.getDiagnostics().hasErrorOccurred() &&
        !(hidesMacros && ownCodeNamesVectorMacro(compiler.getSourceManager())))
      unit.emplace(describe(findKernels(), hostSymbols));
  }

private:
  const Source &source;
  bool hidesMacros;
  std::optional<Unit> &unit;
  HostOnlyCode hostOnly;
};

class DeviceAction : public ASTFrontendAction {
public:
  DeviceAction(const Source &input, bool hides) : source(input), hidesMacros(hides) {}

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
    else
      acceptHostModules(compiler);
    return std::make_unique<DeviceConsumer>(compiler, source, hidesMacros, unit);
  }

  const Source &source;
  bool hidesMacros;
  bool lendsTarget = false;
};

/// Nothing if the parse should be tried again with the vector macros.
std::optional<Unit> parse(const Source &source, const Reading &reading, bool hidesMacros) {
  DeviceAction action(source, hidesMacros);
  ReadingResult result = read(source, reading, action);
  if (hidesMacros && !action.unit)
    return std::nullopt;
  Unit unit = std::move(action.unit).value_or(Unit());
  if (!result.errors.empty() && !reading.triple.empty())
    result.errors.front().notes.push_back(
        {{}, "if no kernel needs this code, put it behind #ifndef __GPUC_DEVICE__"});
  llvm::append_range(unit.errors, result.errors);
  unit.headers = std::move(result.headers);
  return unit;
}

} // namespace

bool needsCpuParse(const Source &source) {
  return !source.libraryMacros.empty() || carriesText(source.text.getBuffer(), ParseKind::Cpu);
}

Unit runDeviceParse(const Source &source, const std::string &triple, Bodies bodies) {
  const ParseKind kind = triple.empty() ? ParseKind::Cpu : ParseKind::Gpu;
  if (carriesText(source.text.getBuffer(), kind))
    return *parse(source, {triple, source.predefines, carriedText(source.text.getBuffer(), kind)},
                  false);
  return readWithMacros(source, kind, [&](const std::string &predefines, bool isLast) {
    return parse(source, {triple, predefines, {}, bodies == Bodies::Likely}, !isLast);
  });
}

} // namespace gpuc::frontend
