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
  /// If kernels are replayed, each has its `item`, and a reduction then its `combine` and
  /// `initial`.
  std::vector<std::vector<std::string>> replayed;
};

/// What the driver does with a file that has kernels, or defines functions for those of others.
class Offloader {
public:
  virtual ~Offloader() = default;

  /// Makes `Source::invocation`.
  [[nodiscard]] virtual std::shared_ptr<const clang::CompilerInvocation> deviceInvocation() = 0;

  /// Whether the host's module needs the kernels as ordinary code (abi/replay.h).
  [[nodiscard]] virtual bool replaysKernels() const = 0;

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

/// What -fgpuc-openmp asks of a compile, and what its attempts have learnt.
struct OpenMpRequest {
  /// This is the path of <gpuc/openmp/loop.hpp>.
  std::string header;
  openmp::Bans bans = {};
  /// True if an attempt has failed for the sake of an insertion, which is now banned. It has
  /// printed no error, and another must follow.
  bool needsRetry = false;
};

/// Does what `clang -cc1` does with `compiler`'s invocation. `openMp` is null without that option.
bool runHostParse(clang::CompilerInstance &compiler, Offloader &offloader, OpenMpRequest *openMp);

} // namespace gpuc::frontend
