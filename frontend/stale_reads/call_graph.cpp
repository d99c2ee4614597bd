#include "frontend/stale_reads/call_graph.h"

#include "abi/names.h"
#include "frontend/library/traits.h"
#include "frontend/stale_reads/library.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// A lambda's body is a function of its own.
void forEachNode(const FunctionDecl &function, bool entersLambdas,
                 llvm::function_ref<void(const Stmt &)> visit) {
  SmallVector<const Stmt *, 32> pending{function.getBody()};
  if (const auto *constructor = dyn_cast_or_null<CXXConstructorDecl>(function.getDefinition()))
    for (const CXXCtorInitializer *initialiser : constructor->inits())
      pending.push_back(initialiser->getInit());
  while (!pending.empty()) {
    const Stmt *node = pending.pop_back_val();
    if (!node || isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(node))
      continue;
    visit(*node);
    if (const auto *lambda = dyn_cast<LambdaExpr>(node); lambda && !entersLambdas)
      llvm::append_range(pending, lambda->capture_inits());
    else
      llvm::append_range(pending, node->children());
  }
}

const FunctionDecl *functionNamedBy(const Stmt &node) {
  if (const auto *name = dyn_cast<DeclRefExpr>(&node))
    return dyn_cast<FunctionDecl>(name->getDecl());
  if (const auto *member = dyn_cast<MemberExpr>(&node))
    return dyn_cast<FunctionDecl>(member->getMemberDecl());
  const auto *construction = dyn_cast<CXXConstructExpr>(&node);
  return construction ? construction->getConstructor() : nullptr;
}

bool isInSystemHeader(const Decl &declaration) {
  return declaration.getASTContext().getSourceManager().isInSystemHeader(declaration.getLocation());
}

bool isSwap(const Stmt &node) {
  const auto *call = dyn_cast<CallExpr>(&node);
  const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
  return callee && callee->getIdentifier() && callee->getName() == "swap" &&
         call->getNumArgs() == 2;
}

/// The operands that `node` may assign, of those that are or may hold pointers and views.
SmallVector<const Expr *, 2> changedBy(const Stmt &node) {
  SmallVector<const Expr *, 2> changed;
  if (const auto *binary = dyn_cast<BinaryOperator>(&node); binary && binary->isAssignmentOp()) {
    changed.push_back(binary->getLHS());
  } else if (const auto *unary = dyn_cast<UnaryOperator>(&node)) {
    if (unary->isIncrementDecrementOp())
      changed.push_back(unary->getSubExpr());
  } else if (const auto *call = dyn_cast<CXXOperatorCallExpr>(&node)) {
    if (call->isAssignmentOp() || call->getOperator() == OO_PlusPlus ||
        call->getOperator() == OO_MinusMinus)
      changed.push_back(call->getArg(0));
  } else if (const auto *other = dyn_cast<CallExpr>(&node)) {
    const FunctionDecl *callee = other->getDirectCallee();
    if (callee && callee->getIdentifier() &&
        llvm::is_contained({"swap", "exchange", "advance", "tie"}, callee->getName()))
      llvm::append_range(changed, other->arguments());
  }
  llvm::erase_if(changed, [](const Expr *operand) {
    const QualType type = operand->getType();
    return !type->isPointerType() && (!type->isRecordType() || shapeOf(type) == Shape::Owner);
  });
  return changed;
}

bool isLocalVariable(const Expr *operand) {
  const auto *name = dyn_cast<DeclRefExpr>(operand->IgnoreParenImpCasts());
  const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
         !name->refersToEnclosingVariableOrCapture();
}

/// The outermost member in a path such as `levels[k].cells`.
const FieldDecl *fieldOf(const Expr *operand) {
  const FieldDecl *field = nullptr;
  while (true) {
    operand = operand->IgnoreParenImpCasts();
    if (const auto *member = dyn_cast<MemberExpr>(operand)) {
      field = dyn_cast<FieldDecl>(member->getMemberDecl());
      operand = member->getBase();
    } else if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(operand)) {
      operand = subscript->getBase();
    } else if (const auto *call = dyn_cast<CXXOperatorCallExpr>(operand);
               call && shapeOf(call->getArg(0)->getType()) == Shape::Array) {
      operand = call->getArg(0);
    } else {
      return field;
    }
  }
}

void addReachable(llvm::DenseSet<const FunctionDecl *> &found,
                  SmallVector<const FunctionDecl *> pending, const Decl *barrier) {
  while (!pending.empty()) {
    const FunctionDecl *function = pending.pop_back_val()->getCanonicalDecl();
    if ((barrier && function->getPrimaryTemplate() == barrier) || !found.insert(function).second)
      continue;
    forEachNode(*function, false, [&](const Stmt &node) {
      if (const FunctionDecl *callee = functionNamedBy(node))
        pending.push_back(callee);
    });
  }
}

} // namespace

MemberChanges findMemberChanges(const CXXRecordDecl &record) {
  MemberChanges changes;
  const auto scan = [&](const FunctionDecl &method) {
    forEachNode(method, true, [&](const Stmt &node) {
      SmallVector<const FieldDecl *, 2> fields;
      for (const Expr *operand : changedBy(node))
        if (const FieldDecl *field = fieldOf(operand))
          fields.push_back(field);
      if (isSwap(node) && fields.size() == 2)
        changes.swapped.emplace_back(fields[0], fields[1]);
      else
        changes.assigned.insert_range(fields);
    });
  };
  for (const Decl *member : record.decls()) {
    if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(member))
      for (const FunctionDecl *instance : pattern->specializations())
        scan(*instance);
    const auto *method = dyn_cast<CXXMethodDecl>(member);
    if (!method || !method->isUserProvided() || isa<CXXDestructorDecl>(method))
      continue;
    scan(*method);
    changes.areUnknown |= !method->hasBody() && !method->isConst() && !method->isPureVirtual() &&
                          !method->getInstantiatedFromMemberFunction();
  }
  return changes;
}

Effects CallGraph::effectsOf(const FunctionDecl &function) {
  if (isIn(function, "gpuc"))
    return {.launches = !isa<CXXMethodDecl>(function)};
  if (isStandard(function) || function.getBuiltinID() != 0 || function.isTrivial())
    return {};
  if (!function.hasBody() || function.isVirtualAsWritten()) {
    const bool isUsers = !isInSystemHeader(function);
    return {.isOpaque = isUsers, .repoints = isUsers};
  }
  // The entry is there before the body is read, which ends a recursion.
  const auto [entry, isNew] = effects.try_emplace(function.getCanonicalDecl());
  Effects &own = entry->second;
  if (isNew) {
    forEachNode(function, true, [&](const Stmt &node) {
      own.repoints |= !llvm::all_of(changedBy(node), isLocalVariable);
      if (const FunctionDecl *callee = functionNamedBy(node)) {
        const Effects inner = effectsOf(*callee);
        own = {own.launches || inner.launches, own.isOpaque || inner.isOpaque,
               own.repoints || inner.repoints};
      }
    });
  }
  return own;
}

CallGraph::Functions CallGraph::findHostFunctions() const {
  Functions inKernels;
  const auto *descriptorOf =
      dyn_cast_or_null<FunctionTemplateDecl>(findInLibrary(context, abi::names::descriptorOf));
  if (descriptorOf)
    addReachable(inKernels, SmallVector<const FunctionDecl *>(descriptorOf->specializations()),
                 nullptr);

  SmallVector<const FunctionDecl *> roots;
  for (const FunctionDecl *function : functions) {
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    if (!inKernels.contains(function->getCanonicalDecl()) &&
        (context.getSourceManager().isInMainFile(function->getLocation()) ||
         isa<CXXConstructorDecl, CXXDestructorDecl>(function) || (method && method->isVirtual())))
      roots.push_back(function);
  }
  Functions onHost;
  addReachable(onHost, std::move(roots), descriptorOf);
  return onHost;
}

bool CallGraph::runsOnHost(const FunctionDecl &function) {
  if (!hostFunctions)
    hostFunctions = findHostFunctions();
  return hostFunctions->contains(function.getCanonicalDecl());
}

} // namespace gpuc::frontend
