#include "driver/link/resolve.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using abi::DeviceFunction;

/// Rule 5 across files. A kernel's own file has been compared with the host, so it is enough that
/// all files agree on each target.
class Agreement {
public:
  Agreement(const DeviceJob *job, std::vector<abi::Diagnostic> &list)
      : target(job ? "for " + std::string(job->vendor->name) + " GPUs" : "for the CPU"),
        errors(list) {}

  void add(const StoredCode &file, const DeviceFunction &function) {
    compare(types, function.symbol, "'" + function.name + "' has two types",
            {&file, &function, &function.type});
    for (const abi::Layout &layout : function.layouts)
      compare(layouts, layout.type, "'" + layout.type + "' has two layouts",
              {&file, &function, &layout.text});
  }

private:
  struct Claim {
    const StoredCode *file;
    const DeviceFunction *function;
    const std::string *text;
  };

  void compare(StringMap<Claim> &known, StringRef key, const std::string &summary, Claim claim) {
    const Claim &first = known.try_emplace(key, claim).first->second;
    if (*first.text == *claim.text || !errors.empty())
      return;
    const auto noteOn = [](const Claim &each) {
      return abi::Note{each.function->location, "in " + each.file->origin.source + ", for '" +
                                                    each.function->name + "': " + *each.text};
    };
    errors.push_back({claim.function->location,
                      summary + " " + target + "; compile " + first.file->origin.source + " and " +
                          claim.file->origin.source + " with the same headers, macros and -march",
                      {noteOn(first), noteOn(claim)}});
  }

  std::string target;
  std::vector<abi::Diagnostic> &errors;
  StringMap<Claim> types;
  StringMap<Claim> layouts;
};

std::string whyMissing(const DeviceFunction &function, const StoredCode *definer,
                       const DeviceJob *job) {
  const std::string start = "a kernel calls '" + function.name + "', ";
  if (!definer || !job)
    return start +
           "which is marked [[gpuc::device]], but nothing in this link has its device code; "
           "compile its definition with gpuc, with the marked declaration in sight, and "
           "link it as an object or a static library";
  return start + "but " + definer->origin.source + " was not compiled for " + job->vendor->name +
         " GPUs, or does not define it for them; compile it with --offload-arch=" +
         join(job->archs, ",");
}

} // namespace

Resolver::Resolver(ArrayRef<StoredCode> files) {
  for (const StoredCode &file : files)
    for (const StoredCode::Target &target : file.targets)
      for (const DeviceFunction &function : target.part.signatures.deviceFunctions)
        if (function.isDefined)
          definers.try_emplace(function.symbol, &file);
}

Resolver::Result Resolver::resolve(const StoredCode &file, const DeviceJob *job,
                                   LLVMContext &context) const {
  const StringRef triple = job ? job->vendor->target->triple : "";
  Result result{nullptr, file.partFor(triple)->signatures, {}, {}};
  Agreement agreement(job, result.errors);
  SetVector<const StoredCode *> needed;
  SmallVector<const DeviceFunction *> called;
  needed.insert(&file);
  for (std::size_t k = 0; k < needed.size() && result.errors.empty(); ++k) {
    result.sources.push_back(needed[k]->id);
    const codegen::Part &part = *needed[k]->partFor(triple);
    result.signatures.systemFiles.insert(part.signatures.systemFiles.begin(),
                                         part.signatures.systemFiles.end());
    for (const DeviceFunction &function : part.signatures.deviceFunctions) {
      agreement.add(*needed[k], function);
      if (function.isDefined)
        continue;
      called.push_back(&function);
      if (const StoredCode *definer = definers.lookup(function.symbol);
          definer && definer->partFor(triple))
        needed.insert(definer);
    }
    if (!result.errors.empty())
      break;
    Expected<std::unique_ptr<Module>> module = codegen::fromBitcode(part.bitcode, context);
    Error error = module.takeError();
    if (!error && k == 0)
      result.module = std::move(*module);
    else if (!error)
      error = codegen::absorb(*result.module, std::move(*module));
    if (error)
      result.errors.push_back(
          {{}, needed[k]->origin.source + ": " + toString(std::move(error)), {}});
  }
  if (!result.errors.empty())
    return result;

  for (const DeviceFunction *function : called)
    if (Function *callee = result.module->getFunction(function->symbol);
        callee && callee->isDeclaration())
      callee->addFnAttr(abi::missingAttribute,
                        whyMissing(*function, definers.lookup(function->symbol), job));
  return result;
}

} // namespace gpuc::driver
