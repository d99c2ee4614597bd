// Clang's ordinary compilation of a file, with a stop for its kernels before the back end runs.
#pragma once

#include "frontend/source.h"

namespace gpuc::frontend {

/// The names, in the host's own module, of the functions and variables that the kernels' records
/// tie into.
struct HostSymbols {
  /// For each kernel, its `descriptor_of`.
  std::vector<std::string> descriptors;
  /// These are those of `Signatures::hostSymbols`.
  std::vector<std::string> others;
};

/// What the driver does with a file that has kernels, or defines functions for those of others.
class Offloader {
public:
  virtual ~Offloader() = default;

  /// Makes `Source::invocation`.
  [[nodiscard]] virtual std::shared_ptr<const clang::CompilerInvocation> deviceInvocation() = 0;

  /// The file seems to have kernels, so the device parses may read it while the host does.
  virtual void anticipate(Source source) = 0;
  /// Ends all parses that `start` has not confirmed, and waits for the others.
  virtual void abandon() = 0;

  /// Takes the place of `start` in a file without kernels.
  virtual void decline(clang::CompilerInstance &compiler, llvm::ArrayRef<Offer> offers) = 0;

  /// The file has parsed, so the device parses can start.
  virtual void start(const Source &source) = 0;

  /// Follows `start`, and returns the errors of all parses. If there are none, it has arranged for
  /// `compiler` to embed the kernels.
  virtual std::vector<abi::Diagnostic> finish(clang::CompilerInstance &compiler, Unit host,
                                              const HostSymbols &symbols) = 0;
};

/// Does what `clang -cc1` does with `compiler`'s invocation.
bool runHostParse(clang::CompilerInstance &compiler, Offloader &offloader);

} // namespace gpuc::frontend
