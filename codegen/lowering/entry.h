// Generates the function that the runtime calls, in the same way for every target: it takes the
// parameters that the ABI-lowering table prescribes, puts them in the cells, and hands the kernel
// to the device library's loop or reduction.
#pragma once

#include "codegen/analysis/slots.h"
#include "codegen/ir/device_library.h"
#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// A group is the consecutive items that one thread runs together.
struct GroupCall {
  /// These three become the members of `KernelCall`. The function is null without groups.
  llvm::Function *function = nullptr;
  std::uint32_t items = 1;
  std::uint32_t atOnce = 1;
};

/// The fast variant of a space of one dimension may have a loop of its own. The functions become
/// the members of `KernelCall`.
struct FlatCall {
  std::string loop = {};
  llvm::Function *startRow = nullptr;
  llvm::Function *rowItem = nullptr;
  llvm::Function *spreadItems = nullptr;
};

/// This says what an entry function runs, and how it deals the items to the threads.
struct EntryPlan {
  llvm::Function *item = nullptr;
  GroupCall group = {};
  /// This loop of the device library runs the items. If it is empty, the usual one does.
  std::string loop = {};
  /// Unless this is 0, so many threads run each item together. They are all of a block, unless
  /// teams share that.
  unsigned blockThreads = 0;
  FlatCall flat = {};
  /// True for a step of a GPU's sequence kernel, which assumes nothing about alignment.
  bool isStep = false;
  /// These are further members of `KernelCall`, by their offsets.
  std::vector<std::pair<std::size_t, llvm::Constant *>> members = {};
};

/// Makes a parameter stand for a block of so many bytes, which are only read.
void describeBlock(llvm::Argument &parameter, Passing passing, std::uint64_t bytes);

llvm::Function *generateEntry(const KernelIr &kernel, const Slots &slots,
                              const abi::Descriptor &descriptor, const EntryPlan &plan,
                              abi::Variant variant);

/// Generates the function that runs one item of a launch in a GPU's sequence kernel. It takes the
/// block of the fast variant's parameters and the item's position, and calls a *body*.
llvm::Function *generateStep(const KernelIr &kernel, const Slots &slots,
                             const abi::Descriptor &descriptor, const std::string &name);

/// Generates the entries of the fast variant, if the descriptor has one, and of the general one.
void generateEntries(const KernelIr &kernel, const Slots &slots, const abi::Descriptor &descriptor,
                     const EntryPlan &plan);

/// Links what the entry functions call, and leaves only those functions visible.
llvm::Error linkLoops(llvm::Module &module, const DeviceLibrary &library, const Target &target);

/// Inlines the loops into the entry functions, and the items into the loops.
void inlineLoops(llvm::Module &module, Optimiser &optimiser);

/// Deletes only what has no effect, so that the accesses stay as the analysis has seen them.
void dropDeadCode(const KernelIr &kernel);

/// Makes parameters of the cells that are still in use. Too many of them add an error.
void layOutParameters(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
