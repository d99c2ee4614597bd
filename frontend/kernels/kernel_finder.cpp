#include "frontend/kernels/kernel_finder.h"

#include "abi/names.h"
#include "frontend/kernels/device_functions.h"
#include "frontend/kernels/host_symbols.h"
#include "frontend/kernels/late_parsing.h"

#include "frontend/kernels/kernel_plan.h"
#include "frontend/kernels/type_graph.h"
#include "frontend/library/imports.h"
#include "frontend/library/traits.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Frontend/CompilerInstance.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Whether the last index is an `int` or narrower, and signed. A launch checks that it fits.
bool endsInNarrowIndex(const CXXRecordDecl &closure) {
  if (const std::optional<LoopShape> shape = loopShapeOf(closure))
    return shape->isNarrow;
  const ClassTemplateSpecializationDecl *items = spaceOf(closure, abi::names::gridItems);
  if (!items)
    return false;
  const QualType last = items->getTemplateArgs()[0].pack_elements().back().getAsType();
  return last->isSignedIntegerType() && closure.getASTContext().getTypeSize(last) <= 32;
}

} // namespace

bool lendHostTarget(CompilerInstance &compiler) {
  if (compiler.getAuxTarget() || !compiler.hasTarget())
    return false;
  compiler.setAuxTarget(&compiler.getTarget());
  return true;
}

KernelFinder::KernelFinder(CompilerInstance &instance) : compiler(instance) {
  parseTemplatesLate(instance);
  refuseLateIncludes(instance);
}

void KernelFinder::rewriteOpenMp(std::shared_ptr<const openmp::Rewrites> rewrites) {
  openMp = std::move(rewrites);
  if (openMp)
    openmp::applyRewrites(compiler.getPreprocessor(), *openMp);
}

bool KernelFinder::HandleTopLevelDecl(DeclGroupRef group) {
  for (Decl *decl : group)
    definitions.add(decl);
  return true;
}

void KernelFinder::HandleCXXStaticMemberVarInstantiation(VarDecl *variable) {
  definitions.add(variable);
}

std::vector<const FunctionDecl *> KernelFinder::findKernels() const {
  std::vector<const FunctionDecl *> kernels;
  for (const char *name : {abi::names::descriptorOf, abi::names::openMpDescriptorOf})
    if (const auto *descriptorOf =
            dyn_cast_or_null<FunctionTemplateDecl>(findInLibrary(compiler.getASTContext(), name)))
      for (const FunctionDecl *kernel : descriptorOf->specializations())
        if (kernel->hasBody() && !kernel->isInAnotherModuleUnit())
          kernels.push_back(kernel);
  return kernels;
}

KernelPlan KernelFinder::plan(llvm::ArrayRef<const FunctionDecl *> kernels) const {
  return planKernels(compiler.getASTContext(), std::vector(definitions.all), kernels, openMp.get());
}

bool KernelFinder::servesOtherFiles() const {
  return !findDeviceDefinitions(std::vector(definitions.all)).empty();
}

Unit KernelFinder::describe(llvm::ArrayRef<const FunctionDecl *> kernels,
                            std::vector<NamedDecl *> &hostSymbols) {
  Unit unit;
  TypeGraph graph(compiler.getSema(), unit.signatures, unit.errors);
  std::vector<Root> roots;
  unit.plan = plan(kernels);
  unit.signatures.kernels.resize(kernels.size());
  for (auto [number, function, kernel] : llvm::enumerate(kernels, unit.signatures.kernels)) {
    const ClassTemplateSpecializationDecl &closure = closureOf(*function);
    const llvm::ArrayRef<TemplateArgument> arguments = closure.getTemplateArgs().asArray();
    kernel.closure = graph.addClosure(closure);
    kernel.key = unit.signatures.types[kernel.closure].key;
    const KernelName &name = unit.plan.names[number];
    kernel.location = toLocation(compiler.getSourceManager(), name.location);
    kernel.rank = rankOfClosure(closure);
    kernel.knownAxes = unit.plan.knownAxes[number];
    const bool isOffered = unit.plan.isOffered(number);
    roots.push_back({memberOf<FunctionDecl>(closure, abi::names::item), &kernel.item,
                     endsInNarrowIndex(closure), isOffered});
    roots.back().qualifier = name.qualifier;
    roots.back().isWrapped = name.isWrapped;
    // One of the loops that a directive collapses may run only once.
    if (const std::optional<LoopShape> shape = loopShapeOf(closure))
      roots.back().mayBeThin = shape->added == 0;
    const auto *combine = memberOf<FunctionDecl>(closure, abi::names::combine);
    if (!combine)
      continue;
    roots.push_back({combine, &kernel.combine});
    roots.push_back({memberOf<FunctionDecl>(closure, abi::names::initial), &kernel.initial});
    const QualType value = arguments.front().getAsType();
    kernel.value = graph.add(value);
    const std::string why = graph.whyNotFlat(value);
    if (!why.empty() && isOffered)
      roots.back().refusal = "its values cannot be copied to a device, since " + why;
    else if (!why.empty())
      unit.errors.push_back({kernel.location,
                             "gpuc::reduce needs a flat type, and '" +
                                 unit.signatures.types[*kernel.value].name + "' is not: " + why +
                                 "; reduce indices in place of pointers",
                             {}});
  }

  for (const GlobalDecl function : findDeviceDefinitions(std::vector(definitions.all))) {
    roots.push_back({function, nullptr});
    if (function.getDecl()->hasAttr<WeakAttr>())
      unit.errors.push_back(
          {toLocation(compiler.getSourceManager(), function.getDecl()->getLocation()),
           "a [[gpuc::device]] function cannot be weak, since the host and the kernels could get "
           "different definitions",
           {}});
  }
  const std::size_t earlierErrors = unit.errors.size();
  HostSymbolFinder finder(compiler.getASTContext(), unit);
  Declarations declarations = generateKernelModule(compiler, definitions, roots, unit);
  while (finder.mayDispatch(declarations, graph) && finder.findCallees(declarations, roots)) {
    unit.module.reset();
    unit.context = std::make_unique<llvm::LLVMContext>();
    unit.signatures.deviceFunctions.clear();
    unit.errors.resize(earlierErrors);
    declarations = generateKernelModule(compiler, definitions, roots, unit);
  }
  finder.describe(declarations, graph);
  hostSymbols = graph.hostSymbols();
  return unit;
}

} // namespace gpuc::frontend
