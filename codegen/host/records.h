// The records of abi/kernel_abi.h, which tie a bundle to the CPU's kernels and to the host.
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// The hidden symbols at which a bundle's module and the host's module meet.
struct RecordNames {
  /// The `BundleRecord`.
  std::string bundle;
  /// The table of `Signatures::hostSymbols`, which the host defines.
  std::string counts;

  /// For the kernels that are finished with their file.
  static RecordNames withinFile() { return {"gpuc.record", "gpuc.counts"}; }
  /// For those that the link finishes. `id` tells one file's stored code from another's.
  static RecordNames acrossLink(const std::string &id) {
    return {"__gpuc_bundle_" + id, "__gpuc_counts_" + id};
  }
};

/// This attribute tells the count functions in that table from the symbols whose addresses matter.
inline constexpr const char *countAttribute = "gpuc-count";

/// Each object with stored code defines this symbol, and the kernels that are made from the code
/// refer to it. Its name is the message that a link with outdated kernels fails with.
inline std::string sourceGuard(const std::string &id) {
  return "__gpuc_an_object_has_changed_so_run_gpuc_link_kernels_again_" + id;
}

/// An object whose kernels wait for the link refers to this symbol. Only gpuc's own link and
/// `--link-kernels` define it, so its name is the message that any other link fails with.
inline constexpr const char *linkGuard =
    "__gpuc_kernels_call_other_files_so_link_with_gpuc_or_see_gpuc_link_kernels";

/// Adds a bundle's record and its registration to the module of the CPU's entry functions. The
/// record is then the module's only visible definition, and the bundle is only declared.
void defineBundleRecord(llvm::Module &cpu, std::size_t kernels, const RecordNames &names);

/// Whether the module has that record, and `defineBundle` is still to come.
bool lacksBundle(const llvm::Module &module, const RecordNames &names);
void defineBundle(llvm::Module &module, const RecordNames &names, llvm::StringRef bundle);

/// Stands in for a record until the link defines it. A launch finds no bundle in it, and says so.
llvm::GlobalVariable *defineWaitingRecord(llvm::Module &host, const RecordNames &names);

/// This is the first priority that users may have, so that their globals' constructors come later.
inline constexpr int registrationPriority = 101;
/// Returns a constructor or a destructor that calls the runtime.
llvm::Function *callerOf(llvm::Module &module, llvm::StringRef runtimeFunction,
                         llvm::ArrayRef<llvm::Value *> arguments);

/// A symbol that only has to exist.
void defineMarker(llvm::Module &module, llvm::StringRef name);
/// Makes a link fail unless they do.
void requireMarkers(llvm::Module &module, llvm::ArrayRef<std::string> names);

llvm::GlobalVariable *defineRecordData(llvm::Module &module, const llvm::Twine &name,
                                       llvm::Constant *value,
                                       llvm::GlobalValue::LinkageTypes linkage);
llvm::GlobalVariable *declareRecordData(llvm::Module &module, llvm::StringRef name);
llvm::Constant *pointerTable(llvm::LLVMContext &context, llvm::ArrayRef<llvm::Constant *> pointers);

} // namespace gpuc::codegen
