#include "runtime/launch/launcher.h"

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/launch/joining.h"
#include "runtime/launch/replay.h"

#include <xmmintrin.h>

namespace gpuc::runtime {

Execution Launcher::run(const Request &request, KernelCaches &caches, bool isAlone) {
  if (request.descriptor.rounds && _MM_GET_ROUNDING_MODE() != _MM_ROUND_NEAREST)
    throw error("kernels round to nearest on every device, and this thread has set another mode; "
                "call fesetround(FE_TONEAREST) before the launch");
  const std::span<const Followed> objects = decoder.findObjects(request);
  if (memory.holdsInPlace())
    awaitValues(request, objects, memory);
  if (!caches.repeats.isEmpty() && !isAlone) {
    Reservation reservation = memory.lock();
    caches.repeats.update(memory.residency);
    if (Repeats::Repeat *earlier = caches.repeats.find(request, objects)) {
      reservation.reserve([&] { return std::span(earlier->holds); });
      const auto isUnchanged = [](const auto &part) {
        return part.first->shadow.matchesHost(part.second);
      };
      const std::vector<std::int64_t> &values = earlier->start.indexValues;
      if (caches.repeats.areValidAt(memory.residency.revision()) &&
          std::ranges::all_of(earlier->start.shadowed, isUnchanged) &&
          (values.empty() ||
           values == listIndexValues(request.descriptor, earlier->start.parameters.data())) &&
          (!request.chooser() ||
           request.chooser()->allowsRepeat(request.stream.card, earlier->start.prospect)))
        return runKernel(request, earlier->start, memory, reservation);
    }
  }
  return runStages(request, caches, isAlone);
}

bool Launcher::repeatIfTiny(const Request &request, KernelCaches &caches) {
  if (memory.holdsInPlace() || _MM_GET_ROUNDING_MODE() != _MM_ROUND_NEAREST)
    return false;
  if (!caches.repeats.areValidAt(memory.residency.revision())) {
    const Reservation reservation = memory.lock();
    caches.repeats.update(memory.residency);
  }
  Repeats::Repeat *earlier = caches.repeats.find(request, decoder.findObjects(request));
  if (!earlier || !earlier->start.isOnlyOnHost || earlier->start.prospect.gain > 0 ||
      request.descriptor.granuleBytes != 0)
    return false;
  return runIfTiny(earlier->start.launchOf(request));
}

Execution Launcher::runStages(const Request &request, KernelCaches &caches, bool isAlone) {
  const Operands &operands = decoder.decode(request, caches.reaches, memory);
  if (request.replay && writesSharedMemory(request, operands)) {
    Request plain = request;
    plain.replay = nullptr;
    return run(plain, caches, isAlone);
  }
  // The judge would take a call that is sure to have no target for the program's mistake.
  if (request.terms)
    checkTargets(request, operands);
  Judgement judgement;
  try {
    judgement = judge.judge(request, operands, couldBeHeld(request), caches.verdicts, caches.series,
                            memory);
  } catch (const Overrun &failure) {
    throw Overrun(explained(request, failure).what());
  }
  checkRows(request, judgement.needs);
  if (request.terms)
    checkPromise(request, judgement);
  if (request.terms && request.terms->mustPay)
    checkRowsPay(request, operands, judgement);
  if (request.chooser() && !request.chooser()->accepts(request, judgement, memory))
    return {.outcome = {}, .hasRun = false};

  Reservation reservation = memory.lock(isAlone);
  std::span<const Hold> holds;
  reservation.reserve([&] { return holds = placer.plan(request, judgement.needs); });
  if (request.stream.card.isGpu && memory.residency.isRetired())
    return {.outcome = {}, .hasRun = false};
  checkClaims(request, operands, memory.residency);
  if (request.terms && !request.stream.card.worksInPlace)
    checkWritable(request, operands, memory.residency);

  const auto clear = [](Placer *used) { used->clear(); };
  const std::unique_ptr<Placer, decltype(clear)> atExit(&placer, clear);
  Placement &placement = placer.place(request, operands, reservation);
  Execution execution =
      execute(request, operands, judgement, placement, start, caches.verifier, memory, reservation);
  // A profile needs each launch's own footprint, which the repeat of a series would not have.
  if (!placement.hasTemporaries() && start.isRepeatable &&
      memory.residency.revision() == operands.revision &&
      !(judgement.series && request.kernel.profile)) {
    caches.repeats.update(memory.residency);
    caches.repeats.add(request, decoder.lastObjects(), operands, judgement.series, holds, start);
  }
  if (request.terms)
    request.terms->wasMostlyChecks =
        request.terms->mustPay && request.stream.card.worksInPlace && isSlight(request, judgement);
  return execution;
}

} // namespace gpuc::runtime
