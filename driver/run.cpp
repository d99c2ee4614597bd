#include "driver/run.h"

#include "driver/link/kernel_link.h"
#include "driver/tools.h"

#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Options/Options.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/WithColor.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using clang::driver::Command;
using clang::driver::Compilation;

/// Clang's driver removes its files after a failure, but not after a signal.
class Outputs {
public:
  explicit Outputs(const Compilation &compilation) {
    for (const Command &job : compilation.getJobs())
      append_range(paths, job.getOutputFilenames());
    append_range(paths, compilation.getTempFiles());
    for (const auto &[action, path] : compilation.getFailureResultFiles())
      paths.emplace_back(path);
    erase(paths, "-");
    for (const std::string &path : paths)
      sys::RemoveFileOnSignal(path);
  }
  Outputs(const Outputs &) = delete;
  Outputs &operator=(const Outputs &) = delete;
  ~Outputs() {
    for (const std::string &path : paths)
      sys::DontRemoveFileOnSignal(path);
  }

private:
  std::vector<std::string> paths;
};

/// Clang would keep it.
void removeDependencyFile(const Compilation &compilation, const Command &failed) {
  const opt::ArgStringList &arguments = failed.getArguments();
  if (const auto *option = find(arguments, StringRef("-dependency-file"));
      arguments.end() - option > 1)
    compilation.CleanupFile(option[1]);
}

/// The first link has listed the inputs. The second has one more, which will be gone.
opt::ArgStringList withoutDependencyFile(ArrayRef<const char *> arguments) {
  opt::ArgStringList kept;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (StringRef word = arguments[k]; word.consume_front("--dependency-file"))
      k += word.empty() ? 1 : 0;
    else
      kept.push_back(arguments[k]);
  }
  return kept;
}

/// Returns whether it has succeeded, unless it returns an error that is still to be printed.
Expected<bool> finishLink(const Compilation &compilation, const LinkStep &link) {
  const std::string &output = link.job->getOutputFilenames().front();
  Expected<std::vector<StoredCode>> files = findStoredCode(output);
  if (!files)
    return files.takeError();
  if (link.wantsKernelsOnly || hasWaitingKernels(*files)) {
    // Nobody may take it for the finished one.
    compilation.CleanupFile(output.c_str());
    const std::optional<std::string> code = linkKernels(*files, link.options);
    if (!code)
      return false;
    Expected<WorkFile> object = WorkFile::create("o", link.wantsKernelsOnly ? output : "");
    if (!object)
      return object.takeError();
    if (Error error = writeFile(object->path(), *code))
      return error;
    if (link.wantsKernelsOnly)
      return true;

    opt::ArgStringList arguments = withoutDependencyFile(link.job->getArguments());
    arguments.insert(find(arguments, StringRef(Installation::get().linkGuard())),
                     object->path().c_str());
    link.job->replaceArguments(arguments);
    if (const Command *failed = nullptr; compilation.ExecuteCommand(*link.job, failed) != 0)
      return createStringError("the linker has failed on the kernels that call other files");
  }
  if (Error error = files->empty() ? Error::success() : dropStoredCode(output))
    return error;
  return true;
}

} // namespace

int runPlan(clang::driver::Driver &driver, Compilation &compilation,
            const std::optional<LinkStep> &link) {
  std::optional<Outputs> outputs;
  if (!compilation.getArgs().hasArg(clang::options::OPT__HASH_HASH_HASH))
    outputs.emplace(compilation);
  SmallVector<std::pair<int, const Command *>, 4> failures;
  int status = driver.ExecuteCompilation(compilation, failures);
  for (const auto &[code, job] : failures) {
    status = std::max(status, 1);
    removeDependencyFile(compilation, *job);
  }
  if (status != 0 || !link)
    return status;

  Expected<bool> succeeded = finishLink(compilation, *link);
  if (succeeded && *succeeded)
    return 0;
  if (!succeeded)
    WithColor::error(errs(), "gpuc") << toString(succeeded.takeError()) << "\n";
  compilation.CleanupFile(link->job->getOutputFilenames().front().c_str());
  return 1;
}

} // namespace gpuc::driver
