#include "frontend/openmp/maps.h"

#include "frontend/openmp/uses.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/OpenMPKinds.h>
#include <llvm/ADT/StringExtras.h>

#include <map>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// A variable, and the members that lead on from it, as in `grid.cells`. It may be empty.
using Path = std::vector<Variable>;

Path pathOf(const Expr *expression) {
  if (const Variable variable = variableOf(expression))
    return {variable};
  const auto *member = dyn_cast<MemberExpr>(expression->IgnoreParenImpCasts());
  Path path =
      member && isa<FieldDecl>(member->getMemberDecl()) ? pathOf(member->getBase()) : Path();
  if (!path.empty())
    path.push_back(member->getMemberDecl());
  return path;
}

/// Returns the array or the pointer that one step of indexing starts from, and the index.
std::pair<const Expr *, const Expr *> stepOf(const Expr *place) {
  place = place->IgnoreParenImpCasts();
  if (const auto *section = dyn_cast<ArraySectionExpr>(place))
    return {section->getBase(), nullptr};
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(place))
    return {element->getBase(), element->getIdx()};
  if (const auto *star = dyn_cast<UnaryOperator>(place); star && star->getOpcode() == UO_Deref)
    return {star->getSubExpr(), nullptr};
  if (const auto *sum = dyn_cast<BinaryOperator>(place); sum && sum->isAdditiveOp() &&
                                                         sum->getType()->isPointerType() &&
                                                         sum->getLHS()->getType()->isPointerType())
    return {sum->getLHS(), sum->getRHS()};
  return {};
}

Path wholeOf(const Expr *place) {
  const Expr *start = stepOf(place).first;
  return start ? wholeOf(start) : pathOf(place);
}

std::string quote(const Path &path) {
  return "'" + llvm::join(llvm::map_range(path, std::mem_fn(&ValueDecl::getName)), ".") + "'";
}

/// What would be true of one variable's data on a device with a memory of its own.
struct Mapping {
  /// So many constructs of this function have mapped it.
  unsigned depth = 0;
  /// These are the writes that the other side has not got, if there are any.
  const Stmt *deviceWrite = nullptr;
  const Stmt *hostWrite = nullptr;
  /// The device would have lost this write when the data was mapped anew.
  const Stmt *lostWrite = nullptr;
  /// True if its data is behind it, so that to use the variable alone is to use no data.
  bool isPointer = false;
  /// True if no caller can have mapped its data.
  bool isLocal = false;

  bool operator==(const Mapping &) const = default;
  void forgetWrites() { deviceWrite = hostWrite = lostWrite = nullptr; }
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
    if (const auto *loop = dyn_cast<CXXForRangeStmt>(&statement); loop && readsRange(*loop))
      read(*loop->getRangeInit());
    if (!isa<LambdaExpr, UnaryExprOrTypeTraitExpr>(statement))
      forEachPart(statement, [&](const Stmt &part) { follow(part); });
    if (isa<ReturnStmt, SwitchCase, BreakStmt, GotoStmt>(statement) || maySend(statement))
      forgetWrites();
  }

  std::vector<abi::Diagnostic> errors;

private:
  void forgetWrites() {
    for (Mapping &mapping : llvm::make_second_range(mappings))
      mapping.forgetWrites();
  }

  /// Any function of the program's own may hold a `target update`.
  [[nodiscard]] bool maySend(const Stmt &statement) const {
    const auto *call = dyn_cast<CallExpr>(&statement);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    return call && !isOnDevice &&
           !(callee &&
             function.getASTContext().getSourceManager().isInSystemHeader(callee->getLocation()));
  }

  bool readsRange(const CXXForRangeStmt &loop) {
    const QualType type = loop.getLoopVariable()->getType();
    return dataOf(loop.getRangeInit()) &&
           (!type->isReferenceType() || type.getNonReferenceType().isConstQualified());
  }

  /// A function of a C library is taken to read what it gets through a pointer to constants.
  void readArguments(const CallExpr &call) {
    const FunctionDecl *callee = call.getDirectCallee();
    if (!callee || !callee->getIdentifier() || !callee->isExternC() || maySend(call) ||
        callee->getName().starts_with("omp_"))
      return;
    for (const Expr *argument : call.arguments())
      if (argument->getType()->isPointerType() &&
          argument->getType()->getPointeeType().isConstQualified() &&
          mappings.contains(wholeOf(argument)))
        read(*argument);
  }

  /// Only what holds after either branch is kept.
  void followBranches(const IfStmt &choice) {
    if (choice.getCond())
      follow(static_cast<const Stmt &>(*choice.getCond()));
    std::map<Path, Mapping> other = mappings;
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
    const auto found = mappings.find(wholeOf(place));
    return found == mappings.end() || (found->second.isPointer && !stepOf(place).first)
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
    if (const auto *call = dyn_cast<CallExpr>(&expression))
      readArguments(*call);
    const Path path = isa<DeclRefExpr, MemberExpr>(expression) ? pathOf(&expression) : Path();
    // Whatever else gets the host's variable may send its data either way, or replace it.
    for (auto each = mappings.lower_bound(path);
         !isOnDevice && !path.empty() && each != mappings.end() &&
         std::ranges::mismatch(path, each->first).in1 == path.end();
         ++each)
      each->second.forgetWrites();
    return !path.empty();
  }

  void followSubscripts(const Expr &place) {
    const auto [start, index] = stepOf(&place);
    if (index)
      follow(static_cast<const Stmt &>(*index));
    if (start)
      followSubscripts(*start);
  }

  void read(const Expr &place) {
    Mapping &mapping = mappings[wholeOf(&place)];
    const std::string name = quote(wholeOf(&place));
    const auto check = [&](const Stmt *&write, const std::string &what, const std::string &fix) {
      const SourceManager &sources = function.getASTContext().getSourceManager();
      if (const Stmt *unsent = std::exchange(write, nullptr))
        errors.push_back({toLocation(sources, place.getBeginLoc()),
                          what + "; gpuc has one memory, so this would see the new values where a "
                                 "device with a copy of its own sees the old",
                          {{toLocation(sources, unsent->getBeginLoc()),
                            "it is changed here; to see that, " + fix +
                                ", and to keep the old values, use a second array"}}});
    };
    if (isOnDevice) {
      check(mapping.hostWrite,
            "the device reads " + name + ", which the host has changed and not sent",
            "add 'target update to'");
      check(mapping.lostWrite,
            "the device reads " + name + ", which it has changed under a 'map' that has ended",
            "put 'target data' around both");
    } else {
      check(mapping.deviceWrite,
            "the host reads " + name + ", which the device has changed and not sent",
            "add 'target update from', or map it 'tofrom'");
    }
    followSubscripts(place);
  }

  /// To write on the side that is behind is taken for a fresh start.
  void write(const Expr &place) {
    Mapping &mapping = *dataOf(&place);
    mapping.lostWrite = nullptr;
    mapping.deviceWrite = isOnDevice ? &place : nullptr;
    mapping.hostWrite = !isOnDevice && mapping.depth > 0 ? &place : nullptr;
    followSubscripts(place);
  }

  template <class Visit> void forEachMapped(const OMPExecutableDirective &directive, Visit visit) {
    for (const OMPMapClause *clause : directive.getClausesOfKind<OMPMapClause>()) {
      for (const Expr *item : clause->varlist()) {
        const Path path = wholeOf(item);
        const bool isPointer =
            !path.empty() && path.back()->getType().getNonReferenceType()->isPointerType();
        if (path.empty() || (isPointer && !stepOf(item).first) ||
            (clause->isImplicit() && !mappings.contains(path)))
          continue;
        const auto *local = dyn_cast<VarDecl>(path.back());
        mappings[path].isPointer = isPointer;
        mappings[path].isLocal =
            local && local->hasLocalStorage() && local->getType()->isArrayType();
        visit(mappings[path], clause->getMapType(),
              llvm::is_contained(clause->getMapTypeModifiers(), OMPC_MAP_MODIFIER_always));
      }
    }
  }

  void enter(const OMPExecutableDirective &directive) {
    forEachMapped(directive, [](Mapping &mapping, OpenMPMapClauseKind kind, bool isAlways) {
      if (mapping.depth == 0 && mapping.isLocal)
        mapping.lostWrite = mapping.deviceWrite;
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
        if (const auto found = mappings.find(wholeOf(item)); found != mappings.end())
          found->second.forgetWrites();
        else // It may be another name for any of them.
          forgetWrites();
  }

  /// A private copy is not the variable. That of a pointer still leads to the mapped data.
  template <class Clause>
  void hide(const OMPExecutableDirective &directive, std::map<Path, Mapping> &hidden) {
    for (const Clause *clause : directive.getClausesOfKind<Clause>())
      for (const Expr *item : clause->varlist())
        if (const auto found = mappings.find(pathOf(item));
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
      std::map<Path, Mapping> hidden;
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
  std::map<Path, Mapping> mappings;
  bool isOnDevice = false;
};

} // namespace

std::vector<abi::Diagnostic> findTwoCopies(const FunctionDecl &function) {
  CopyTracker tracker(function);
  tracker.follow(*function.getBody());
  return std::move(tracker.errors);
}

} // namespace gpuc::frontend::openmp
