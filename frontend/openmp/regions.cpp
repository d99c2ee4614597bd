#include "frontend/openmp/regions.h"

#include "frontend/openmp/bodies.h"
#include "frontend/openmp/reductions.h"
#include "frontend/openmp/updates.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

bool declaresStatic(const Stmt &statement) {
  const auto *declarations = dyn_cast<DeclStmt>(&statement);
  return declarations && llvm::any_of(declarations->decls(), [](const Decl *each) {
           return isa<VarDecl>(each) && cast<VarDecl>(each)->isStaticLocal();
         });
}

class RegionWriter {
public:
  RegionWriter(Writer &writer, const OMPParallelDirective &parallel, const Clauses &given,
               const FunctionDecl &around, Ledger &shared)
      : out(writer), region(parallel), clauses(given), function(around),
        context(around.getASTContext()), ledger(shared) {
    own.insert_range(clauses.privates);
    own.insert_range(clauses.firstPrivates);
    requirePlainNames(out.tokens, region, own);
    sort(*region.getRawStmt());
    if (loops.empty())
      throw Stay{region.getBeginLoc(), "it holds no 'for' directive"};
    checkCommonCode();
    for (const Variable variable : own)
      checkOwn(variable);
  }

  void write() {
    for (const auto &[k, variable] : llvm::enumerate(clauses.firstPrivates))
      out << "const auto &__gpuc_given" << k << " = " + variable->getName() + ";";
    out << "{";
    for (const auto &[k, variable] : llvm::enumerate(clauses.firstPrivates))
      out << alignedAs(*variable)
          << "__remove_reference_t(decltype(" + variable->getName() + ")) " + variable->getName() +
                 " = __gpuc_given"
          << k << ";";
    for (const Variable variable : clauses.privates)
      out << alignedAs(*variable) << library
          << "plain<decltype(" + variable->getName() + ")> " + variable->getName() + ";";
    for (const auto &[variable, clause] : partials)
      writePartial(out, *clause, variable);
    for (const OMPLoopDirective *loop : loops)
      out.edit(out.tokens.ofStatement(*loop), [this, loop] { writeLoop(*loop); });
    for (const OMPExecutableDirective *directive : others)
      out.edit(out.tokens.ofPragma(*directive), [] {});
    out << "{" << out.tokens.ofStatement(*region.getRawStmt()) << "}}";
    out.dropEdits();
  }

private:
  /// Splits the region into its directives, and the expressions and declarations between them.
  void sort(const Stmt &statement, bool isRepeated = false) {
    if (isa<OMPForDirective, OMPForSimdDirective, OMPGenericLoopDirective>(statement)) {
      const auto &loop = cast<OMPLoopDirective>(statement);
      if (const auto *bind = loop.getSingleClause<OMPBindClause>();
          bind && bind->getBindKind() != OMPC_BIND_parallel)
        throw Stay{bind->getBeginLoc(), "each of its threads runs all of a loop"};
      loops.push_back(&loop);
      last = isRepeated ? nullptr : &loop;
      if (isRepeated)
        repeated.insert(&loop);
    } else if (const auto *directive = dyn_cast<OMPExecutableDirective>(&statement)) {
      if (!isa<OMPBarrierDirective, OMPSingleDirective, OMPMasterDirective, OMPMaskedDirective>(
              directive) ||
          !llvm::all_of(directive->clauses(), llvm::IsaPred<OMPNowaitClause>))
        throw Stay{statement.getBeginLoc(), "it holds the directive " + nameOf(*directive)};
      others.push_back(directive);
      if (!directive->isStandaloneDirective())
        last = nullptr;
    } else if (isa<Expr, DeclStmt, AsmStmt>(statement)) {
      common.push_back(&statement);
      if (const auto *declarations = dyn_cast<DeclStmt>(&statement))
        for (const Decl *each : declarations->decls())
          if (const auto *variable = dyn_cast<VarDecl>(each);
              variable && variable->hasLocalStorage())
            own.insert(variable);
    } else {
      isRepeated |= isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(statement);
      forEachPart(statement, [&](const Stmt &part) { sort(part, isRepeated); });
    }
  }

  void checkCommonCode() {
    for (const Stmt *statement : common) {
      if (const Stmt *effect = findEffect(statement, Allowed::Nothing, own))
        throw Stay{effect->getBeginLoc(),
                   "code outside its loops may differ among its threads, or have side effects"};
      commonUses.add(statement);
    }
    for (const OMPExecutableDirective *directive : others) {
      if (directive->isStandaloneDirective())
        continue;
      const Stmt *once = directive->getRawStmt();
      const Uses uses(once);
      if (const Stmt *effect = findEffect(once, Allowed::Writes))
        throw Stay{effect->getBeginLoc(),
                   "the code of its " + nameOf(*directive) + " may depend on its threads"};
      for (const Variable variable : own)
        if (uses.of(variable) > Use::Read)
          refuse(variable, "is changed by only one of its threads");
      commonUses.add(once);
    }
    for (const OMPReductionClause *clause : clauses.reductions)
      for (const Expr *item : clause->varlist())
        checkReduced(*clause, *item);
    walk(region.getRawStmt(), [&](const Stmt &each) {
      refuseStatics(each);
      // The lambdas and statics of a copy would change the mangled names of those that follow.
      if (isa<OMPCancelDirective, OMPCancellationPointDirective, LabelStmt>(each) ||
          ((isa<LambdaExpr>(each) || declaresStatic(each)) &&
           (function.isInlined() || function.isTemplateInstantiation())))
        throw Stay{each.getBeginLoc(), "it holds code that gpuc cannot copy"};
      return true;
    });
  }

  /// Each loop will get the clause, and reduce the variable by itself.
  void checkReduced(const OMPReductionClause &clause, const Expr &item) {
    const Variable variable = arrayOf(&item);
    if (!variable || commonUses.of(variable) != Use::None)
      throw Stay{region.getBeginLoc(), "code outside its loops uses a reduction's variable"};
    for (const Uses inItem(&item); const Variable named : llvm::make_first_range(inItem.all))
      if (commonUses.of(named) > Use::Read || llvm::any_of(own, [&](Variable other) {
            return other != named && other->getDeclName() == named->getDeclName();
          }))
        throw Stay{item.getExprLoc(), "its code changes or hides '" + named->getNameAsString() +
                                          "', which a reduction names"};
    const auto isUser = [&](const Stmt *loop) { return mentions(loop, variable); };
    const auto isInHeader = [&](const OMPLoopDirective *loop) {
      const auto *plain = dyn_cast<ForStmt>(loop->getRawStmt());
      return plain &&
             (isUser(plain->getInit()) || isUser(plain->getCond()) || isUser(plain->getInc()));
    };
    if (llvm::any_of(loops, isInHeader))
      refuse(variable, "is in the bounds of one of its loops");
    for (const OMPLoopDirective *loop : loops)
      if (isUser(loop) && (repeated.contains(loop) || llvm::count_if(loops, isUser) > 1) &&
          (isDeclared(clause) || !onlyFolds(*loop, variable, builtInOperator(clause))))
        refuse(variable, "may pass a value from one of its loops to another");
    // Until the region ends, a pointer to the original must see the value from before it.
    if (llvm::none_of(loops, [&](const Stmt *loop) { return loop != last && isUser(loop); }))
      return;
    if (!mayBePartial(clause, item))
      refuse(variable, "is reduced before the region's last loop, and gpuc cannot copy it");
    requirePlainNames(out.tokens, region, Variables(llvm::from_range, std::array{variable}));
    partials.emplace_back(variable, &clause);
  }

  [[noreturn]] void refuse(Variable variable, const std::string &why) const {
    throw Stay{variable->getLocation(),
               "'" + variable->getNameAsString() + "', of which each thread has its own, " + why};
  }

  /// Each thread has its own variable. One copy serves if they are all equal, and a loop's private
  /// one if its value never leaves the iteration.
  void checkOwn(Variable variable) {
    const QualType type = variable->getType();
    const auto *declared = dyn_cast<VarDecl>(variable);
    const bool isListed =
        clauses.privates.contains(variable) || clauses.firstPrivates.contains(variable);
    if (type->isReferenceType() && !isListed) {
      if (isa_and_nonnull<ExprWithCleanups>(declared->getInit()))
        refuse(variable, "is bound to a temporary");
      return;
    }
    const QualType value = type.getNonReferenceType();
    const CXXRecordDecl *record = value->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (!value.isTriviallyCopyableType(context) || (record && record->hasMutableFields()) ||
        value->isVariablyModifiedType() || isa<DecompositionDecl>(variable) ||
        (value->isArrayType() && clauses.firstPrivates.contains(variable)))
      refuse(variable, "is no plain value");
    if (commonUses.of(variable) == Use::Escapes)
      refuse(variable, "has its address taken");

    std::vector<const OMPLoopDirective *> users;
    for (const OMPLoopDirective *loop : loops)
      if (mentions(loop->getRawStmt(), variable) && !isPrivateIn(*loop, variable))
        users.push_back(loop);
    if (llvm::none_of(users, [&](const OMPLoopDirective *loop) {
          return Uses(loop->getRawStmt()).of(variable) > Use::Read;
        }))
      return;
    const bool hasValue =
        isListed
            ? clauses.firstPrivates.contains(variable)
            : declared->hasInit() &&
                  !(record && record->hasTrivialDefaultConstructor() &&
                    declared->getInit()->getSourceRange() == SourceRange(declared->getLocation()));
    for (const OMPLoopDirective *loop : users) {
      if (commonUses.of(variable) != Use::None ||
          (flowOf(*loop->getRawStmt(), variable).isExposed &&
           (hasValue || users.size() > 1 || repeated.contains(loop))))
        refuse(variable, "may take a value into a loop's iteration, or out of it");
      addedPrivates[loop].insert(variable);
    }
  }

  static bool isPrivateIn(const OMPLoopDirective &loop, Variable variable) {
    return outerCountersOf(loop).contains(variable) ||
           llvm::any_of(loop.getClausesOfKind<OMPPrivateClause>(), [&](const auto *clause) {
             return llvm::is_contained(llvm::map_range(clause->varlist(), variableOf), variable);
           });
  }

  void writeLoop(const OMPLoopDirective &loop) {
    const SourceManager &sources = context.getSourceManager();
    Writer offer(out.tokens, loop.getBeginLoc());
    try {
      Clauses all = readClauses(loop, out.tokens);
      all.privates.insert_range(addedPrivates[&loop]);
      llvm::append_range(all.reductions, clauses.reductions);
      all.fixesChunks |= clauses.fixesChunks;
      offer << "if (({ bool __gpuc_done = false;";
      writeSite(offer, loop);
      writeOffer(offer, loop, all, function, ledger);
      offer << "__gpuc_done; })) {} else";
    } catch (const Stay &why) {
      ledger.refuse(loop, why, sources);
    }
    out << "{";
    const std::size_t number = ledger.numberOf(loop, sources);
    if (const std::string &reason = ledger.loops[number].refusal.message; reason.empty()) {
      llvm::append_range(out.text, offer.text);
    } else {
      writeStay(out, loop, reason);
      out << ";";
    }
    writeForHost(loop);
    out << "}";
  }

  void writeForHost(const OMPLoopDirective &loop) {
    out.moveTo(loop.getBeginLoc());
    out << (isa<OMPForSimdDirective>(loop) ? " # parallel for simd" : " # parallel for")
        << " num_threads(__gpuc_threads) ";
    for (const Variable variable : addedPrivates[&loop])
      out << "private(" + variable->getName() + ") ";
    for (const OMPClause *clause : loop.clauses())
      if (!clause->isImplicit() && !isa<OMPNowaitClause, OMPBindClause>(clause))
        out << out.tokens.ofClause(*clause) << " ";
    for (const OMPClause *clause : clauses.reductions)
      out << out.tokens.ofClause(*clause) << " ";
    out << " ## ";
    out.copyForHost(out.tokens.ofStatement(*loop.getRawStmt()));
  }

  Writer &out;
  const OMPParallelDirective &region;
  const Clauses &clauses;
  const FunctionDecl &function;
  const ASTContext &context;
  Ledger &ledger;
  /// These are the variables of which each thread has its own.
  Variables own;
  std::vector<const OMPLoopDirective *> loops;
  /// These lie within a loop that all threads run.
  llvm::DenseSet<const OMPLoopDirective *> repeated;
  /// If it is set, no directive runs after this loop.
  const OMPLoopDirective *last = nullptr;
  /// These variables of its reductions get a copy for all of the region.
  std::vector<std::pair<Variable, const OMPReductionClause *>> partials;
  /// These are barriers, and blocks that only one thread runs.
  std::vector<const OMPExecutableDirective *> others;
  std::vector<const Stmt *> common;
  Uses commonUses;
  std::map<const OMPLoopDirective *, Variables> addedPrivates;
};

} // namespace

void writeRegion(Writer &out, const OMPParallelDirective &region, const Clauses &clauses,
                 const FunctionDecl &function, Ledger &ledger) {
  RegionWriter(out, region, clauses, function, ledger).write();
}

} // namespace gpuc::frontend::openmp
