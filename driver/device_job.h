// One vendor's share of a compile: a parse, the join with the host, and an image for each
// processor.
#pragma once

#include "codegen/pipeline.h"
#include "driver/toolchain.h"
#include "frontend/device_pass.h"

#include <future>

namespace gpuc::driver {

/// What all passes over one file share.
struct Shared {
  codegen::DeviceLibrary library;
  std::string tempsPrefix;
  codegen::LoweringOptions lowering;
  bool remarks = false;
  /// False under `-fsyntax-only`.
  bool makesImages = true;
  std::shared_future<const bundler::Signatures *> hostSignatures;
};

struct DeviceResult {
  struct Image {
    bundler::ImageKind kind;
    std::string arch;
    std::string bytes;
    /// By entry function, under `-Rgpuc`.
    Registers registers = {};
  };

  std::vector<bundler::Diagnostic> errors;
  std::vector<bundler::Descriptor> descriptors;
  std::vector<Image> images;
};

DeviceResult runDeviceJob(const DeviceJob &job, const frontend::Source &source,
                          const Shared &shared);

/// Under `-save-temps`, writes `<prefix>.<target>.ll`.
llvm::Error saveModule(const llvm::Module &module, const Shared &shared, const std::string &target);

} // namespace gpuc::driver
