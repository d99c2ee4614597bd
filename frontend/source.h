// What a further parse over a file takes from the host parse, and how that parse is set up.
#pragma once

#include "frontend/kernels/kernel_finder.h"

#include <llvm/Support/MemoryBufferRef.h>

#include <atomic>

namespace clang {
class CompilerInvocation;
class FrontendAction;
} // namespace clang

namespace gpuc::frontend {

enum class ParseKind : std::uint8_t { Cpu, Gpu };

/// Any number of threads may read it.
struct Source {
  /// Without the options that stay on the host.
  std::shared_ptr<const clang::CompilerInvocation> invocation;
  std::string predefines;
  /// What makes a library keep its layouts, and drop its intrinsics. See macros.h.
  std::string libraryMacros;
  /// The file's text, which may have come from a pipe.
  llvm::MemoryBufferRef text;
  /// Set while the host is still parsing, so that `libraryMacros` are not known. A parse gives up
  /// if it meets such a library, or when this becomes true.
  const std::atomic<bool> *isAbandoned = nullptr;
  /// Under -fgpuc-openmp, parses for the host's own target read OpenMP, of this version.
  unsigned openMpVersion = 0;
  std::shared_ptr<const openmp::Rewrites> rewrites = nullptr;
};

/// One reading of a source.
struct Reading {
  /// Empty for the host's.
  std::string triple;
  std::string predefines;
  /// In place of the source's own text.
  std::optional<std::string> text;
  /// Those that the action's consumer chooses.
  bool skipsBodies = false;
};

struct ReadingResult {
  std::vector<abi::Diagnostic> errors;
  std::vector<Header> headers;
};

/// Returns why a file cannot have kernels, or null. Options with that effect are the driver's.
const char *objectionToKernels(clang::CompilerInstance &compiler);

/// Runs `action` on a compiler of its own, which prints nothing.
ReadingResult read(const Source &source, const Reading &reading, clang::FrontendAction &action);

} // namespace gpuc::frontend
