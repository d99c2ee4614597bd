#include "frontend/openmp/clauses.h"

#include <clang/Basic/OpenMPKinds.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

[[noreturn]] void refuseClause(const OMPClause &clause, const Tokens &tokens) {
  std::string words = llvm::omp::getOpenMPClauseName(clause.getClauseKind()).str();
  if (isa<OMPDefaultClause, OMPLastprivateClause>(clause))
    words += "(" + tokens.spelling(tokens.ofClause(clause).begin + 2) + ")";
  throw Stay{clause.getBeginLoc(), "it has the clause '" + words + "'"};
}

void addVariables(Variables &list, const OMPClause &clause) {
  for (const Stmt *item : clause.children()) {
    const Variable variable = variableOf(cast<Expr>(item));
    if (!variable)
      throw Stay{item->getBeginLoc(), "gpuc does not know this form of a private variable"};
    list.insert(variable);
  }
}

/// The host's directive computes it again if the offer is declined.
Span argumentOf(const OMPClause &clause, const Tokens &tokens) {
  for (const Stmt *part : clause.children())
    if (const Stmt *effect = findEffect(asWritten(cast<Expr>(part)), Allowed::Accessors))
      throw Stay{effect->getBeginLoc(), "one of its clauses may have side effects; compute that "
                                        "value before the directive"};
  Span span = tokens.ofClause(clause);
  span = {span.begin + 2, span.end - 1};
  // A modifier comes before a colon.
  if (tokens[span.begin + 1].is(tok::colon))
    span.begin += 2;
  return span;
}

} // namespace

Clauses readClauses(const OMPExecutableDirective &directive, const Tokens &tokens) {
  using namespace llvm::omp;
  Clauses read;
  for (const OMPClause *clause : directive.clauses()) {
    switch (clause->getClauseKind()) {
    case OMPC_private:
      addVariables(read.privates, *clause);
      break;
    case OMPC_firstprivate:
      addVariables(clause->isImplicit() ? read.copiedIn : read.firstPrivates, *clause);
      break;
    case OMPC_lastprivate:
      if (cast<OMPLastprivateClause>(clause)->getKind() == OMPC_LASTPRIVATE_conditional)
        refuseClause(*clause, tokens);
      addVariables(read.lastPrivates, *clause);
      break;
    case OMPC_reduction:
      read.reductions.push_back(cast<OMPReductionClause>(clause));
      break;
    case OMPC_if:
      read.conditions.push_back(argumentOf(*clause, tokens));
      break;
    case OMPC_num_threads:
    case OMPC_num_teams:
    case OMPC_thread_limit:
      read.counts.push_back(argumentOf(*clause, tokens));
      read.fixesChunks = true;
      break;
    case OMPC_schedule:
      read.asksForBlocks =
          cast<OMPScheduleClause>(clause)->getScheduleKind() == OMPC_SCHEDULE_static;
      read.fixesChunks |=
          cast<OMPScheduleClause>(clause)->getChunkSize() != nullptr ||
          cast<OMPScheduleClause>(clause)->getScheduleKind() == OMPC_SCHEDULE_runtime;
      break;
    case OMPC_default:
      if (!llvm::is_contained({"shared", "none"},
                              tokens.spelling(tokens.ofClause(*clause).begin + 2)))
        refuseClause(*clause, tokens);
      break;
    case OMPC_nowait:
      if (isOpenMPTargetExecutionDirective(directive.getDirectiveKind()))
        refuseClause(*clause, tokens);
      break;
    case OMPC_aligned:
    case OMPC_bind:
    case OMPC_collapse:
    case OMPC_defaultmap:
    case OMPC_device:
    case OMPC_dist_schedule:
    case OMPC_has_device_addr:
    case OMPC_is_device_ptr:
    case OMPC_map:
    case OMPC_nontemporal:
    case OMPC_order:
    case OMPC_proc_bind:
    case OMPC_safelen:
    case OMPC_shared:
    case OMPC_simdlen:
      break;
    default:
      refuseClause(*clause, tokens);
    }
  }
  return read;
}

/// A `target` is written for many threads, however few the host has.
void writeTeam(Writer &out, const OMPExecutableDirective &directive, const Clauses &clauses) {
  out << library << "team(__gpuc_site, true";
  for (const Span condition : clauses.conditions)
    out << " && static_cast<bool>(" << condition << ")";
  if (isOpenMPTargetExecutionDirective(directive.getDirectiveKind())) {
    out << ", (true";
    for (const Span count : clauses.counts)
      out << " && (" << count << ") > 1";
    out << ") ? 2 : 1)";
  } else if (!clauses.counts.empty()) {
    out << ", static_cast<int>(" << clauses.counts.front() << "))";
  } else {
    out << "," << library << "max_threads())";
  }
}

} // namespace gpuc::frontend::openmp
