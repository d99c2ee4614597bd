#include "frontend/openmp/maps.h"

#include "frontend/openmp/updates.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/OpenMPKinds.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// What would be true of one variable's data on a device with a memory of its own.
struct Mapping {
  /// So many constructs of this function have mapped it.
  unsigned depth = 0;
  /// These are the writes that the other side has not got, if there are any.
  const Stmt *deviceWrite = nullptr;
  const Stmt *hostWrite = nullptr;
  /// True if its data is behind it, so that to use the variable alone is to use no data.
  bool isPointer = false;

  bool operator==(const Mapping &) const = default;
};

class CopyTracker {
public:
  explicit CopyTracker(const FunctionDecl &checked) : function(checked) {}

  void follow(const Stmt &statement) {
    if (const auto *directive = dyn_cast<OMPExecutableDirective>(&statement))
      return followDirective(*directive);
    if (const auto *expression = dyn_cast<Expr>(&statement); expression && follow(*expression))
      return;
    if (const auto *choice = dyn_cast<IfStmt>(&statement))
      return followBranches(*choice);
    if (!isa<LambdaExpr, UnaryExprOrTypeTraitExpr>(statement))
      forEachPart(statement, [&](const Stmt &part) { follow(part); });
    if (isa<ReturnStmt, SwitchCase, BreakStmt, GotoStmt>(statement) || maySend(statement))
      forgetWrites();
  }

  std::vector<abi::Diagnostic> errors;

private:
  void forgetWrites() {
    for (Mapping &mapping : llvm::make_second_range(mappings))
      mapping.deviceWrite = mapping.hostWrite = nullptr;
  }

  /// Any function of the program's own may hold a `target update`.
  [[nodiscard]] bool maySend(const Stmt &statement) const {
    const auto *call = dyn_cast<CallExpr>(&statement);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    return call && !isOnDevice &&
           !(callee &&
             function.getASTContext().getSourceManager().isInSystemHeader(callee->getLocation()));
  }

  /// Only what holds after either branch is kept.
  void followBranches(const IfStmt &choice) {
    if (choice.getCond())
      follow(static_cast<const Stmt &>(*choice.getCond()));
    std::map<Variable, Mapping> other = mappings;
    follow(*choice.getThen());
    if (isOnDevice)
      return choice.getElse() ? follow(*choice.getElse()) : void();
    std::swap(mappings, other);
    if (choice.getElse())
      follow(*choice.getElse());
    std::erase_if(mappings, [&](const auto &entry) { return other[entry.first] != entry.second; });
  }

  /// Returns the mapping of the data that an lvalue is a part of, or null.
  Mapping *dataOf(const Expr *place) {
    const auto found = mappings.find(arrayOf(place));
    return found == mappings.end() || (found->second.isPointer && variableOf(place))
               ? nullptr
               : &found->second;
  }

  /// Returns true if it has dealt with the expression's parts too.
  bool follow(const Expr &expression) {
    const auto *load = dyn_cast<ImplicitCastExpr>(&expression);
    if (load && load->getCastKind() == CK_LValueToRValue && dataOf(load->getSubExpr())) {
      read(*load->getSubExpr());
      return true;
    }
    const auto *binary = dyn_cast<BinaryOperator>(&expression);
    const auto *unary = dyn_cast<UnaryOperator>(&expression);
    const Expr *target = binary && binary->isAssignmentOp()         ? binary->getLHS()
                         : unary && unary->isIncrementDecrementOp() ? unary->getSubExpr()
                                                                    : nullptr;
    if (target && dataOf(target)) {
      if (binary)
        follow(static_cast<const Stmt &>(*binary->getRHS()));
      if (!binary || binary->isCompoundAssignmentOp())
        read(*target);
      write(*target);
      return true;
    }
    // Whatever else gets the host's variable may send its data either way, or replace it.
    if (isa<DeclRefExpr, MemberExpr>(expression) && !isOnDevice)
      if (const auto found = mappings.find(variableOf(&expression)); found != mappings.end())
        found->second.deviceWrite = found->second.hostWrite = nullptr;
    return false;
  }

  void followSubscripts(const Expr &place) {
    if (const auto *element = dyn_cast<ArraySubscriptExpr>(place.IgnoreParenImpCasts())) {
      follow(static_cast<const Stmt &>(*element->getIdx()));
      followSubscripts(*element->getBase());
    }
  }

  void read(const Expr &place) {
    Mapping &mapping = *dataOf(&place);
    const Stmt *unsent =
        std::exchange(isOnDevice ? mapping.hostWrite : mapping.deviceWrite, nullptr);
    followSubscripts(place);
    if (!unsent)
      return;
    const SourceManager &sources = function.getASTContext().getSourceManager();
    const std::string name = "'" + arrayOf(&place)->getNameAsString() + "'";
    errors.push_back(
        {toLocation(sources, place.getBeginLoc()),
         (isOnDevice ? "the device reads " + name + ", which the host has changed and not sent"
                     : "the host reads " + name + ", which the device has changed and not sent") +
             "; gpuc has one memory, so this would see the new values where a device with a copy "
             "of "
             "its own sees the old",
         {{toLocation(sources, unsent->getBeginLoc()),
           std::string("it is changed here; to see that, add 'target update ") +
               (isOnDevice ? "to'" : "from', or map it 'tofrom'") +
               ", and to keep the old values, use a second array"}}});
  }

  /// To write on the side that is behind is taken for a fresh start.
  void write(const Expr &place) {
    Mapping &mapping = *dataOf(&place);
    mapping.deviceWrite = isOnDevice ? &place : nullptr;
    mapping.hostWrite = !isOnDevice && mapping.depth > 0 ? &place : nullptr;
    followSubscripts(place);
  }

  template <class Visit> void forEachMapped(const OMPExecutableDirective &directive, Visit visit) {
    for (const OMPMapClause *clause : directive.getClausesOfKind<OMPMapClause>()) {
      for (const Expr *item : clause->varlist()) {
        const Variable variable = arrayOf(item);
        const bool isPointer =
            variable && variable->getType().getNonReferenceType()->isPointerType();
        if (!variable || (isPointer && variableOf(item)) ||
            (clause->isImplicit() && !mappings.contains(variable)))
          continue;
        mappings[variable].isPointer = isPointer;
        visit(mappings[variable], clause->getMapType(),
              llvm::is_contained(clause->getMapTypeModifiers(), OMPC_MAP_MODIFIER_always));
      }
    }
  }

  void enter(const OMPExecutableDirective &directive) {
    forEachMapped(directive, [](Mapping &mapping, OpenMPMapClauseKind kind, bool isAlways) {
      if (mapping.depth++ == 0 || (isAlways && (kind == OMPC_MAP_to || kind == OMPC_MAP_tofrom)))
        mapping.hostWrite = nullptr;
    });
  }

  void leave(const OMPExecutableDirective &directive) {
    forEachMapped(directive, [](Mapping &mapping, OpenMPMapClauseKind kind, bool isAlways) {
      mapping.depth = kind == OMPC_MAP_delete ? 0 : std::max(mapping.depth, 1U) - 1;
      if ((mapping.depth == 0 || isAlways) && (kind == OMPC_MAP_from || kind == OMPC_MAP_tofrom))
        mapping.deviceWrite = nullptr;
      if (mapping.depth == 0)
        mapping.hostWrite = nullptr;
    });
  }

  template <class Clause> void update(const OMPExecutableDirective &directive) {
    for (const Clause *clause : directive.getClausesOfKind<Clause>())
      for (const Expr *item : clause->varlist())
        if (const auto found = mappings.find(arrayOf(item)); found != mappings.end())
          found->second.deviceWrite = found->second.hostWrite = nullptr;
        else // It may be another name for any of them.
          forgetWrites();
  }

  /// A private copy is not the variable. That of a pointer still leads to the mapped data.
  template <class Clause>
  void hide(const OMPExecutableDirective &directive, std::map<Variable, Mapping> &hidden) {
    for (const Clause *clause : directive.getClausesOfKind<Clause>())
      for (const Expr *item : clause->varlist())
        if (const auto found = mappings.find(variableOf(item));
            found != mappings.end() && !found->second.isPointer)
          hidden.insert(mappings.extract(found));
  }

  void followDirective(const OMPExecutableDirective &directive) {
    const bool runsOnDevice = isOpenMPTargetExecutionDirective(directive.getDirectiveKind());
    const bool isRegion = runsOnDevice || isa<OMPTargetDataDirective>(directive);
    update<OMPToClause>(directive);
    update<OMPFromClause>(directive);
    if (isRegion || isa<OMPTargetEnterDataDirective>(directive))
      enter(directive);
    // Either side may run a construct with a condition, so nothing is certain after it.
    if (directive.hasClausesOfKind<OMPIfClause>() && isRegion) {
      mappings.clear();
    } else if (!directive.isStandaloneDirective()) {
      const bool wasOnDevice = std::exchange(isOnDevice, isOnDevice || runsOnDevice);
      std::map<Variable, Mapping> hidden;
      hide<OMPPrivateClause>(directive, hidden);
      hide<OMPFirstprivateClause>(directive, hidden);
      follow(*directive.getRawStmt());
      mappings.merge(hidden);
      isOnDevice = wasOnDevice;
    }
    if (isRegion || isa<OMPTargetExitDataDirective>(directive))
      leave(directive);
  }

  const FunctionDecl &function;
  std::map<Variable, Mapping> mappings;
  bool isOnDevice = false;
};

} // namespace

std::vector<abi::Diagnostic> findTwoCopies(const FunctionDecl &function) {
  CopyTracker tracker(function);
  tracker.follow(*function.getBody());
  return std::move(tracker.errors);
}

} // namespace gpuc::frontend::openmp
