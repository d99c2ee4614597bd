#include "driver/plan.h"

#include "driver/compile.h"
#include "driver/routes.h"
#include "driver/run.h"
#include "driver/toolchain.h"

#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Driver/Job.h>
#include <clang/Driver/Tool.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Options/Options.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Support/WithColor.h>
#include <llvm/TargetParser/Host.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using clang::driver::Command;
using clang::driver::Compilation;
namespace options = clang::options;

bool isCompile(const Command &job) {
  return !job.getArguments().empty() && StringRef(job.getArguments().front()) == "-cc1";
}

std::string stemOf(const Command &job) {
  return job.getInputInfos().empty()
             ? "a"
             : sys::path::stem(job.getInputInfos().front().getBaseInput()).str();
}

/// `stem` starts the names of the files of `-save-temps`.
OffloadOptions optionsFor(StringRef stem, const CommandLine &line, const opt::ArgList &all) {
  OffloadOptions offload = line.offload;
  if (line.temps != CommandLine::Temps::None) {
    SmallString<128> prefix;
    if (line.temps == CommandLine::Temps::BesideOutput)
      prefix = sys::path::parent_path(all.getLastArgValue(options::OPT_o));
    sys::path::append(prefix, stem);
    offload.tempsPrefix = prefix.str();
  }
  return offload;
}

void compileWithGpuc(Command &job, const CommandLine &line, const opt::ArgList &all) {
  opt::ArgStringList arguments{"-cc1"};
  for (const std::string &argument : optionsFor(stemOf(job), line, all).toArguments())
    arguments.push_back(all.MakeArgString(argument));
  append_range(arguments, drop_begin(job.getArguments()));
  job.replaceArguments(arguments);
  job.replaceExecutable(Installation::get().executable.c_str());
}

/// The runtime is an archive, so a program without kernels takes nothing from it.
void linkRuntime(Command &job, const opt::ArgList &all) {
  opt::ArgStringList arguments = job.getArguments();
  // It follows the user's own libraries, and precedes those that Clang adds.
  const auto lastOf = [&](StringRef library) {
    const auto found = find(reverse(arguments), library);
    return found == arguments.rend() ? arguments.end() : std::prev(found.base());
  };
  auto *place = lastOf("-lstdc++") != arguments.end() ? lastOf("-lstdc++") : lastOf("-lc");
  // -static-libstdc++ must not make an old glibc's other libraries static too.
  if (StringRef(*std::prev(place)) == "-Bstatic")
    --place;
  opt::ArgStringList added{all.MakeArgString(Installation::get().linkGuard()),
                           all.MakeArgString(Installation::get().runtime())};
  if (!all.hasArg(options::OPT_nostdlib, options::OPT_nodefaultlibs))
    added.append({"--push-state", "--as-needed", "-ldl", "-lpthread", "--pop-state"});
  // Plug-ins then use the executable's runtime, and with it one residency table.
  added.push_back("--export-dynamic-symbol=__gpuc_*");
  arguments.insert(place, added.begin(), added.end());
  if (!all.hasArg(options::OPT_shared, options::OPT_r) &&
      any_of(arguments, [](StringRef word) { return word.contains("libclang_rt.asan"); }))
    arguments.insert(arguments.begin(),
                     {"--whole-archive", all.MakeArgString(Installation::get().asanOptions()),
                      "--no-whole-archive"});
  job.replaceArguments(arguments);
}

/// The C library's headers must stay behind libstdc++'s, which use `#include_next`.
const char *includeOption() {
  const StringRef folder = Installation::get().includeFolder;
  return folder == "/usr/include" || folder == "/usr/local/include" ? "-idirafter" : "-isystem";
}

bool hasDebugInfo(const Command &compile) {
  return any_of(compile.getArguments(),
                [](StringRef word) { return word.starts_with("-debug-info-kind="); });
}

bool printDevicePlan(const Compilation &compilation, const OffloadOptions &offload) {
  Expected<DevicePlan> plan = planDevices(offload);
  if (!plan) {
    WithColor::error(errs(), "gpuc") << toString(plan.takeError()) << "\n";
    return false;
  }
  for (const Command &compile : compilation.getJobs()) {
    if (!isCompile(compile) || compile.getInputInfos().empty() ||
        !clang::driver::types::isCXX(compile.getInputInfos().front().getType()) ||
        is_contained(compile.getArguments(), StringRef("-E")))
      continue;
    errs() << "# If " << compile.getInputInfos().front().getBaseInput()
           << " has kernels, its compile also runs, side by side:\n#  a parse for the CPU\n";
    for (const DeviceJob &job : plan->jobs) {
      errs() << "#  a device parse for " << job.vendor->target->triple << ", with "
             << job.tools.libraries << "\n";
      for (const std::string &arch : job.archs) {
        const std::string name = stemOf(compile) + "." + arch + ".";
        errs() << "#   ";
        for (const std::string &word :
             job.vendor->command(job.tools, arch, name + job.vendor->inputSuffix,
                                 name + job.vendor->outputSuffix, hasDebugInfo(compile)))
          sys::printArg(errs() << " ", word, true);
        errs() << "\n";
      }
    }
  }
  for (const std::string &note : plan->notes)
    errs() << "# " << note << "\n";
  return true;
}

} // namespace

int planAndRun(const CommandLine &line) {
  SmallVector<const char *, 64> arguments{GPUC_CLANG,
                                          "--driver-mode=g++",
                                          "--start-no-unused-arguments",
                                          "-D__GPUC__=1",
                                          includeOption(),
                                          Installation::get().includeFolder.c_str(),
                                          "--end-no-unused-arguments"};
  const std::string overlay = Installation::get().includeFolder + "/gpuc/overlay";
  const std::string libc = Installation::get().includeFolder + "/gpuc/libc";
  arguments.insert(std::prev(arguments.end()), {"-isystem", libc.c_str()});
  if (line.offload.offloadsStandard)
    arguments.insert(std::prev(arguments.end()), {"-isystem", overlay.c_str()});
  if (line.offload.offloadsOpenMp)
    arguments.insert(std::prev(arguments.end()), "-fopenmp");
  append_range(arguments, line.clangArguments);
  if (line.mode == CommandLine::Mode::Version)
    arguments.push_back("--version");
  // A relocatable link gathers the stored code, and the kernels' object then replaces its output.
  const bool wantsKernelsOnly = line.mode == CommandLine::Mode::LinkKernels;
  if (wantsKernelsOnly)
    arguments.append({"-r", "-nostdlib"});

  const std::unique_ptr<clang::DiagnosticOptions> diagnosticOptions =
      clang::CreateAndPopulateDiagOpts(arguments);
  clang::TextDiagnosticPrinter printer(errs(), *diagnosticOptions);
  printer.setPrefix("gpuc");
  clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), *diagnosticOptions, &printer,
                                       false);
  clang::ProcessWarningOptions(diagnostics, *diagnosticOptions, *vfs::getRealFileSystem(), false);

  // Clang finds its headers, its configuration and the linker from where its own executable lies.
  clang::driver::Driver driver(GPUC_CLANG, sys::getDefaultTargetTriple(), diagnostics, "gpuc");
  driver.setTargetAndMode(clang::driver::ToolChain::getTargetAndModeFromProgramName(GPUC_CLANG));
  const auto inProcess = [](SmallVectorImpl<const char *> &command) {
    return compile(ArrayRef(command).drop_front(2));
  };
  driver.CC1Main = inProcess;
  const std::unique_ptr<Compilation> compilation(driver.BuildCompilation(arguments));
  if (!compilation || compilation->containsError())
    return 1;

  const opt::ArgList &all = compilation->getArgs();
  if (line.offload.offloadsOpenMp && all.hasArg(options::OPT_offload_targets_EQ)) {
    WithColor::error(errs(), "gpuc") << "-fgpuc-openmp and -fopenmp-targets= would both offload "
                                        "'target' constructs; use one of them\n";
    return 1;
  }
  const bool isFinal =
      none_of(all, [](const opt::Arg *each) { return routeOf(*each) == Route::NoRuntime; });
  std::optional<LinkStep> link;
  for (Command &job : compilation->getJobs()) {
    if (isCompile(job))
      compileWithGpuc(job, line, all);
    else
      job.InProcess = false;
    if (!job.getCreator().isLinkJob() || job.getOutputFilenames().empty())
      continue;
    if (isFinal)
      linkRuntime(job, all);
    if (isFinal || wantsKernelsOnly)
      link = {&job, optionsFor(sys::path::stem(job.getOutputFilenames().front()), line, all),
              wantsKernelsOnly};
  }
  if (wantsKernelsOnly && (!link || !all.hasArg(options::OPT_o))) {
    WithColor::error(errs(), "gpuc") << "write 'gpuc --link-kernels FILE... -o OUTPUT.o', with the "
                                        "objects and archives of the link\n";
    return 1;
  }
  if (!all.hasArg(options::OPT__HASH_HASH_HASH))
    return runPlan(driver, *compilation, link);
  const int status = runPlan(driver, *compilation, std::nullopt);
  return printDevicePlan(*compilation, line.offload) ? status : 1;
}

} // namespace gpuc::driver
