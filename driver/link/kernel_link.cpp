#include "driver/link/kernel_link.h"

#include "codegen/host/records.h"
#include "driver/compile.h"
#include "driver/link/resolve.h"
#include "driver/offers.h"
#include "driver/remarks.h"
#include "driver/tools.h"
#include "frontend/support/diagnostics.h"

#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <set>

namespace gpuc::driver {
namespace {

using namespace llvm;

DeviceResult buildFor(const DeviceJob *job, const StoredCode &file, Resolver::Result &resolved,
                      const Shared &shared) {
  if (!resolved.errors.empty())
    return {resolved.errors, {}, {}};
  DeviceResult result = checkKernels(*resolved.module, resolved.signatures, job, shared);
  checkLayouts(resolved.signatures, file.host, result);
  compileKernels(*resolved.module, resolved.signatures, job, shared, result);
  return result;
}

std::vector<std::string> guardsOf(ArrayRef<std::vector<std::string>> sources) {
  std::set<std::string> guards;
  for (const std::vector<std::string> &ids : sources)
    for (const std::string &id : ids)
      guards.insert(codegen::sourceGuard(id));
  return {guards.begin(), guards.end()};
}

/// Adds one file's kernels to `object`, and returns the errors.
std::vector<abi::Diagnostic> finishKernels(const StoredCode &file, const Resolver &resolver,
                                           OffloadOptions options, Shared shared, Module &object) {
  options.archs = file.archs;
  shared.lowering = file.lowering;
  if (!shared.tempsPrefix.empty())
    shared.tempsPrefix += "." + sys::path::stem(file.origin.source).str();
  Expected<DevicePlan> plan = planDevices(options);
  if (!plan)
    return {{file.host.kernels.front().location, toString(plan.takeError()), {}}};

  std::vector<DeviceResult> results(1 + plan->jobs.size());
  // A target may call functions, and so use files, that the others do not.
  std::vector<std::vector<std::string>> sources(results.size());
  std::vector<llvm::thread> threads;
  threads.reserve(plan->jobs.size());
  for (std::size_t k = 0; k < plan->jobs.size(); ++k) {
    threads.push_back(startJob([&, k] {
      LLVMContext context;
      Resolver::Result resolved = resolver.resolve(file, &plan->jobs[k], context);
      results[1 + k] = buildFor(&plan->jobs[k], file, resolved, shared);
      sources[1 + k] = std::move(resolved.sources);
    }));
  }
  Resolver::Result cpu = resolver.resolve(file, nullptr, object.getContext());
  results.front() = buildFor(nullptr, file, cpu, shared);
  sources.front() = std::move(cpu.sources);
  for (llvm::thread &job : threads)
    job.join();
  if (std::vector<abi::Diagnostic> errors = firstErrors(results); !errors.empty())
    return errors;

  const abi::Refusals refusals = allRefusals(results);
  std::vector<frontend::Offer> offers;
  for (const auto &[kernel, why] : refusals)
    offers.push_back({why.location, "the algorithm or the loop that runs this", {kernel}, {}});
  std::vector<abi::Diagnostic> errors;
  frontend::printWithoutSource([&](clang::SourceManager &texts) {
    errors = tellOfOffers(texts, options, offers, refusals, nullptr);
    if (shared.remarks)
      frontend::remark(texts, makeRemarks(file.host, results));
  });
  if (!errors.empty())
    return errors;
  const auto names = codegen::RecordNames::acrossLink(file.id);
  codegen::defineBundleRecord(*cpu.module, file.host.kernels.size(), names);
  codegen::defineBundle(*cpu.module, names, makeBundle(file.origin, file.host, results, {}));
  codegen::requireMarkers(*cpu.module, guardsOf(sources));
  results.front().note(codegen::absorb(object, std::move(cpu.module)));
  return results.front().errors;
}

std::unique_ptr<Module> makeEmptyObject(LLVMContext &context) {
  auto object = std::make_unique<Module>("kernels", context);
  object->setTargetTriple(Triple("x86_64-pc-linux-gnu"));
  object->setPICLevel(PICLevel::BigPIC);
  object->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  codegen::defineMarker(*object, codegen::linkGuard);
  return object;
}

} // namespace

Expected<std::vector<StoredCode>> findStoredCode(const std::string &linked) {
  if (!sys::fs::is_regular_file(linked))
    return std::vector<StoredCode>();
  const auto file = expectedToOptional(object::ObjectFile::createObjectFile(linked));
  if (!file)
    return std::vector<StoredCode>();
  Expected<std::vector<StoredCode>> files = readStoredCode(*file->getBinary());
  if (!files)
    return files;
  StringSet<> finished;
  for (const StoredCode &code : *files)
    finished.insert_range(code.finished);
  for (StoredCode &code : *files)
    if (finished.contains(code.id))
      code.host.kernels.clear();
  return files;
}

bool hasWaitingKernels(ArrayRef<StoredCode> files) {
  return any_of(files, [](const StoredCode &file) { return !file.host.kernels.empty(); });
}

std::optional<std::string> linkKernels(ArrayRef<StoredCode> files, const OffloadOptions &options) {
  const auto fail = [](ArrayRef<abi::Diagnostic> errors) {
    frontend::printWithoutSource(
        [&](clang::SourceManager &texts) { frontend::report(texts, errors); });
    return std::nullopt;
  };
  initialiseTargets();
  Shared shared;
  shared.tempsPrefix = options.tempsPrefix;
  shared.remarks = options.remarks;
  if (Error error = Installation::get().deviceLibrary().moveInto(shared.library))
    return fail({{{}, toString(std::move(error)), {}}});

  LLVMContext context;
  const std::unique_ptr<Module> object = makeEmptyObject(context);
  const Resolver resolver(files);
  std::vector<abi::Diagnostic> errors;
  StoredCode receipt;
  for (const StoredCode &file : files) {
    if (file.host.kernels.empty())
      continue;
    append_range(errors, finishKernels(file, resolver, options, shared, *object));
    receipt.finished.push_back(file.id);
  }
  if (!receipt.finished.empty())
    object->appendModuleInlineAsm(storeCode(receipt));
  if (!errors.empty())
    return fail(errors);
  Expected<std::string> code = codegen::emitForCpu(*object);
  if (!code)
    return fail({{{}, toString(code.takeError()), {}}});
  return std::move(*code);
}

Error dropStoredCode(const std::string &linked) {
  const ErrorOr<sys::fs::perms> permissions = sys::fs::getPermissions(linked);
  if (!permissions)
    return createFileError(linked, permissions.getError());
  Expected<object::OwningBinary<object::Binary>> binary = object::createBinary(linked);
  if (!binary)
    return createFileError(linked, binary.takeError());
  objcopy::ConfigManager config;
  if (Error error = config.Common.ToRemove.addMatcher(objcopy::NameOrPattern::create(
          storedCodeSection, objcopy::MatchStyle::Literal, [](Error each) { return each; })))
    return error;
  // LLVM cannot rewrite some files, such as bfd's static executables. The section does no harm.
  std::string bytes;
  if (raw_string_ostream out(bytes);
      errorToBool(objcopy::executeObjcopyOnBinary(config, *binary->getBinary(), out)))
    return Error::success();
  if (Error error = writeFile(linked, bytes))
    return error;
  return errorCodeToError(sys::fs::setPermissions(linked, *permissions));
}

} // namespace gpuc::driver
