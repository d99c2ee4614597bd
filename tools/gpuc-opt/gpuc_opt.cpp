// gpuc-opt runs passes of the code generator on an IR file. CONTRIBUTING.md shows how to use it.
#include "codegen/host/boundary/boundary.h"
#include "codegen/host/deferral/deferral.h"
#include "codegen/pipeline.h"
#include "codegen/targets/targets.h"
#include "tools/gpuc-opt/results.h"
#include "tools/gpuc-opt/signature_text.h"

#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/TimeProfiler.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

// NOLINTBEGIN(bugprone-throwing-static-initialization): LLVM's options register themselves so.
cl::OptionCategory ours("gpuc-opt");
cl::opt<std::string> input(cl::Positional, cl::desc("<IR file>"), cl::init("-"), cl::cat(ours));
cl::list<std::string> names("run", cl::CommaSeparated, cl::desc("The passes or stages to run"),
                            cl::cat(ours));
cl::opt<std::string> signatureFile("signatures",
                                   cl::desc("The kernels, from -save-temps or in YAML"),
                                   cl::cat(ours));
cl::opt<std::string> arch("arch", cl::desc("The GPU, such as sm_90; else the CPU"), cl::cat(ours));
cl::opt<std::string> vendorLibraries("vendor-libraries", cl::desc("libdevice, or ROCm's folder"),
                                     cl::cat(ours));
cl::opt<bool> lists("list", cl::desc("List the stages and their passes"), cl::cat(ours));
cl::opt<std::string> yamlFile("yaml", cl::desc("Only write the signatures to this file, in YAML"),
                              cl::cat(ours));
cl::opt<bool> dumps("dump", cl::desc("Print the module after each pass"), cl::cat(ours));
cl::opt<std::string> trace("trace", cl::desc("Write the passes' times to this file"),
                           cl::cat(ours));

/// The compiler runs these passes within Clang's pipeline.
const Stage host{"host",
                 {{"defer-copies", deferral::deferCopies}, {"add-boundaries", +[](Module &module) {
                                                              boundary::addBoundaries(module, {});
                                                            }}}};
// NOLINTEND(bugprone-throwing-static-initialization)

/// Returns the passes that are named, and all that must run before them.
Expected<DenseSet<const Pass *>> select(ArrayRef<const Stage *> stages) {
  StringSet<> wanted(from_range, names), known;
  DenseSet<Values::Key> needed;
  DenseSet<const Pass *> selected;
  for (const Stage *stage : reverse(stages)) {
    for (const Pass &pass : reverse(stage->passes)) {
      known.insert_range(std::array{stage->name, pass.name});
      if (wanted.contains(stage->name) || wanted.contains(pass.name) ||
          needed.contains(pass.gives)) {
        selected.insert(&pass);
        wanted.insert(pass.rules.after);
        needed.insert_range(pass.needs);
      }
    }
  }
  for (const std::string &name : names)
    if (!known.contains(name))
      return createStringError("'" + name + "' is no pass or stage; --list shows them");
  if (names.empty())
    return createStringError("--run must name passes or stages, which --list shows");
  return selected;
}

Expected<abi::Signatures> readSignatures() {
  const auto text = MemoryBuffer::getFile(signatureFile);
  if (!text)
    return createStringError("cannot read --signatures=" + signatureFile +
                             "; -save-temps writes such a file");
  return parseSignatures(**text);
}

Error writeYaml(raw_ostream &out) {
  Expected<abi::Signatures> signatures = readSignatures();
  if (signatures)
    out << formatSignatures(*signatures);
  return signatures.takeError();
}

Error runOnKernels(Module &module, const PassHook &hook) {
  const auto *const *target = find_if(allTargets, [](const Target *each) {
    return each->isGpu ? each->knowsArch(arch) : arch.empty();
  });
  if (target == allTargets.end())
    return createStringError("unknown GPU '" + arch + "'; use a name such as sm_90 or gfx942");
  const Triple triple((*target)->isGpu ? (*target)->triple : LLVM_DEFAULT_TARGET_TRIPLE);
  if (module.getTargetTriple().empty())
    module.setTargetTriple(triple);
  if (const Triple &own = module.getTargetTriple(); own.getArch() != triple.getArch())
    return createStringError("'" + input + "' is for " + own.str() +
                             "; --arch must name such a GPU, or be left out for the CPU");
  if ((*target)->isGpu && vendorLibraries.empty() &&
      (is_contained(names, "link-math") || is_contained(names, "compile")))
    return createStringError(
        "link-math needs --vendor-libraries=, with libdevice or ROCm's folder");
  abi::Signatures signatures;
  DeviceLibrary library;
  LoweredKernels lowered;
  if (Error error = readSignatures().moveInto(signatures))
    return error;
  if (const auto roots = rootsOf(module, signatures.kernels);
      roots.empty() || any_of(roots, [](Function *root) { return !root || root->isDeclaration(); }))
    return createStringError("'" + input +
                             "' must define the functions of the signatures' kernels");
  if (Error error = DeviceLibrary::open(GPUC_LIB_DIR, *allTargets.front()).moveInto(library))
    return error;
  if (Error error = lowerKernels(module, signatures, **target, library, {}, hook).moveInto(lowered))
    return error;
  append_range(lowered.errors, make_second_range(lowered.refusals));
  Error errors = Error::success();
  for (const abi::Diagnostic &error : lowered.errors)
    errors = joinErrors(std::move(errors),
                        createStringError(error.location.fileAndLine() + ": " + error.message));
  if (errors)
    return errors;
  return compileKernels(module, **target, {arch, vendorLibraries}, library, hook).takeError();
}

Error run() {
  SmallVector<const Stage *> stages(allStages());
  stages.push_back(&host);
  if (lists) {
    for (const Stage *stage : stages)
      for (const Pass &pass : stage->passes)
        outs() << stage->name << " " << pass.name << "\n";
    return Error::success();
  }
  if (!yamlFile.empty())
    return writeToOutput(yamlFile, writeYaml);
  DenseSet<const Pass *> selected;
  if (Error error = select(stages).moveInto(selected))
    return error;

  LLVMContext context;
  SMDiagnostic problem;
  const std::unique_ptr<Module> module = parseIRFile(input, problem, context);
  if (!module)
    problem.print("gpuc-opt", errs());
  if (!module || verifyModule(*module, &errs()))
    return createStringError("'" + input + "' is not valid IR");
  const PassHook hook{[&](const Pass &pass) { return selected.contains(&pass); },
                      [&](const Pass &pass, const Values &values) {
                        outs() << "; === " << pass.name << "\n";
                        if (dumps || is_contained(names, pass.name))
                          printResults(outs(), pass, values);
                        if (dumps)
                          outs() << *module;
                      },
                      true};
  if (Error error = any_of(host.passes, [&](const Pass &pass) { return selected.contains(&pass); })
                        ? hook.run(host, Values().lend(*module))
                        : runOnKernels(*module, hook))
    return error;
  if (!dumps)
    outs() << *module;
  return trace.empty() ? Error::success() : timeTraceProfilerWrite(trace, "");
}

} // namespace
} // namespace gpuc::codegen

int main(int argc, char **argv) {
  const llvm::InitLLVM library(argc, argv);
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::cl::HideUnrelatedOptions(gpuc::codegen::ours);
  llvm::cl::ParseCommandLineOptions(argc, argv, "Runs passes of gpuc's code generator.\n");
  if (!gpuc::codegen::trace.empty())
    llvm::timeTraceProfilerInitialize(0, "gpuc-opt");
  llvm::ExitOnError("gpuc-opt: error: ")(gpuc::codegen::run());
}
