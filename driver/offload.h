// Runs the device parses over a file beside the host's, and joins their results into its object.
#pragma once

#include "codegen/host/embed.h"
#include "codegen/host/late_bundle.h"
#include "driver/link/stored_code.h"
#include "frontend/device_parse.h"
#include "frontend/host_parse.h"

#include <future>

namespace gpuc::driver {

class Offload final : public frontend::Offloader {
public:
  /// The arguments are those of `-cc1`, from which `invocation` is made. All must outlive this.
  Offload(const OffloadOptions &chosen, llvm::ArrayRef<const char *> clangArguments,
          const clang::CompilerInvocation &invocation);
  Offload(const Offload &) = delete;
  Offload &operator=(const Offload &) = delete;
  ~Offload() override;

  [[nodiscard]] std::shared_ptr<const clang::CompilerInvocation> deviceInvocation() override;
  /// Arranges the replay of kernels if the options name a tool that needs it.
  void serveTools(clang::CompilerInstance &compiler);
  [[nodiscard]] bool replaysKernels() const override { return embedding.replays.has_value(); }
  void anticipate(frontend::Source source) override;
  void abandon() override;
  void decline(clang::CompilerInstance &compiler, llvm::ArrayRef<frontend::Offer> offers) override;
  void start(const frontend::Source &source) override;
  std::vector<abi::Diagnostic> finish(clang::CompilerInstance &compiler, frontend::Unit host,
                                      const frontend::HostSymbols &symbols) override;

private:
  /// What the host parse decides for all the others.
  struct Decision {
    abi::Signatures all;
    llvm::BitVector waits;
    /// Nothing, unless a kernel waits for the link.
    std::optional<abi::Signatures> others;
    bool storesCode = false;
    frontend::Constants constants;

    /// The kernels that do not wait.
    [[nodiscard]] const abi::Signatures &finished() const { return others ? *others : all; }
  };
  struct Target {
    /// Null for the CPU.
    const DeviceJob *job = nullptr;
    frontend::Unit unit;
    /// If the unit's kernels have been lowered before the host's were known.
    std::optional<DeviceResult> early;
    codegen::Part part;
    /// The errors and refusals of the rules. The host's code is optimised while the images are
    /// still being made.
    std::promise<DeviceResult> judging;
    std::shared_future<DeviceResult> verdict = judging.get_future();

    [[nodiscard]] std::string triple() const { return job ? job->vendor->target->triple : ""; }
  };

  llvm::Error configure();
  void prepare();
  /// `early` is what the target may parse before `start`.
  llvm::thread startTarget(std::size_t number, const std::optional<frontend::Source> &early);
  void joinCpu();
  void joinTargets();
  void adopt(Target &target, frontend::Unit unit) const;
  void parse(Target &target, const frontend::Source &source, frontend::Bodies bodies);
  void runAhead(Target &target, const frontend::Source &source);
  DeviceResult parseAndCheck(Target &target, const frontend::Source &source);
  DeviceResult check(Target &target);
  void build(std::size_t number, DeviceResult checked);
  void setAside(Target &target);
  std::vector<DeviceResult> awaitVerdicts();
  llvm::Expected<std::string> finishedKernels();
  llvm::Expected<std::string> finishedBundle();
  void remark(clang::CompilerInstance &compiler) const;
  std::vector<abi::Diagnostic> tell(clang::CompilerInstance &compiler,
                                    llvm::ArrayRef<frontend::Offer> offers,
                                    llvm::ArrayRef<DeviceResult> verdicts) const;
  void embed(clang::CompilerInstance &compiler, const frontend::HostSymbols &symbols);

  const OffloadOptions &options;
  llvm::ArrayRef<const char *> arguments;
  const clang::CompilerInvocation &hostInvocation;
  std::shared_ptr<const clang::CompilerInvocation> forDevices;
  DevicePlan plan;
  Shared shared;
  std::atomic<bool> isAbandoned = false;
  /// Nothing, if the parses are abandoned.
  std::promise<std::optional<frontend::Source>> confirming;
  std::shared_future<std::optional<frontend::Source>> confirmed = confirming.get_future();
  std::promise<Decision> deciding;
  std::shared_future<Decision> decision = deciding.get_future();
  /// The CPU's come first. There are no targets if `prepare` has failed.
  std::vector<Target> targets;
  std::vector<DeviceResult> results;
  bool isStarted = false;
  /// True if `prepare` has failed for the installation's sake, and not for the file's.
  bool lacksTools = false;
  llvm::thread cpuThread;
  std::vector<llvm::thread> gpuThreads;
  Origin origin;
  /// Nothing, if the bundle is needed before the host's back end runs.
  std::optional<codegen::LateBundle> lateBundle;
  codegen::Embedding embedding;
};

} // namespace gpuc::driver
