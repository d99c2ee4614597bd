#include "driver/options.h"

#include "driver/routes.h"

#include <clang/Options/Options.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Option/ArgList.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using Mode = CommandLine::Mode;

constexpr StringLiteral archsFlag = "--offload-arch=";

struct TextOption {
  StringLiteral flag;
  std::string OffloadOptions::*value;
};

constexpr std::array<TextOption, 4> textOptions{{
    {"--cuda-path=", &OffloadOptions::cudaPath},
    {"--rocm-path=", &OffloadOptions::rocmPath},
    {"--rocm-device-lib-path=", &OffloadOptions::rocmDeviceLibraries},
    {"--offload-temps=", &OffloadOptions::tempsPrefix},
}};

struct Switch {
  StringLiteral on;
  StringLiteral off;
  bool OffloadOptions::*value;
};

constexpr std::array<Switch, 10> switches{{
    {"-fgpuc-bounds", "-fno-gpuc-bounds", &OffloadOptions::checksBounds},
    {"-fgpuc-check", "-fno-gpuc-check", &OffloadOptions::watches},
    {"-fgpuc-defer", "-fno-gpuc-defer", &OffloadOptions::defers},
    {"-fgpuc-fuse", "-fno-gpuc-fuse", &OffloadOptions::fuses},
    {"-fgpuc-stdpar", "-fno-gpuc-stdpar", &OffloadOptions::offloadsStandard},
    {"-fgpuc-openmp", "-fno-gpuc-openmp", &OffloadOptions::offloadsOpenMp},
    {"-Wgpuc-host-fallback", "-Wno-gpuc-host-fallback", &OffloadOptions::warnsOfHost},
    {"-Werror=gpuc-host-fallback", "-Wno-error=gpuc-host-fallback", &OffloadOptions::refusesHost},
    {"-Wgpuc-race", "-Wno-gpuc-race", &OffloadOptions::warnsOfFaults},
    {"-Rgpuc", "-Rno-gpuc", &OffloadOptions::remarks},
}};

constexpr std::array<std::pair<StringLiteral, Mode>, 7> modes{{
    {"--link-kernels", Mode::LinkKernels},
    {"--print-option-routes", Mode::Routes},
    {"--help", Mode::Help},
    {"--version", Mode::Version},
    {"--doctor", Mode::Doctor},
    {"--inspect", Mode::Inspect},
    {"--print-abi-table", Mode::AbiTable},
}};

bool takeOption(StringRef argument, OffloadOptions &options) {
  if (argument.consume_front(archsFlag)) {
    if (!options.archs)
      options.archs.emplace();
    for (const StringRef arch : split(argument, ','))
      options.archs->push_back(arch.str());
    return true;
  }
  for (const TextOption &option : textOptions) {
    if (argument.consume_front(option.flag)) {
      options.*option.value = argument;
      return true;
    }
  }
  for (const Switch &option : switches) {
    if (argument == option.on || argument == option.off) {
      options.*option.value = argument == option.on;
      return true;
    }
  }
  return false;
}

} // namespace

const char *const helpText = R"(usage: gpuc [options] file...

Compiles and links C++ as clang++ does, and builds the standard's parallel algorithms and the
kernels of <gpuc/gpuc.hpp> for GPUs and for the CPU. It takes clang++'s options (see
'clang++ --help'), and these:

  --offload-arch=LIST         GPUs to compile for, such as sm_90,gfx942; or native, or none.
                              The CPU is always a target. The default is
                              sm_75,sm_80,sm_90,gfx90a,gfx9-4-generic,gfx11-generic,gfx12-generic,
                              without any vendor whose libraries are missing.
  --cuda-path=DIR             The folder that holds bin/ptxas and nvvm/libdevice.
  --rocm-path=DIR             The folder that holds amdgcn/bitcode.
  --rocm-device-lib-path=DIR  The folder that holds ocml.bc.
  -fno-gpuc-bounds            Drop the bounds checks inside kernels. Those at launch remain.
  -fgpuc-check                Watch for races under gpuc::assume_disjoint, on the CPU. It is slow.
  -fno-gpuc-defer             Copy data back after every launch of this file.
  -fno-gpuc-fuse              Run each launch of this file by itself.
  -fno-gpuc-stdpar            Leave the standard's parallel algorithms to the standard library.
  -fgpuc-openmp               Also build OpenMP's parallel loops as kernels. It implies -fopenmp.
  -Rgpuc                      For each kernel, say what moves, what is checked when, and how many
                              registers it takes. For each standard algorithm and OpenMP loop, say
                              where it runs.
  -Wgpuc-host-fallback        Warn of each of those that has to stay on the host.
  -Wno-gpuc-race              Do not warn of a race or an overrun that keeps one there.
  -###                        Print the plan, and run nothing.
  -save-temps[=obj]           Keep each target's IR, PTX and code objects, in the current folder or
                              beside the output.
  --link-kernels FILE... -o OUTPUT.o
                              Make the object that a link by another driver needs when kernels call
                              [[gpuc::device]] functions in other files.
  --inspect FILE...           List the kernels and targets in objects, libraries or executables.
  --doctor                    List the toolchains and devices found, and how to get the others.
  --print-abi-table           Print how each kind of capture reaches each target.
  --print-option-routes       Print where Clang's options go.
  --help, --version

The compiler reads:

  CUDA_PATH     The CUDA toolkit, unless an option names it.
  CUDA_HOME     The same, if that holds none.
  ROCM_PATH     ROCm, unless an option names it.

A compiled program reads:

  GPUC_DEVICE   cuda[:N], hip[:N], cpu or cpu-isolated[:N]. Unset: the best device there is.
  GPUC_THREADS  The number of threads on the CPU. Unset: one for each core.
  GPUC_OFFLOAD  When a standard algorithm or an OpenMP loop goes to the device: auto (once it pays),
                always or never.
  GPUC_FUSE     0: run each launch by itself.
  GPUC_GUARD    0: protect no pages, and copy data back instead. 1: protect them under a debugger too.
  GPUC_REPLAY   0: do not replay kernels as host code for a debugger, a sanitizer or coverage.
                1: replay them in a debug build even without a debugger.
  GPUC_REPORT   1: a table of launches and transfers on stderr at exit. A path: the same, as JSON,
                or as a page if it ends in .html.
  GPUC_TRACE    A path: a timeline of kernels and copies, in Chrome's trace format.
)";

std::vector<std::string> OffloadOptions::toArguments() const {
  std::vector<std::string> arguments;
  if (archs)
    arguments.push_back(archsFlag.str() + (archs->empty() ? "none" : join(*archs, ",")));
  for (const TextOption &option : textOptions)
    if (!(this->*option.value).empty())
      arguments.push_back(option.flag.str() + this->*option.value);
  for (const Switch &option : switches)
    if (this->*option.value != OffloadOptions().*option.value)
      arguments.push_back((this->*option.value ? option.on : option.off).str());
  return arguments;
}

OffloadOptions OffloadOptions::takeFrom(ArrayRef<const char *> &arguments) {
  OffloadOptions options;
  while (!arguments.empty() && takeOption(arguments.front(), options))
    arguments = arguments.drop_front();
  return options;
}

Expected<CommandLine> parseCommandLine(ArrayRef<const char *> arguments) {
  namespace options = clang::options;
  // Clang's table knows which words are options, and which are the values of others.
  unsigned missingIndex = 0;
  unsigned missingCount = 0;
  const opt::InputArgList parsed = clang::getDriverOptTable().ParseArgs(
      arguments, missingIndex, missingCount, opt::Visibility(options::ClangOption));

  CommandLine line;
  std::vector<bool> isOurs(arguments.size());
  for (const opt::Arg *argument : parsed) {
    const StringRef word = arguments[argument->getIndex()];
    const auto *mode = find_if(modes, [&](const auto &each) { return each.first == word; });
    if (mode != modes.end()) {
      line.mode = mode->second;
    } else if (argument->getOption().matches(options::OPT_save_temps_EQ)) {
      line.temps = StringRef(argument->getValue()) == "obj" ? CommandLine::Temps::BesideOutput
                                                            : CommandLine::Temps::Here;
    } else if (word == "--offload-arch") {
      return createStringError("write '--offload-arch=sm_90', with an equals sign");
    } else if (!takeOption(word, line.offload)) {
      // Clang has further spellings for some.
      if (routeOf(*argument) == Route::Gpuc)
        return createStringError("write '" + word + "' as '" +
                                 argument->getOption().getPrefixedName() + "'");
      if (argument->getOption().matches(options::OPT_INPUT))
        line.inputs.push_back(word.str());
      continue;
    }
    isOurs[argument->getIndex()] = true;
  }
  for (const auto &[argument, ours] : zip(arguments, isOurs))
    if (!ours)
      line.clangArguments.push_back(argument);

  return line;
}

} // namespace gpuc::driver
