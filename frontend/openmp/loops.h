// Writes the offer of one loop. For
//
//     #pragma omp parallel for private(t) reduction(+ : s)
//     for (int j = 0; j < ny; ++j)
//       for (int i = 0; i < nx; ++i) BODY
//
// it is in outline, with the names of <gpuc/openmp/loop.hpp>:
//
//     loop offer(site, threads, traits);
//     reduction values{...};
//     const auto rows = make_axis(0, less, ny, ...);
//     if (offer.enter(rows)) {
//       const auto columns = make_axis(0, less, nx, ...);
//       if (offer.widen(columns))
//         offer.run(values, [&](long j, long i) { T t; S s = 0; BODY; return s; }, rows, columns);
//       offer.run(values, [&](long j) { T t; S s = 0; for (...) BODY; return s; }, rows);
//       if (offer.is_done()) s += values.total;
//     }
//
// The first kernel runs only if its launch can show that the inner iterations are independent too.
#pragma once

#include "frontend/openmp/clauses.h"
#include "frontend/openmp/nests.h"

namespace gpuc::frontend::openmp {

/// All instances of a template get one text, so each must make do with what suits them all.
struct Caution {
  std::size_t mostLevels = mostDimensions;
  bool carries = false;
  bool sharesCopies = false;
  bool hasSharedBounds = false;
  /// These are for `LongArrays`.
  std::set<std::string> summedApart;
};

/// What the translations of one file share.
struct Ledger {
  /// Returns a directive's position in `loops`, which all instances of it have in common.
  std::size_t numberOf(const clang::OMPExecutableDirective &directive,
                       const clang::SourceManager &sources);
  /// Notes why a directive stays on the host, unless that is known.
  void refuse(const clang::OMPExecutableDirective &directive, const Stay &why,
              const clang::SourceManager &sources);
  /// Forgets all but the first `count` loops.
  void keepOnly(std::size_t count);

  std::vector<Loop> loops;
  std::vector<Caution> cautions;
  llvm::MapVector<clang::SourceLocation, std::size_t> numbers;
};

/// Writes statements that set `__gpuc_done` if the loop has run. `__gpuc_site` and `__gpuc_threads`
/// are in scope. `clauses` has those of a region around the loop too.
void writeOffer(Writer &out, const clang::OMPLoopDirective &directive, const Clauses &clauses,
                const clang::FunctionDecl &function, Ledger &ledger);

/// Declares `__gpuc_site`, on the directive's line.
void writeSite(Writer &out, const clang::OMPExecutableDirective &directive);

/// Writes an expression that tells the report why a directive stays on the host, and is false.
void writeStay(Writer &out, const clang::OMPExecutableDirective &directive, llvm::StringRef reason);

} // namespace gpuc::frontend::openmp
