#include "frontend/kernels/host_symbols.h"

#include "frontend/kernels/device_functions.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/VTableBuilder.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

bool isInSystemHeader(const Decl &decl) {
  const SourceManager &sources = decl.getASTContext().getSourceManager();
  return sources.isInSystemHeader(sources.getExpansionLoc(decl.getLocation()));
}

class CandidateFinder : public DynamicRecursiveASTVisitor {
public:
  CandidateFinder() { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(Decl *decl) override {
    return !decl || (!isa<TranslationUnitDecl>(decl) && isInSystemHeader(*decl)) ||
           DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }

  bool VisitCXXMethodDecl(CXXMethodDecl *method) override {
    return !method->isVirtual() || isa<CXXDestructorDecl>(method) || add(method);
  }

  bool VisitCallExpr(CallExpr *call) override {
    called.insert(call->getCallee()->IgnoreParenImpCasts());
    return true;
  }

  bool VisitDeclRefExpr(DeclRefExpr *use) override {
    auto *function = dyn_cast<FunctionDecl>(use->getDecl());
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(function);
    return called.contains(use) || (method && !method->isStatic()) || add(function);
  }

  bool VisitLambdaExpr(LambdaExpr *lambda) override {
    CXXMethodDecl *invoker = lambda->getLambdaClass()->getLambdaStaticInvoker();
    return !invoker || !invoker->isUsed() || add(invoker);
  }

  llvm::SetVector<FunctionDecl *> found;

private:
  /// A kernel's copy of a weak function need not be the one that the link keeps. Of the functions
  /// without a body, the math library's can run.
  bool add(FunctionDecl *function) {
    if (function && !function->isTemplated() && !function->isWeak() && !function->isConsteval() &&
        !function->isDeleted() && !function->isMultiVersion() &&
        (function->hasBody() || (isInSystemHeader(*function) && !isDeviceFunction(*function))))
      found.insert(function->getCanonicalDecl());
    return true;
  }

  llvm::SmallPtrSet<const Expr *, 32> called;
};

/// Finds one function's virtual calls, and the types of the pointers that it calls through.
class CallFinder : public DynamicRecursiveASTVisitor {
public:
  bool TraverseLambdaExpr(LambdaExpr *) override { return true; }

  bool VisitCallExpr(CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee); method && method->isVirtual())
      methods.insert(method->getCanonicalDecl());
    else if (const QualType type = call->getCallee()->getType();
             !callee && type->isFunctionPointerType())
      types.push_back(type->getPointeeType());
    return true;
  }

  [[nodiscard]] bool mayCall(const FunctionDecl &function) const {
    if (const auto *method = dyn_cast<CXXMethodDecl>(&function); method && method->isVirtual())
      return methods.contains(method->getCanonicalDecl()) ||
             llvm::any_of(method->overridden_methods(),
                          [&](const CXXMethodDecl *base) { return mayCall(*base); });
    return llvm::any_of(types, [&](QualType type) {
      return function.getASTContext().hasSameFunctionTypeIgnoringExceptionSpec(type,
                                                                               function.getType());
    });
  }

private:
  llvm::SmallPtrSet<const CXXMethodDecl *, 8> methods;
  std::vector<QualType> types;
};

bool callsThroughPointer(const llvm::Constant *constant) {
  const auto *function = dyn_cast<llvm::Function>(constant);
  return function && llvm::any_of(llvm::instructions(*function), [](const llvm::Instruction &each) {
           const auto *call = dyn_cast<llvm::CallBase>(&each);
           return call && call->isIndirectCall();
         });
}

/// A table of constant pointers may lead to variables.
bool mayChange(const llvm::Constant &constant, unsigned depth = 4) {
  if (const auto *global = dyn_cast<llvm::GlobalVariable>(&constant);
      global && (!global->isConstant() || global->isDeclaration()))
    return !global->getName().starts_with("_ZT");
  return depth != 0 && !isa<llvm::Function>(constant) &&
         llvm::any_of(constant.operand_values(), [&](const llvm::Value *part) {
           return isa<llvm::Constant>(part) && mayChange(*cast<llvm::Constant>(part), depth - 1);
         });
}

/// The others stay as they are, and a kernel that uses one is refused.
bool crossesByReference(const llvm::GlobalVariable &global, const VarDecl &variable) {
  const QualType type = variable.getType();
  return mayChange(global) && !global.isThreadLocal() && !isInSystemHeader(variable) &&
         !variable.isWeak() && !type->isIncompleteType();
}

/// As a definition, it cannot be taken for another file's variable of the same name.
void keepApart(llvm::GlobalVariable &global, const VarDecl &variable) {
  if (variable.isExternallyVisible() || !global.isDeclaration())
    return;
  global.setInitializer(llvm::Constant::getNullValue(global.getValueType()));
  global.setConstant(false);
  global.setLinkage(llvm::GlobalValue::InternalLinkage);
  global.setExternallyInitialized(true);
}

} // namespace

/// A kernel that calls through a pointer may reach every callee.
std::vector<const llvm::Constant *> HostSymbolFinder::reachedFrom(const abi::Kernel &kernel) const {
  llvm::SetVector<const llvm::Constant *, std::vector<const llvm::Constant *>> reached;
  const auto add = [&](const llvm::Value *value) {
    if (isa_and_nonnull<llvm::GlobalValue, llvm::ConstantExpr, llvm::ConstantAggregate>(value))
      reached.insert(cast<llvm::Constant>(value));
  };
  for (const std::string *name : {&kernel.item, &kernel.combine, &kernel.initial})
    add(unit.module->getFunction(*name));
  for (std::size_t k = 0; k < reached.size(); ++k) {
    const llvm::Constant *constant = reached[k];
    llvm::for_each(constant->operand_values(), add);
    if (const auto *function = dyn_cast<llvm::Function>(constant))
      for (const llvm::Instruction &instruction : llvm::instructions(*function))
        llvm::for_each(instruction.operand_values(), add);
    if (!callees.empty() && callsThroughPointer(constant))
      for (const Callee &callee : callees)
        add(unit.module->getFunction(callee.symbol));
  }
  return reached.takeVector();
}

bool HostSymbolFinder::mayDispatch(const Declarations &declarations, TypeGraph &graph) const {
  for (const llvm::GlobalVariable &global : unit.module->globals())
    if (const auto *variable = dyn_cast_or_null<VarDecl>(declarations.lookup(&global));
        variable && crossesByReference(global, *variable))
      graph.add(variable->getType());
  return graph.hasDispatch();
}

bool HostSymbolFinder::findCallees(const Declarations &declarations, std::vector<Root> &roots) {
  CallFinder calls;
  bool hasCalls = false;
  for (const abi::Kernel &kernel : unit.signatures.kernels)
    for (const llvm::Constant *function : reachedFrom(kernel))
      if (const Decl *decl = declarations.lookup(function); decl && callsThroughPointer(function))
        hasCalls = calls.TraverseStmt(decl->getBody());
  if (hasCalls && !candidates) {
    CandidateFinder finder;
    finder.TraverseAST(context);
    candidates.emplace(finder.found.begin(), finder.found.end());
  }
  const std::size_t earlier = callees.size();
  for (FunctionDecl *function : candidates.value_or(std::vector<FunctionDecl *>()))
    if (calls.mayCall(*function) &&
        !llvm::is_contained(llvm::map_range(callees, std::mem_fn(&Callee::function)), function))
      roots.push_back({GlobalDecl(function), &callees.emplace_back(Callee{function}).symbol});
  return callees.size() != earlier;
}

void HostSymbolFinder::describe(const Declarations &declarations, TypeGraph &graph) {
  llvm::LLVMContext &llvmContext = unit.module->getContext();
  llvm::SmallVector<llvm::Metadata *> listed;
  for (const Callee &callee : callees) {
    const auto *method = dyn_cast<CXXMethodDecl>(callee.function);
    const std::int64_t place =
        method && method->isVirtual()
            ? static_cast<std::int64_t>(sizeof(void *) *
                                        cast<ItaniumVTableContext>(context.getVTableContext())
                                            ->getMethodVTableIndex(method))
            : -1;
    graph.addCallee(*callee.function, place);
    listed.push_back(llvm::ValueAsMetadata::get(unit.module->getNamedValue(callee.symbol)));
    listed.push_back(llvm::ValueAsMetadata::get(
        llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(llvmContext), place)));
  }
  for (const abi::Kernel &kernel : unit.signatures.kernels) {
    llvm::SmallVector<llvm::Metadata *> globals;
    const std::vector<const llvm::Constant *> reached = reachedFrom(kernel);
    for (const llvm::Constant *constant : reached) {
      auto *global = dyn_cast<llvm::GlobalVariable>(const_cast<llvm::Constant *>(constant));
      auto *variable = dyn_cast_or_null<VarDecl>(const_cast<Decl *>(declarations.lookup(constant)));
      if (!global || !variable || !crossesByReference(*global, *variable))
        continue;
      // A static with a guard may have no value yet.
      if (const auto *guard =
              unit.module->getNamedValue(("_ZGV" + global->getName().substr(2)).str());
          guard && llvm::is_contained(reached, guard))
        continue;
      keepApart(*global, *variable);
      graph.addGlobal(kernel.closure, *variable);
      globals.push_back(llvm::ValueAsMetadata::get(global));
    }
    llvm::Function &item = *unit.module->getFunction(kernel.item);
    if (!globals.empty())
      item.setMetadata(abi::globalsMetadata, llvm::MDTuple::get(llvmContext, globals));
    if (!listed.empty())
      item.setMetadata(abi::calleesMetadata, llvm::MDTuple::get(llvmContext, listed));
  }
}

} // namespace gpuc::frontend
