// From the front end's kernels to a bundle, in a compile or in a device link.
#pragma once

#include "codegen/pipeline.h"
#include "driver/paths.h"
#include "driver/toolchain.h"

#include <llvm/Support/thread.h>

namespace gpuc::driver {

/// What all targets share, for the kernels of one file.
struct Shared {
  codegen::DeviceLibrary library;
  std::string tempsPrefix;
  codegen::LoweringOptions lowering;
  PathMap paths;
  bool remarks = false;
  /// False under `-fsyntax-only`.
  bool makesImages = true;
};

struct DeviceResult {
  struct Image {
    bundler::ImageKind kind;
    std::string arch;
    std::string bytes;
    /// By entry function, under `-Rgpuc`.
    Registers registers = {};
  };

  std::vector<abi::Diagnostic> errors;
  std::vector<abi::Descriptor> descriptors;
  std::vector<Image> images;
  std::vector<abi::UsedFields> usedFields = {};
  abi::Refusals refusals = {};

  /// Adds an error that has no place in the source.
  void note(llvm::Error error);
};

/// Applies every rule that needs no other parse to the kernels of `own`, and lowers them: for the
/// vendor of `job` or, without one, for the CPU.
DeviceResult checkKernels(llvm::Module &module, const abi::Signatures &own, const DeviceJob *job,
                          const Shared &shared);

/// Applies the last rule, unless there is an error. Both have the same kernels.
void checkLayouts(const abi::Signatures &own, const abi::Signatures &host, DeviceResult &result);

/// Goes on from there, unless there is an error. With a `job`, the result gets an image for each
/// processor. Without one, `module` becomes the CPU's optimised kernels.
void compileKernels(llvm::Module &module, const abi::Signatures &own, const DeviceJob *job,
                    const Shared &shared, DeviceResult &result);

/// Starts a thread whose stack is deep enough for Clang and for the pipeline.
llvm::thread startJob(std::function<void()> work);

/// The targets word some errors differently, so those of the first that has any are enough.
std::vector<abi::Diagnostic> firstErrors(llvm::ArrayRef<DeviceResult> results);

/// A kernel that one target refuses runs on none.
abi::Refusals allRefusals(llvm::ArrayRef<DeviceResult> results);

struct Origin {
  std::string source;
  std::string triple;
  std::string processor;

  void fields(auto &archive) { archive(source, triple, processor); }
};

/// The CPU's result comes first.
std::string makeBundle(const Origin &origin, const abi::Signatures &host,
                       llvm::ArrayRef<DeviceResult> results, const PathMap &paths);

} // namespace gpuc::driver
