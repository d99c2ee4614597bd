#include "driver/offload.h"

#include "codegen/host/host_passes.h"
#include "codegen/ir/kernel_ir.h"
#include "driver/join.h"
#include "driver/offers.h"
#include "driver/remarks.h"
#include "driver/routes.h"
#include "frontend/preprocessing.h"
#include "frontend/support/diagnostics.h"

#include <clang/Frontend/CompilerInstance.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/BuryPointer.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

bool writesOnlyMachineCode(const clang::CompilerInvocation &invocation) {
  using namespace clang::frontend;
  return is_contained({EmitObj, EmitAssembly}, invocation.getFrontendOpts().ProgramAction) &&
         !invocation.getCodeGenOpts().FatLTO;
}

/// The other sanitizers would need an instrumented runtime, or items that run at the same time.
bool isSanitized(const clang::LangOptions &language) {
  using Kind = clang::SanitizerKind;
  return language.Sanitize.hasOneOf(Kind::Address | Kind::Undefined | Kind::Integer | Kind::Bounds |
                                    Kind::FloatDivideByZero);
}

bool measuresCoverage(const clang::CodeGenOptions &generation) {
  return generation.CoverageMapping || !generation.CoverageDataFile.empty();
}

/// That means `-g` with `-O0`, or with `-Og`, which shows in the lives of its variables.
bool isForDebugger(const clang::CodeGenOptions &generation) {
  return generation.hasReducedDebugInfo() &&
         (generation.OptimizationLevel == 0 ||
          generation.getExtendVariableLiveness() !=
              clang::CodeGenOptions::ExtendVariableLivenessKind::None);
}

/// For an error that comes when the host's back end is already running.
Error withLine(const abi::Diagnostic &error) {
  return createStringError(error.location.fileAndLine() + ": " + error.message);
}

} // namespace

Offload::Offload(const OffloadOptions &chosen, ArrayRef<const char *> clangArguments,
                 const clang::CompilerInvocation &invocation)
    : options(chosen), arguments(clangArguments), hostInvocation(invocation) {}

Offload::~Offload() {
  // The process is about to end, and freeing the modules would only hold that up.
  if (hostInvocation.getFrontendOpts().DisableFree)
    BuryPointer(std::make_unique<std::vector<Target>>(std::move(targets)));
}

std::shared_ptr<const clang::CompilerInvocation> Offload::deviceInvocation() {
  if (forDevices)
    return forDevices;
  // The host parse has reported whatever is wrong with them.
  clang::IgnoringDiagConsumer silence;
  clang::DiagnosticOptions diagnosticOptions;
  clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), diagnosticOptions, &silence,
                                  false);
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  clang::CompilerInvocation::CreateFromArgs(*invocation, withoutHostOptions(arguments), engine,
                                            Installation::get().executable.c_str());
  return forDevices = std::move(invocation);
}

void Offload::serveTools(clang::CompilerInstance &compiler) {
  clang::CodeGenOptions &generation = compiler.getCodeGenOpts();
  clang::LangOptions &language = compiler.getLangOpts();
  const bool isInstrumented = isSanitized(language) || measuresCoverage(generation);
  if (!isInstrumented && !isForDebugger(generation))
    return;
  using Start = clang::LangOptions::TrivialAutoVarInitKind;
  codegen::Replays &replays = embedding.replays.emplace();
  replays.areInstrumented = isInstrumented;
  replays.zeroesLocals = language.getTrivialAutoVarInit() == Start::Uninitialized;
  if (replays.zeroesLocals)
    language.setTrivialAutoVarInit(Start::Zero);
  generation.PassBuilderCallbacks.emplace_back([&replays](PassBuilder &builder) {
    codegen::runFirst(builder, [&replays](Module &host) { replays.applyKernelRules(host); });
  });
}

Error Offload::configure() {
  const Triple triple(hostInvocation.getTargetOpts().Triple);
  if (triple.getArch() != Triple::x86_64 || !triple.isOSLinux() || triple.isX32())
    return createStringError("kernels need an x86-64 Linux host, and the target is " +
                             triple.str());
  if (Error error = refuseOptionsForKernels(arguments))
    return error;
  lacksTools = true;
  if (Error error = Installation::get().deviceLibrary().moveInto(shared.library))
    return error;
  if (Error error = planDevices(options).moveInto(plan))
    return error;

  lacksTools = false;

  const clang::CodeGenOptions &generation = hostInvocation.getCodeGenOpts();
  shared.tempsPrefix = options.tempsPrefix;
  shared.remarks = options.remarks;
  shared.lowering.safety = {options.checksBounds, options.watches};
  shared.lowering.keepsLines = generation.getDebugInfo() > codegenoptions::LocTrackingOnly;
  shared.makesImages =
      hostInvocation.getFrontendOpts().ProgramAction != clang::frontend::ParseSyntaxOnly;
  append_range(shared.paths.prefixes, reverse(generation.DebugPrefixMap));
  append_range(shared.paths.prefixes, hostInvocation.getLangOpts().MacroPrefixMap);
  if (shared.lowering.keepsLines)
    shared.paths.folder = generation.DebugCompilationDir;
  return Error::success();
}

void Offload::prepare() {
  if (!results.empty())
    return;
  if (Error error = configure())
    return results.emplace_back().note(std::move(error));
  targets.emplace_back();
  for (const DeviceJob &job : plan.jobs)
    targets.emplace_back().job = &job;
  results.resize(targets.size());
  if (writesOnlyMachineCode(hostInvocation))
    lateBundle.emplace([this] { return finishedBundle(); });
}

llvm::thread Offload::startTarget(std::size_t number,
                                  const std::optional<frontend::Source> &early) {
  return startJob([this, number, early] {
    Target &target = targets[number];
    if (early)
      runAhead(target, *early);
    if (const std::optional<frontend::Source> &source = confirmed.get())
      build(number, parseAndCheck(target, *source));
  });
}

void Offload::anticipate(frontend::Source source) {
  prepare();
  source.isAbandoned = &isAbandoned;
  for (std::size_t k = 1; k < targets.size(); ++k)
    gpuThreads.push_back(startTarget(k, source));
}

void Offload::abandon() {
  if (!isStarted && !isAbandoned.exchange(true))
    confirming.set_value(std::nullopt);
  joinTargets();
}

void Offload::decline(clang::CompilerInstance &compiler, ArrayRef<frontend::Offer> offers) {
  abandon();
  clang::SourceManager &sources = compiler.getSourceManager();
  frontend::report(sources, tellOfOffers(sources, options, offers, {}, nullptr));
}

void Offload::joinCpu() {
  if (cpuThread.joinable())
    cpuThread.join();
}

void Offload::joinTargets() {
  joinCpu();
  for (llvm::thread &job : gpuThreads)
    job.join();
  gpuThreads.clear();
}

void Offload::start(const frontend::Source &source) {
  prepare();
  for (const std::string &note : plan.notes)
    errs() << "gpuc: note: " << note << "\n";
  isStarted = true;
  confirming.set_value(source);
  for (std::size_t k = 1 + gpuThreads.size(); k < targets.size(); ++k)
    gpuThreads.push_back(startTarget(k, std::nullopt));
  if (!targets.empty() && frontend::needsCpuParse(source))
    cpuThread = startTarget(0, std::nullopt);
}

/// The options go into the IR, since the link may be what compiles the kernels.
void Offload::adopt(Target &target, frontend::Unit unit) const {
  target.unit = std::move(unit);
  if (!target.unit.module || !target.unit.errors.empty())
    return;
  if (replaysKernels() && !target.job)
    target.unit.module->addModuleFlag(Module::Max, abi::replayedFlag, 1);
  if (!options.fuses)
    for (Function *root : codegen::rootsOf(*target.unit.module, target.unit.signatures.kernels))
      root->addFnAttr(abi::unfusedAttribute);
}

void Offload::parse(Target &target, const frontend::Source &source, frontend::Bodies bodies) {
  // A module must go before its context.
  target.unit.module.reset();
  target.early.reset();
  adopt(target, frontend::runDeviceParse(source, target.triple(), bodies));
}

/// This parse is shorter than the host's, which nearly always finds the same kernels.
void Offload::runAhead(Target &target, const frontend::Source &source) {
  parse(target, source, frontend::Bodies::Likely);
  const frontend::Unit &unit = target.unit;
  if (unit.module && unit.errors.empty() && unit.signatures.deviceFunctions.empty() && !isAbandoned)
    target.early = checkKernels(*unit.module, unit.signatures, target.job, shared);
}

DeviceResult Offload::parseAndCheck(Target &target, const frontend::Source &source) {
  const auto matchAndCheck = [&] {
    if (target.unit.errors.empty())
      target.unit.errors = matchKernels(decision.get().all, target.unit.signatures);
    return check(target);
  };
  if (!target.unit.module || !source.libraryMacros.empty() ||
      (target.early &&
       (decision.get().storesCode || !hasSameKernels(decision.get().all, target.unit.signatures))))
    parse(target, source, frontend::Bodies::Likely);
  // Only the link finds out what stored code needs.
  if (!target.unit.lacksBodies || !decision.get().storesCode) {
    DeviceResult result = matchAndCheck();
    // The CPU's errors and refusals hide the others'.
    const auto isHidden = [&](const auto &refusal) {
      return target.job && targets.front().verdict.get().refusals.contains(refusal.first);
    };
    if (result.errors.empty() ? !target.unit.lacksBodies || all_of(result.refusals, isHidden)
                              : target.job && !targets.front().verdict.get().errors.empty())
      return result;
  }
  parse(target, source, frontend::Bodies::All);
  return matchAndCheck();
}

void Offload::setAside(Target &target) {
  abi::Signatures &waiting = target.part.signatures =
      codegen::selectKernels(target.unit.signatures, decision.get().waits, true);
  // Modules of one context share their files' names, which are about to change.
  LLVMContext context;
  const std::unique_ptr<Module> part = cantFail(codegen::fromBitcode(
      codegen::toBitcode(*codegen::setAside(*target.unit.module, waiting)), context));
  shared.paths.apply(*part);
  shared.paths.apply(waiting);
  target.part.bitcode = codegen::toBitcode(*part);
}

DeviceResult Offload::check(Target &target) {
  if (!target.unit.errors.empty())
    return {target.unit.errors, {}, {}};
  const Decision &host = decision.get();
  if (host.storesCode && shared.makesImages)
    setAside(target);
  const abi::Signatures own =
      codegen::selectKernels(std::move(target.unit.signatures), host.waits, false);
  DeviceResult result = target.early ? std::move(*target.early)
                                     : checkKernels(*target.unit.module, own, target.job, shared);
  checkLayouts(own, host.finished(), result);
  if (result.errors.empty())
    result.errors = frontend::compareConstants(host.constants, target.unit.constants);
  return result;
}

void Offload::build(std::size_t number, DeviceResult checked) {
  Target &target = targets[number];
  DeviceResult &result = results[number] = std::move(checked);
  target.judging.set_value(
      {.errors = result.errors, .descriptors = {}, .images = {}, .refusals = result.refusals});
  if (result.errors.empty())
    compileKernels(*target.unit.module, decision.get().finished(), target.job, shared, result);
}

std::vector<DeviceResult> Offload::awaitVerdicts() {
  if (targets.empty())
    return results;
  std::vector<DeviceResult> verdicts;
  verdicts.reserve(targets.size());
  for (const Target &target : targets)
    verdicts.push_back(target.verdict.get());
  return verdicts;
}

std::vector<abi::Diagnostic> Offload::finish(clang::CompilerInstance &compiler, frontend::Unit host,
                                             const frontend::HostSymbols &symbols) {
  const BitVector waits = codegen::findWaitingKernels(*host.module, host.signatures);
  const bool servesOthers =
      any_of(host.signatures.deviceFunctions, std::mem_fn(&abi::DeviceFunction::isDefined));
  std::optional<abi::Signatures> others;
  if (waits.any())
    others = codegen::selectKernels(host.signatures, waits, false);
  deciding.set_value({host.signatures, waits, std::move(others), waits.any() || servesOthers,
                      std::move(host.constants)});
  embedding.weakUses = codegen::findWeakUses(*host.module, decision.get().finished());
  frontend::warn(compiler.getSourceManager(), codegen::warnOf(embedding.weakUses));
  std::vector<abi::Diagnostic> errors = std::exchange(host.errors, {});
  const frontend::KernelPlan sources = std::move(host.plan);
  const bool mayStay = !servesOthers && !lacksTools &&
                       all_of(seq<std::size_t>(waits.size()),
                              [&](std::size_t kernel) { return sources.isOffered(kernel); });
  if (!targets.empty() && !cpuThread.joinable()) {
    adopt(targets.front(), std::move(host));
    cpuThread = startJob([this] { build(0, check(targets.front())); });
  }
  std::vector<DeviceResult> verdicts = awaitVerdicts();
  append_range(errors, firstErrors(verdicts));
  for (const Target &target : targets)
    frontend::addDependencies(compiler, target.unit.headers);
  // The file's launches then get no kernels, and decline their offers.
  if (!errors.empty() && mayStay) {
    if (errors.front().message.starts_with("internal error"))
      errors.front().cause = abi::Diagnostic::Cause::Fault;
    abi::Refusals all;
    for (const std::size_t kernel : seq<std::size_t>(waits.size()))
      all.emplace(kernel, errors.front());
    return tellOfOffers(compiler.getSourceManager(), options, sources.offers, all, nullptr);
  }
  if (errors.empty() && (shared.remarks || options.warnsOfHost || options.refusesHost)) {
    joinTargets();
    errors = firstErrors(verdicts = results);
  }
  if (errors.empty() && shared.remarks)
    remark(compiler);
  if (errors.empty())
    errors = tell(compiler, sources.offers, verdicts);
  if (errors.empty() && shared.makesImages)
    embed(compiler, symbols);
  return errors;
}

void Offload::remark(clang::CompilerInstance &compiler) const {
  const Decision &host = decision.get();
  std::vector<abi::Diagnostic> remarks = makeRemarks(host.finished(), results);
  for (const unsigned kernel : host.waits.set_bits())
    remarks.push_back({host.all.kernels[kernel].location,
                       "this kernel calls a function of another file, so the link checks and "
                       "compiles it; give -Rgpuc to the link",
                       {}});
  frontend::remark(compiler.getSourceManager(), remarks);
}

std::vector<abi::Diagnostic> Offload::tell(clang::CompilerInstance &compiler,
                                           ArrayRef<frontend::Offer> offers,
                                           ArrayRef<DeviceResult> verdicts) const {
  // The targets number only the kernels that do not wait.
  const BitVector &waits = decision.get().waits;
  const BitVector others = BitVector(waits).flip();
  const std::vector<std::size_t> finished(others.set_bits_begin(), others.set_bits_end());
  abi::Refusals refusals;
  for (const auto &[kernel, why] : allRefusals(verdicts))
    refusals.emplace(finished[kernel], why);
  return tellOfOffers(
      compiler.getSourceManager(), options, offers, refusals, [&](std::size_t kernel) {
        return waits[kernel] ? ", if the link accepts it"
                             : detailsOf(find(finished, kernel) - finished.begin(), verdicts);
      });
}

Expected<std::string> Offload::finishedBundle() {
  joinTargets();
  if (const std::vector<abi::Diagnostic> errors = firstErrors(results); !errors.empty())
    return withLine(errors.front());
  return makeBundle(origin, decision.get().finished(), results, shared.paths);
}

Expected<std::string> Offload::finishedKernels() {
  joinCpu();
  if (!results.front().errors.empty())
    return withLine(results.front().errors.front());
  Module &cpu = *targets.front().unit.module;
  const auto names = codegen::RecordNames::withinFile();
  codegen::defineBundleRecord(cpu, decision.get().finished().kernels.size(), names);
  if (!lateBundle) {
    Expected<std::string> bundle = finishedBundle();
    if (!bundle)
      return bundle;
    codegen::defineBundle(cpu, names, *bundle);
  }
  return codegen::toBitcode(cpu);
}

void Offload::embed(clang::CompilerInstance &compiler, const frontend::HostSymbols &symbols) {
  const Decision &host = decision.get();
  origin = {compiler.getCodeGenOpts().MainFileName, compiler.getTargetOpts().Triple,
            compiler.getTargetOpts().CPU};
  embedding.descriptors = symbols.descriptors;
  embedding.hostSymbols = symbols.others;
  if (embedding.replays) {
    embedding.replays->kernels = symbols.replayed;
    embedding.replays->callees = symbols.others;
    for (const abi::DeviceFunction &function : host.all.deviceFunctions)
      embedding.replays->callees.push_back(function.symbol);
  }
  for (const abi::Type &type : host.all.types) {
    embedding.takesPointers |= type.extent.isOfPointer();
    if (type.extent.kind == abi::Extent::Kind::Function && type.kind == abi::Type::Kind::Begin)
      embedding.countFunctions.push_back(type.extent.function);
  }
  embedding.waits = host.waits;
  if (!host.finished().kernels.empty())
    embedding.finished = [this] { return finishedKernels(); };
  if (host.storesCode) {
    StoredCode code;
    code.origin = origin;
    code.lowering = shared.lowering;
    code.host = codegen::selectKernels(host.all, host.waits, true);
    shared.paths.apply(code.host);
    for (Target &target : targets) {
      code.targets.push_back({target.triple(), std::move(target.part)});
      if (target.job)
        append_range(code.archs, target.job->archs);
    }
    embedding.assembly = storeCode(code);
    embedding.id = code.id;
  }
  // Other passes over the host's code find the launches as they will be.
  auto &callbacks = compiler.getCodeGenOpts().PassBuilderCallbacks;
  callbacks.emplace(callbacks.begin(),
                    [this](PassBuilder &builder) { embedding.registerWith(builder); });
}

} // namespace gpuc::driver
