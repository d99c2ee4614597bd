#include "driver/offers.h"

#include "frontend/support/diagnostics.h"

namespace gpuc::driver {
namespace {

using Cause = abi::Diagnostic::Cause;
using AtRace = frontend::Offer::AtRace;

std::optional<abi::Diagnostic> refusalOf(const frontend::Offer &offer,
                                         const abi::Refusals &refusals) {
  if (!offer.refusal.message.empty())
    return offer.refusal;
  for (const std::size_t kernel : offer.kernels)
    if (const auto found = refusals.find(kernel); found != refusals.end())
      return found->second.cause == Cause::Race && offer.atRace == AtRace::NoFault
                 ? abi::Diagnostic{{}, "it writes to a firstprivate object", {}}
                 : found->second;
  return std::nullopt;
}

std::string describeKernels(const frontend::Offer &offer, const abi::Refusals &refusals,
                            llvm::function_ref<std::string(std::size_t)> describe) {
  // The captures of the many kernels of a sort mean nothing to its caller.
  if (offer.kernels.size() > 1)
    return ", as " + std::to_string(offer.kernels.size()) + " kernels";
  for (const auto &[loops, kernel] : llvm::reverse(offer.widened))
    if (!refusals.contains(kernel))
      return (loops == 1 ? ", with its inner loop as a dimension"
                         : ", with " + std::to_string(loops) + " inner loops as dimensions") +
             " where the launch shows that to be safe" + describe(kernel);
  return describe(offer.kernels.front());
}

abi::Diagnostic explainStay(const frontend::Offer &offer, const abi::Diagnostic &why) {
  abi::Diagnostic told{offer.location,
                       offer.name + " stays on the host" +
                           (why.cause == Cause::Race && offer.atRace == AtRace::OneThread
                                ? ", on one thread: "
                                : ": ") +
                           why.message,
                       {}};
  const auto isInProgram = [](const abi::Location &place) {
    return place.line != 0 && place.file.find("/include/gpuc/") == std::string::npos;
  };
  for (const abi::Note &note : why.notes)
    if (isInProgram(note.location) && !note.message.starts_with("in "))
      told.notes.push_back(note);
  if (told.notes.empty() && isInProgram(why.location) && why.location != offer.location)
    told.notes.push_back({why.location, "the cause is here"});
  return told;
}

} // namespace

std::vector<abi::Diagnostic> tellOfOffers(clang::SourceManager &sources,
                                          const OffloadOptions &options,
                                          llvm::ArrayRef<frontend::Offer> offers,
                                          const abi::Refusals &refusals,
                                          llvm::function_ref<std::string(std::size_t)> describe) {
  const bool refusesHost = options.refusesHost ||
                           (options.warnsOfHost && sources.getDiagnostics().getWarningsAsErrors());
  std::vector<abi::Diagnostic> errors;
  // A template's instances often have the same to say.
  std::set<std::pair<abi::Location, std::string>> said;
  for (const frontend::Offer &offer : offers) {
    if (const std::optional<abi::Diagnostic> why = refusalOf(offer, refusals)) {
      const abi::Diagnostic told = explainStay(offer, *why);
      if (!said.emplace(told.location, told.message).second)
        continue;
      if (refusesHost)
        errors.push_back(told);
      else if (options.warnsOfHost || (options.warnsOfFaults && why->cause != Cause::Limit))
        frontend::warn(sources, told);
      else if (options.remarks)
        frontend::remark(sources, told);
    } else if (options.remarks && !offer.kernels.empty()) {
      const abi::Diagnostic told{offer.location,
                                 offer.name + " can run on the device" +
                                     describeKernels(offer, refusals, describe),
                                 {}};
      if (said.emplace(told.location, told.message).second)
        frontend::remark(sources, told);
    }
  }
  return errors;
}

} // namespace gpuc::driver
