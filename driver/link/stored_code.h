// What an object keeps for the device link (codegen/link/device_link.h), in the section
// `.gpuc_code`:
//
//     "GPUCCODE", u32 version, u64 checksum of the rest, u64 size, u64 packed size,
//     the fields of `StoredCode` (bundler/archive.h), packed with zlib
//
// Version 2 has the same fields as version 1, and adds the kinds of extent for pointers, globals
// and calls.
//
// A linker concatenates those of its inputs. Later releases must go on reading each version, and
// knowing the library's functions in its bitcode by their names.
#pragma once

#include "codegen/link/device_link.h"
#include "driver/device_job.h"

namespace llvm::object {
class ObjectFile;
} // namespace llvm::object

namespace gpuc::driver {

inline constexpr std::uint32_t storedCodeVersion = 2;
inline constexpr llvm::StringLiteral storedCodeSection = ".gpuc_code";

struct StoredCode {
  struct Target {
    /// Empty for the CPU.
    std::string triple;
    codegen::Part part;

    void fields(auto &archive) { archive(triple, part); }
  };

  Origin origin;
  std::vector<std::string> archs;
  codegen::LoweringOptions lowering;
  /// With the kernels that wait for the link.
  abi::Signatures host;
  /// The CPU's is first.
  std::vector<Target> targets;
  /// An object of `--link-kernels` stores only this: the files whose kernels it holds.
  std::vector<std::string> finished;
  /// A digest of all the above, which is not stored.
  std::string id;

  /// Null if the file was not compiled for that target.
  [[nodiscard]] const codegen::Part *partFor(llvm::StringRef triple) const;

  void fields(auto &archive) {
    archive(origin, archs, lowering.keepsLines, lowering.safety.checksBounds,
            lowering.safety.watches, host, targets, finished);
  }
};

/// Assembly that fills the section, and makes a linker search archives for the functions that the
/// code calls. Sets `code.id`.
std::string storeCode(StoredCode &code);

/// Each file's once.
llvm::Expected<std::vector<StoredCode>> readStoredCode(const llvm::object::ObjectFile &file);

} // namespace gpuc::driver
