// Where gpuc's own files and the vendors' tools are, and which device parses they make possible.
#pragma once

#include "bundler/bundle.h"
#include "codegen/ir/device_library.h"
#include "codegen/targets/targets.h"
#include "driver/options.h"

#include <map>

namespace gpuc::driver {

/// gpuc finds its own files relative to its executable.
struct Installation {
  std::string executable;
  std::string includeFolder;
  std::string libraryFolder;

  static const Installation &get();
  [[nodiscard]] llvm::Expected<codegen::DeviceLibrary> deviceLibrary() const {
    return codegen::DeviceLibrary::open(libraryFolder, *codegen::allTargets.front());
  }
  [[nodiscard]] std::string runtime() const { return libraryFolder + "/libgpuc_runtime.a"; }
  [[nodiscard]] std::string linkGuard() const { return libraryFolder + "/libgpuc_link.a"; }
  [[nodiscard]] std::string asanOptions() const { return libraryFolder + "/libgpuc_asan.a"; }
};

/// What turns a back end's output into an image, for one vendor.
struct VendorTools {
  std::string tool;
  /// These become `Processor::vendorLibraries`.
  std::string libraries;
};

using Registers = std::map<std::string, unsigned>;

struct Vendor {
  const char *name;
  const codegen::Target *target;
  /// These are separated by commas.
  llvm::StringLiteral defaultArchs;
  bundler::ImageKind image;
  /// The suffixes of the tool's input and output.
  const char *inputSuffix;
  const char *outputSuffix;
  /// Whether the tool's input is an image too, for cards that came later.
  bool keepsPtx;
  /// The error says what is missing, and how to get it.
  llvm::Expected<VendorTools> (*findTools)(const OffloadOptions &options);
  std::vector<std::string> (*command)(const VendorTools &tools, const std::string &arch,
                                      const std::string &input, const std::string &output,
                                      bool keepsLines);
  /// From the tool's input, or from what it has printed.
  Registers (*countRegisters)(llvm::StringRef input, llvm::StringRef printed);
};

llvm::ArrayRef<Vendor> allVendors();

/// Checks each name, and expands `native` and `none`.
llvm::Expected<std::vector<std::string>> resolveArchs(llvm::ArrayRef<std::string> names);

/// One parse of a file, and the images that are made from it.
struct DeviceJob {
  const Vendor *vendor = nullptr;
  VendorTools tools;
  std::vector<std::string> archs;
};

struct DevicePlan {
  std::vector<DeviceJob> jobs;
  /// Why a vendor is left out of the default.
  std::vector<std::string> notes;
};

llvm::Expected<DevicePlan> planDevices(const OffloadOptions &options);

} // namespace gpuc::driver
