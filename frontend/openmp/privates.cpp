#include "frontend/openmp/privates.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/OpenMPKinds.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Returns true if to copy such a value runs a constructor that the program has written.
bool hasOwnCopy(QualType type, const SourceManager &sources,
                llvm::SmallPtrSetImpl<const Decl *> &seen) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || record->hasTrivialCopyConstructor() ||
      !seen.insert(record).second)
    return false;
  const auto holds = [&](QualType part) { return hasOwnCopy(part, sources, seen); };
  const auto isOwn = [&](const CXXConstructorDecl *each) {
    return each->isCopyConstructor() && each->isUserProvided() &&
           !sources.isInSystemHeader(each->getLocation());
  };
  const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  return llvm::any_of(record->ctors(), isOwn) ||
         llvm::any_of(record->bases(),
                      [&](const CXXBaseSpecifier &base) { return holds(base.getType()); }) ||
         llvm::any_of(record->fields(),
                      [&](const FieldDecl *field) { return holds(field->getType()); }) ||
         (instance &&
          llvm::any_of(instance->getTemplateArgs().asArray(), [&](const TemplateArgument &each) {
            return each.getKind() == TemplateArgument::Type && holds(each.getAsType());
          }));
}

class PrivatePlanner {
public:
  PrivatePlanner(const OMPLoopDirective &loop, const Clauses &given, const Nest &loops,
                 const ASTContext &ast)
      : directive(loop), clauses(given), nest(loops), context(ast),
        counters(outerCountersOf(loop)) {
    for (const Level &level : llvm::drop_begin(nest.levels))
      for (const Stmt *statement : level.before)
        uses.add(statement);
  }

  Privates run() {
    for (const Variable counter : counters)
      addCounter(counter);
    const auto forEachUsed = [&](const Variables &list, auto add) {
      for (const Variable variable : list)
        if (!counters.contains(variable) && uses.of(variable) != Use::None)
          (this->*add)(variable);
    };
    forEachUsed(clauses.privates, &PrivatePlanner::addPrivate);
    forEachUsed(clauses.firstPrivates, &PrivatePlanner::addFirst);
    for (const Variable variable : clauses.lastPrivates) {
      // OpenMP says that such a variable comes back, but Clang leaves the host's as it was.
      if (isOpenMPTargetExecutionDirective(directive.getDirectiveKind()))
        refuse(variable, "is lastprivate in a 'target'");
      if (!counters.contains(variable))
        addLast(variable);
    }
    for (const Variable variable : clauses.copiedIn)
      if (!counters.contains(variable) && !plan.fresh.contains(variable) &&
          uses.of(variable) > Use::Read)
        refuse(variable, "is changed by the loop, but 'target' does not copy it back");
    return std::move(plan);
  }

private:
  [[noreturn]] void refuse(Variable variable, const std::string &why) const {
    throw Stay{directive.getBeginLoc(), "'" + variable->getNameAsString() + "' " + why};
  }

  [[nodiscard]] static QualType typeOf(Variable variable) {
    return variable->getType().getNonReferenceType();
  }

  [[nodiscard]] bool copiesByOwnCode(Variable variable) const {
    llvm::SmallPtrSet<const Decl *, 8> seen;
    return hasOwnCopy(typeOf(variable), context.getSourceManager(), seen);
  }

  [[nodiscard]] bool isExposed(Variable variable) const {
    return flowOf(nest.body(), variable).isExposed ||
           llvm::any_of(nest.levels, [&](const Level &level) {
             return llvm::any_of(level.before,
                                 [&](const Stmt *each) { return mentions(each, variable); });
           });
  }

  [[nodiscard]] bool isMapped(Variable variable) const {
    return llvm::any_of(directive.getClausesOfKind<OMPMapClause>(), [&](const OMPMapClause *map) {
      return llvm::is_contained(llvm::map_range(map->varlist(), variableOf), variable);
    });
  }

  /// A `simd` loop leaves its counters at their ends. That of a `target` has only copies of them,
  /// unless they are mapped.
  void addCounter(Variable counter) {
    plan.fresh.insert(counter);
    const OpenMPDirectiveKind kind = directive.getDirectiveKind();
    const bool isLinear = isOpenMPSimdDirective(kind) && !clauses.privates.contains(counter);
    const bool isTarget = isOpenMPTargetExecutionDirective(kind);
    if (isLinear && isTarget &&
        (directive.hasClausesOfKind<OMPDefaultmapClause>() || isMapped(counter)))
      refuse(counter, "is a counter, and may be mapped");
    if (!clauses.lastPrivates.contains(counter) && (!isLinear || isTarget))
      return;
    if (!nest.isWhole)
      refuse(counter, "must get its final value, but the collapsed loops make no rectangle");
    plan.finalCounters.insert(counter);
  }

  void addFresh(Variable variable) {
    if (typeOf(variable)->isVariablyModifiedType())
      refuse(variable, "is a private array of variable length");
    plan.fresh.insert(variable);
  }

  void addPrivate(Variable variable) {
    addFresh(variable);
    if (uses.of(variable) == Use::Read || !isExposed(variable))
      return;
    const CXXRecordDecl *record =
        typeOf(variable)->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    // An array or a result of a call always looks exposed, and is nearly always scratch.
    const bool isPlain = typeOf(variable)->isScalarType() && uses.of(variable) == Use::Assigned;
    if (clauses.fixesChunks || (clauses.asksForBlocks && isPlain) ||
        (record && !record->hasTrivialDefaultConstructor()))
      refuse(variable, "is private, and may pass a value from one iteration to the next; declare "
                       "it within the loop");
    plan.carries = true;
  }

  void addFirst(Variable variable) {
    const auto *local = dyn_cast<VarDecl>(variable);
    // A copy of any but a local would not be const.
    if (variable->getType().isConstantStorage(context, true, true) &&
        !(local && local->hasLocalStorage() && !local->isUsableInConstantExpressions(context)) &&
        !copiesByOwnCode(variable))
      return;
    if (!isExposed(variable) && typeOf(variable)->isScalarType())
      return addFresh(variable);
    if (uses.of(variable) == Use::Assigned)
      refuse(variable, "is firstprivate, and passes a value from one iteration to the next");
    if (typeOf(variable)->isVariablyModifiedType() ||
        (typeOf(variable)->isArrayType() && !(local && local->hasLocalStorage())))
      refuse(variable, "is a firstprivate array that a lambda cannot capture");
    if (copiesByOwnCode(variable))
      refuse(variable,
             "is firstprivate, and its copy constructor may make each thread's different");
    plan.copied.insert(variable);
    plan.sharesCopies |= !typeOf(variable).isTriviallyCopyConstructibleType(context);
  }

  void addLast(Variable variable) {
    if (!nest.isWhole || isExposed(variable) || !flowOf(nest.body(), variable).isAssigned ||
        plan.copied.contains(variable))
      refuse(variable, "is lastprivate, and gpuc cannot see that the last iteration assigns it "
                       "before any other use");
    addFresh(variable);
    plan.last.insert(variable);
  }

  const OMPLoopDirective &directive;
  const Clauses &clauses;
  const Nest &nest;
  const ASTContext &context;
  Variables counters;
  Uses uses{&nest.body()};
  Privates plan;
};

} // namespace

Privates planPrivates(const OMPLoopDirective &directive, const Clauses &clauses, const Nest &nest,
                      const ASTContext &context) {
  return PrivatePlanner(directive, clauses, nest, context).run();
}

} // namespace gpuc::frontend::openmp
