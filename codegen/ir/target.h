// What the passes need to know of a kind of device. Each folder of codegen/targets/ fills in one of
// these, and no other file asks which vendor it has.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

/// The form of a pointer among a kernel's parameters.
struct Passing {
  unsigned addressSpace = 0;
  /// For a block, this attribute makes the pointer stand for its bytes.
  llvm::Attribute::AttrKind byBytes = llvm::Attribute::None;
  /// The parameter gets this attribute too, unless it is null.
  const char *attribute = nullptr;
};

/// One model of GPU, for which an image is made.
struct Processor {
  std::string arch;
  /// This is libdevice's file, or the folder of the ROCm device libraries.
  std::string vendorLibraries;
};

struct Target {
  /// This heads the target's column in docs/abi.md.
  const char *name;
  /// Errors call a device by this.
  const char *title;
  /// An item's locals may take so many bytes.
  std::uint64_t mostFrameBytes;
  /// The CPU's triple is empty, because it is the host's.
  const char *triple = "";
  /// The device library's files are named `<part>-<librarySuffix>.bc`.
  const char *librarySuffix;
  Passing address = {};
  Passing block = {};
  /// These say what the target makes of each `DisputedType`.
  std::array<const char *, 2> disputedTypes;
  llvm::CodeGenOptLevel optimisation = llvm::CodeGenOptLevel::Aggressive;

  // The CPU leaves all that follows as it is.
  bool isGpu = false;
  /// Otherwise a thread that fails must raise a flag for the rest of its team.
  bool barriersCountThreads = false;
  /// True if some lanes of a warp can wait for each other while the rest go their own way.
  bool hasSeparateLanes = false;
  /// True if the device library has the staged, the lanes and the matrix variant, which count on
  /// warps of 32 lanes.
  bool sharesLoops = false;
  /// A function with this attribute may use all the registers that so many blocks leave it. It is
  /// null if every function may.
  const char *manyRegisters = nullptr;
  /// This is LLVM's name for the synchronisation scope of one whole card.
  const char *deviceScope = nullptr;
  /// Each atomic update gets this metadata.
  llvm::ArrayRef<const char *> atomicFacts = {};
  /// A `float` addition gets this metadata, unless it is null, where no subnormal number matters.
  const char *flushingFact = nullptr;
  /// The vendor's tool takes this kind of file.
  llvm::CodeGenFileType output = llvm::CodeGenFileType::ObjectFile;

  bool (*knowsArch)(llvm::StringRef arch) = nullptr;
  std::string (*features)(llvm::StringRef arch) = nullptr;
  /// Adds the calling convention and the launch bounds. `threads` is the exact size of a block, or
  /// 0 for any size up to `abi::blockThreads`.
  void (*makeKernel)(llvm::Function &entry, unsigned threads) = nullptr;
  /// Lets the sequence kernel have smaller blocks too, and keeps its registers few.
  void (*tuneSequence)(llvm::Function &entry) = nullptr;
  /// Scales the scratch that is worth filling with copies of an update's bins. Null means 1.
  unsigned (*binRoomFactor)(const llvm::AtomicRMWInst &update) = nullptr;
  llvm::Error (*linkVendor)(llvm::Module &module, const Processor &processor) = nullptr;
  /// Makes the last changes before LLVM's back end runs.
  void (*finish)(llvm::Module &module, llvm::StringRef arch) = nullptr;
  /// Changes the back end's output. It may be null.
  std::string (*repair)(llvm::StringRef output) = nullptr;
};

} // namespace gpuc::codegen
