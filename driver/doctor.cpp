#include "driver/doctor.h"

#include "codegen/ir/device_library.h"
#include "driver/toolchain.h"
#include "driver/tools.h"
#include "runtime/devices/vendors.h"

#include <clang/Basic/Version.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

void row(StringRef label, const Twine &text) {
  outs() << formatv("  {0,-16}{1}\n", label, text.str());
}

bool checkFile(StringRef label, const std::string &path, StringRef fix) {
  const bool exists = sys::fs::exists(path);
  row(label, exists ? path : "MISSING: " + path + "; " + fix.str());
  return exists;
}

/// The line of a tool's `--version` that has the number.
std::string versionOf(const std::string &tool) {
  Expected<std::string> printed = runTool({tool, "--version"});
  if (!printed)
    return "DOES NOT RUN: " + toString(printed.takeError());
  for (const StringRef line : split(*printed, '\n'))
    if (line.contains("release") || line.contains("LLD"))
      return line.str();
  return "version unknown";
}

} // namespace

bool runDoctor(const OffloadOptions &options) {
  const Installation &installation = Installation::get();
  constexpr StringLiteral rebuild = "build gpuc again, and keep bin/, include/ and lib/ together";
  outs() << "gpuc " GPUC_VERSION ", on " << clang::getClangFullVersion() << "\n";
  bool works = checkFile("clang", GPUC_CLANG, "install Clang 22");
  works &= checkFile("header", installation.includeFolder + "/gpuc/gpuc.hpp", rebuild);
  works &= checkFile("runtime", installation.runtime(), rebuild);
  works &= checkFile("link support", installation.linkGuard(), rebuild);
  if (errorToBool(installation.deviceLibrary().takeError())) {
    row("device library", "MISSING from " + installation.libraryFolder + "; " + rebuild);
    works = false;
  }

  outs() << "Compiles for\n";
  row("CPU", "always");
  for (const Vendor &vendor : allVendors()) {
    Expected<VendorTools> tools = vendor.findTools(options);
    if (!tools) {
      row(vendor.name, "no: " + toString(tools.takeError()));
      continue;
    }
    row(vendor.name, "yes; by default " + vendor.defaultArchs.str());
    row("", tools->tool + " (" + versionOf(tools->tool) + ")");
    row("", tools->libraries);
  }

  outs() << "Runs on\n";
  for (const runtime::Vendor &vendor : runtime::vendors) {
    for (int ordinal = 0;; ++ordinal) {
      const runtime::Probe probe = vendor.probe(ordinal);
      if (!probe.driver && ordinal == 0)
        row(vendor.name, "no: " + probe.problem);
      if (!probe.driver)
        break;
      const runtime::GpuDriver::Properties &card = probe.driver->properties();
      row(card.name, card.model + ", " + card.arch);
    }
  }
  row("cpu", "always, and as cpu-isolated");
  return works;
}

} // namespace gpuc::driver
