#include "codegen/ir/abi_table.h"
#include "driver/compile.h"
#include "driver/doctor.h"
#include "driver/inspect.h"
#include "driver/interrupts.h"
#include "driver/plan.h"
#include "driver/routes.h"
#include "driver/toolchain.h"

#include <clang/Basic/Stack.h>
#include <clang/Driver/Driver.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/WithColor.h>

namespace {

using namespace gpuc::driver;
using Mode = CommandLine::Mode;

int fail(llvm::Error error) {
  llvm::WithColor::error(llvm::errs(), "gpuc") << toString(std::move(error)) << "\n";
  return 1;
}

int inspectAll(llvm::ArrayRef<std::string> paths) {
  if (paths.empty())
    return fail(llvm::createStringError("--inspect needs an object, a library or an executable"));
  int status = 0;
  for (const std::string &path : paths) {
    if (llvm::Expected<std::string> text = inspect(path))
      llvm::outs() << *text;
    else
      status = fail(text.takeError());
  }
  return status;
}

int run(CommandLine &line) {
  if (std::optional<std::vector<std::string>> &archs = line.offload.archs)
    if (llvm::Error error = resolveArchs(*archs).moveInto(*archs))
      return fail(std::move(error));
  switch (line.mode) {
  case Mode::Compile:
  case Mode::LinkKernels:
    return planAndRun(line);
  case Mode::Version: {
    // Build systems take the first version that they see for Clang's.
    const int status = planAndRun(line);
    llvm::outs() << "gpuc version " GPUC_VERSION "\n";
    return status;
  }
  case Mode::Help:
    llvm::outs() << helpText;
    return 0;
  case Mode::Doctor:
    return runDoctor(line.offload) ? 0 : 1;
  case Mode::Inspect:
    return inspectAll(line.inputs);
  case Mode::AbiTable:
    llvm::outs() << gpuc::codegen::formatAbiTables(gpuc::codegen::allTargets);
    return 0;
  case Mode::Routes:
    llvm::outs() << formatRoutes();
    return 0;
  }
  llvm_unreachable("every mode is handled");
}

} // namespace

int main(int argc, char **argv) {
  clang::noteBottomOfStack();
  const llvm::InitLLVM library(argc, argv);
  llvm::setBugReportMsg(
      "gpuc has crashed, which is a bug in it. Please report that to gpuc's maintainers, with\n"
      "  - all of this output, and that of 'gpuc --doctor';\n"
      "  - the file that the same command writes with -E in place of -c, which is all the "
      "source.\n");
  stopToolsOnInterrupt();

  llvm::BumpPtrAllocator strings;
  llvm::SmallVector<const char *, 64> all(argv, argv + argc);
  if (llvm::Error error = clang::driver::expandResponseFiles(all, false, strings))
    return fail(std::move(error));
  const llvm::ArrayRef<const char *> arguments = llvm::ArrayRef(all).drop_front();
  if (!arguments.empty() && llvm::StringRef(arguments.front()) == "-cc1")
    return compile(arguments.drop_front());

  llvm::Expected<CommandLine> line = parseCommandLine(arguments);
  return line ? run(*line) : fail(line.takeError());
}
