// gpuc's own options. Everything else on a command line is Clang's.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/Error.h>

namespace gpuc::driver {

/// What a compile needs to know beyond Clang's arguments.
struct OffloadOptions {
  /// Without `--offload-arch`, the default ones whose vendor's libraries are installed.
  std::optional<std::vector<std::string>> archs;
  std::string cudaPath;
  std::string rocmPath;
  std::string rocmDeviceLibraries;
  /// The start of the names of `-save-temps`' files; empty without it.
  std::string tempsPrefix;
  bool checksBounds = true;
  /// `-fgpuc-check`: what cannot be proved is watched at run time.
  bool watches = false;
  /// Whether data stays on the device from one launch to the next.
  bool defers = true;
  /// Whether neighbouring launches may run as one.
  bool fuses = true;
  bool remarks = false;
  /// Whether the standard's parallel algorithms become launches.
  bool offloadsStandard = true;
  /// Whether OpenMP's parallel loops do.
  bool offloadsOpenMp = false;
  bool warnsOfHost = false;
  bool warnsOfFaults = true;
  /// `-Werror=gpuc-host-fallback`.
  bool refusesHost = false;

  /// For `gpuc -cc1`, which takes them before Clang's.
  [[nodiscard]] std::vector<std::string> toArguments() const;
  static OffloadOptions takeFrom(llvm::ArrayRef<const char *> &arguments);
};

struct CommandLine {
  enum class Mode : std::uint8_t {
    Compile,
    LinkKernels,
    Help,
    Version,
    Doctor,
    Inspect,
    AbiTable,
    Routes
  };
  enum class Temps : std::uint8_t { None, Here, BesideOutput };

  Mode mode = Mode::Compile;
  OffloadOptions offload;
  Temps temps = Temps::None;
  std::vector<std::string> inputs;
  /// Without the program's name.
  llvm::SmallVector<const char *, 64> clangArguments;
};

/// Response files are already expanded.
llvm::Expected<CommandLine> parseCommandLine(llvm::ArrayRef<const char *> arguments);

extern const char *const helpText;

} // namespace gpuc::driver
