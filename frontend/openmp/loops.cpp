#include "frontend/openmp/loops.h"

#include "frontend/openmp/bodies.h"
#include "frontend/openmp/privates.h"
#include "frontend/openmp/reductions.h"
#include "frontend/openmp/updates.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

bool callsAny(const Stmt &statement, llvm::function_ref<bool(const FunctionDecl &)> counts) {
  bool found = false;
  walk(&statement, [&](const Stmt &each) {
    const auto *call = dyn_cast<CallExpr>(&each);
    found |= call && call->getDirectCallee() && counts(*call->getDirectCallee());
    return !found;
  });
  return found;
}

/// Returns true if the function names `errno`, and the loop calls what may set it.
bool mayWatchErrno(const FunctionDecl &function, const Stmt &loop) {
  return callsAny(loop,
                  [](const FunctionDecl &callee) { return !callee.isOverloadedOperator(); }) &&
         callsAny(*function.getBody(), [](const FunctionDecl &callee) {
           return callee.getIdentifier() && callee.getName() == "__errno_location";
         });
}

/// Returns the variables of the reductions with built-in operators.
Variables foldedBy(const Clauses &clauses) {
  Variables folded;
  for (const OMPReductionClause *clause : clauses.reductions)
    if (!isDeclared(*clause))
      folded.insert_range(llvm::map_range(clause->varlist(), arrayOf));
  return folded;
}

class OfferWriter {
public:
  OfferWriter(Writer &writer, const OMPLoopDirective &loop, const Clauses &clauses,
              const FunctionDecl &function, std::size_t position, Caution &shared)
      : out(writer), directive(loop), context(function.getASTContext()), number(position),
        caution(shared), nest(findNest(loop, context)),
        reductions(writer, function, shared.summedApart) {
    if (mayWatchErrno(function, nest.body()))
      throw Stay{loop.getBeginLoc(), "its function uses errno, which no kernel sets"};
    translateBody(out, nest.body(), foldedBy(clauses), context);
    privates = planPrivates(directive, clauses, nest, context);
    for (const OMPReductionClause *clause : clauses.reductions)
      reductions.add(*clause, *nest.levels.front().body, clauses.fixesChunks);
    Variables own = reductions.variables();
    for (const Variable variable : own)
      if (clauses.copiedIn.contains(variable))
        throw Stay{loop.getBeginLoc(), "'target' does not copy its reduction's result back"};
    own.insert_range(privates.fresh);

    caution.carries |= privates.carries || reductions.carries;
    caution.sharesCopies |= privates.sharesCopies;
    if (!caution.carries && privates.last.empty())
      addInnerLoops(nest, own, caution.mostLevels, context);
    caution.mostLevels = nest.levels.size();
    caution.hasSharedBounds |= nest.hasSharedBounds;
    own.insert_range(privates.copied);
    requirePlainNames(out.tokens, directive, own);
  }

  void write() {
    out << library << "loop __gpuc_loop(__gpuc_site, __gpuc_threads, 0";
    for (const auto &[holds, trait] : {std::pair(caution.carries, "carries"),
                                       {caution.sharesCopies, "shares_copies"},
                                       {caution.hasSharedBounds, "has_shared_bounds"},
                                       {!privates.finalCounters.empty(), "sets_counters"}})
      if (holds)
        out << " |" << library << trait;
    out << ");";
    for (const auto &[k, variable] : llvm::enumerate(privates.fresh))
      out << "using __gpuc_private" << k << " =" << library
          << "plain<decltype(" + variable->getName() + ")>;";
    for (const Variable variable : privates.last)
      out << "auto &" << aliasPrefix + variable->getName() << " = " + variable->getName() + ";";
    reductions.writeDeclarations();
    writeLevel(0);
    out << "__gpuc_done = __gpuc_loop.is_done();";
  }

private:
  /// Like the loops themselves, it computes a level's bounds only if those around it are not empty.
  void writeLevel(std::size_t depth) {
    const std::size_t rank = depth + 1;
    writeAxis(out, nest.levels[depth], depth);
    out << (depth < nest.named ? "if (__gpuc_loop.enter(__gpuc_axis"
                               : "if (__gpuc_loop.widen(__gpuc_axis")
        << depth << ")) {";
    if (rank < nest.levels.size()) {
      out << (rank == nest.named ? "if (__gpuc_loop.may_widen()) {" : "{");
      writeLevel(rank);
      out << "}";
    }
    if (rank >= nest.named)
      writeLaunch(rank);
    if (rank == nest.named)
      writeResults();
    out << "}";
  }

  void writeLaunch(std::size_t rank) {
    out.moveTo(directive.getBeginLoc());
    out << "if (!__gpuc_loop.is_done()) __gpuc_loop.run<" << number << ", " << rank - nest.named
        << ">(__gpuc_values, [&";
    for (const Variable variable : privates.copied) {
      const auto *local = dyn_cast<VarDecl>(variable);
      out << ", " + variable->getName();
      if (!local || !local->hasLocalStorage())
        out << " = " + variable->getName();
    }
    out << "](" << library
        << "tag, long __gpuc_index0, long __gpuc_index1, long __gpuc_index2, long __gpuc_index3) "
           "mutable {";
    writeItem(rank);
    out << "}";
    for (std::size_t k = 0; k < rank; ++k)
      out << ", __gpuc_axis" << k;
    out << ");";
  }

  /// Each part has a block of its own, since it may hide a name of the one before.
  void writeItem(std::size_t rank) {
    out << "{";
    for (const auto &[k, variable] : llvm::enumerate(privates.fresh))
      out << alignedAs(*variable) << "__gpuc_private" << k << " " + variable->getName() + ";";
    reductions.writeStart();
    for (std::size_t k = 0; k < rank; ++k) {
      for (const Stmt *statement : nest.levels[k].before)
        out << "{" << out.tokens.ofStatement(*statement);
      out << "{";
      writeCounter(out, nest.levels[k], k);
    }
    // A `continue` then ends the item.
    out << "do {" << out.tokens.ofStatement(*nest.levels[rank - 1].body) << "} while (false);";
    for (std::size_t k = 0; k < rank; ++k)
      out << std::string(nest.levels[k].before.size() + 1, '}');
    out.moveTo(directive.getBeginLoc());
    for (const Variable variable : privates.last) {
      for (std::size_t d = 0; d < rank; ++d)
        out << "if (__gpuc_index" << d << " == __gpuc_axis" << d << ".upper() - 1)";
      out << aliasPrefix + variable->getName() << " = " + variable->getName() + ";";
    }
    reductions.writeReturn();
    out << "}";
  }

  void writeResults() {
    out << "if (__gpuc_loop.is_done()) {";
    reductions.writeResults();
    for (std::size_t k = 0; k < nest.named; ++k)
      if (const Variable counter = nest.levels[k].counter; privates.finalCounters.contains(counter))
        out << counter->getName() + " = __gpuc_axis" << k << ".at(__gpuc_axis" << k << ".upper());";
    out << "}";
  }

  Writer &out;
  const OMPLoopDirective &directive;
  const ASTContext &context;
  std::size_t number;
  Caution &caution;
  Nest nest;
  Reductions reductions;
  Privates privates;
};

} // namespace

std::size_t Ledger::numberOf(const OMPExecutableDirective &directive,
                             const SourceManager &sources) {
  const auto [found, isNew] = numbers.try_emplace(directive.getBeginLoc(), loops.size());
  if (isNew) {
    loops.push_back({toLocation(sources, directive.getBeginLoc()), nameOf(directive)});
    cautions.emplace_back();
  }
  return found->second;
}

void Ledger::refuse(const OMPExecutableDirective &directive, const Stay &why,
                    const SourceManager &sources) {
  const std::size_t number = numberOf(directive, sources);
  if (loops[number].refusal.message.empty())
    loops[number].refusal = {toLocation(sources, why.location), why.reason, {}};
}

void Ledger::keepOnly(std::size_t count) {
  while (loops.size() > count) {
    loops.pop_back();
    cautions.pop_back();
    numbers.pop_back();
  }
}

void writeOffer(Writer &out, const OMPLoopDirective &directive, const Clauses &clauses,
                const FunctionDecl &function, Ledger &ledger) {
  const std::size_t number =
      ledger.numberOf(directive, function.getASTContext().getSourceManager());
  OfferWriter(out, directive, clauses, function, number, ledger.cautions[number]).write();
  ledger.loops[number].sharesCopies = ledger.cautions[number].sharesCopies;
  out.dropEdits();
}

void writeSite(Writer &out, const OMPExecutableDirective &directive) {
  out.moveTo(directive.getBeginLoc());
  out << "const" << library << "site __gpuc_site{};";
}

void writeStay(Writer &out, const OMPExecutableDirective &directive, llvm::StringRef reason) {
  out.moveTo(directive.getBeginLoc());
  out << library << "stay(" << library << "site(), ";
  out.quote(reason);
  out << ")";
}

} // namespace gpuc::frontend::openmp
