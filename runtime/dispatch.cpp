#include "runtime/dispatch.h"

#include "runtime/algorithm_calls.h"
#include "runtime/host/control.h"
#include "runtime/launch/replay.h"
#include "runtime/profile/profiler_range.h"
#include "runtime/streams/outcome.h"

namespace gpuc::runtime {
namespace {

/// This comes from the kernel itself, and not from its launch.
struct KernelFailure : error {
  explicit KernelFailure(const error &cause) : error(cause) {}
};

/// No exception leaves the runtime with automatic data on the device, since its handler may be
/// foreign.
template <class Action> void flushingOnFailure(ThreadMemory &memory, Action call) {
  try {
    call();
  } catch (const error &failure) {
    try {
      memory.flush();
    } catch (const error &loss) {
      throw error(failure.what() + ("; and " + std::string(loss.what())), failure.code());
    }
    throw;
  } catch (...) {
    memory.flush();
    throw;
  }
}

/// Adds the kernel's place to the error that `call` throws.
template <class Action> decltype(auto) onBehalfOf(const abi::KernelRecord &kernel, Action call) {
  try {
    return call();
  } catch (const error &failure) {
    throw atKernel(nameOfLaunch(kernel), failure);
  }
}

HostThread::Binding &bind(HostThread &thread, const abi::KernelRecord &kernel, Card &card) {
  Process &process = Process::get();
  Bundle &bundle = process.bundles.of(*kernel.bundle);

  if (thread.bindings.size() <= card.index)
    thread.bindings.resize(card.index + 1);
  std::vector<HostThread::Binding> &bindings = thread.bindings[card.index];
  if (bindings.size() <= bundle.slot)
    bindings.resize(bundle.slot + 1);
  HostThread::Binding &binding = bindings[bundle.slot];
  if (binding.bundle == bundle.number && kernel.index < binding.kernels.size())
    return binding;

  // A module is loaded from the manifest.
  process.bundles.manifestWith(kernel);
  const Module &module = process.cards.moduleOf(bundle, card, thread.memory.streams);
  binding = {bundle.number, &module, &thread.memory.streams.on(*module.card),
             std::vector<KernelCaches>(module.kernels.size())};
  return binding;
}

Execution run(HostThread &thread, const Request &request, KernelCaches &caches) {
  ThreadMemory &memory = thread.memory;
  if (request.launch.result)
    memory.forget(Range::of(request.launch.result, request.descriptor.valueBytes));
  memory.automatic.noteUse();
  const ProfilerRange named(request.kernel.location.c_str());
  Execution execution = retryingAlone([&](bool isAlone) {
    // The launch's own automatic copies may hold more room than it needs.
    if (isAlone)
      memory.flush();
    return thread.launcher.run(request, caches, isAlone);
  });
  memory.noteLaunch(request.isInZone);
  if (execution.hasWaited)
    request.stream.waitForFailures();
  return execution;
}

/// A kernel's first launch on a GPU loads it, and only its own call can throw if that fails.
bool mayBeHeld(const HostThread &thread, const Call &call, const Card &card,
               const KernelCaches &caches) {
  if (!card.worksInPlace)
    return !card.isGpu || caches.hasRun;
  return &card == thread.card && (call.stay == Stay::InZone || thread.memory.holdsInPlace());
}

using Space = std::array<abi::Axis, 4>;

Request requestFor(const Call &call, HostThread::Binding &binding, const Kernel &kernel,
                   Space &space, Terms *terms) {
  const auto &[record, closure, axes, result, stay, caller] = call;
  for (std::size_t d = 0; d < kernel.descriptor->rank; ++d)
    space[d] = {axes[d].lo, axes[d].hi - axes[d].lo};
  return {.stream = *binding.stream,
          .kernel = kernel,
          .launch = {.program = binding.module->program.get(),
                     .kernel = record.index,
                     .descriptor = kernel.descriptor,
                     .space = std::span(space).first(kernel.descriptor->rank),
                     .result = result},
          .closure = closure,
          .hostSymbols = record.bundle->hostSymbols,
          // While an exception is on its way, no return is tested.
          .defers = stay != Stay::Never && !binding.stream->card.worksInPlace &&
                    std::uncaught_exceptions() == 0,
          .isInZone = stay == Stay::InZone || stay == Stay::UntilFlush,
          .terms = terms};
}

} // namespace

HostThread::Binding &prepareLaunch(HostThread &thread, const abi::KernelRecord &kernel,
                                   Card &card) {
  thread.memory.automatic.thin();
  HostThread::Binding &binding = bind(thread, kernel, card);
  if (binding.stream->card.worksInPlace)
    host::followLibraries();
  else
    host::prepare();
  return binding;
}

Execution runLaunch(HostThread &thread, const Call &call, HostThread::Binding &binding,
                    const Kernel &kernel, Terms *terms) {
  Space space;
  Request request = requestFor(call, binding, kernel, space, terms);
  KernelCaches &caches = binding.kernels[call.kernel.index];
  if (kernel.replay && isWanted(*kernel.replay)) {
    request.replay = kernel.replay;
    thread.memory.runHeld();
  } else {
    request.mayBeHeld = mayBeHeld(thread, call, binding.stream->card, caches);
  }
  Execution execution = run(thread, request, caches);
  caches.hasRun |= execution.hasRun;
  try {
    if (execution.hasWaited)
      deliver(execution.outcome, *kernel.descriptor);
  } catch (const error &failure) {
    throw KernelFailure(thread.launcher.explained(request, failure));
  }
  return execution;
}

bool repeatIfTiny(HostThread &thread, const Call &call, HostThread::Binding &binding) {
  Space space;
  const std::size_t number = call.kernel.index;
  return thread.launcher.repeatIfTiny(
      requestFor(call, binding, binding.module->kernels[number], space, nullptr),
      binding.kernels[number]);
}

bool tryLaunch(HostThread &thread, const Call &call) {
  const abi::KernelRecord &record = call.kernel;
  Failures &failures = thread.memory.streams.failures;
  std::optional<error> earlier;
  HostThread::Binding &binding = onBehalfOf(record, [&]() -> auto & {
    HostThread::Binding &bound = prepareLaunch(thread, record, Process::get().cardOf(thread));
    const abi::Descriptor &descriptor = *bound.module->kernels[record.index].descriptor;
    // A standard algorithm may share a kernel with one of gpuc's.
    if (!descriptor.refusal.empty())
      throw error(descriptor.refusal);
    earlier = failures.takeBefore(*bound.stream, descriptor);
    return bound;
  });
  if (earlier)
    throw error(*earlier);

  const Kernel &kernel = kernelOfLaunch(thread, binding, record.index);
  Execution execution;
  try {
    execution = runLaunch(thread, call, binding, kernel, nullptr);
  } catch (const KernelFailure &failure) {
    // An earlier failure may be the cause of this one.
    failures.throwNext();
    throw atKernel(kernel.location, failure);
  } catch (const error &failure) {
    throw atKernel(kernel.location, failure);
  }
  if (execution.hasWaited)
    failures.throwNext();
  return execution.hasRun;
}

void dispatch(const Call &call, Attempt attempt) {
  HostThread &thread = Process::thread();
  thread.memory.isUnmarked = call.stay == Stay::UntilFlush;
  Trigger trigger{"a launch"};
  const Charge charge(trigger);
  flushingOnFailure(thread.memory, [&] {
    try {
      while (!attempt(thread, call))
        continue;
      if (call.stay != Stay::InZone)
        thread.memory.runHeld();
      if (call.stay >= Stay::Guarded && thread.card && !thread.card->worksInPlace)
        host::noteStay(thread.memory, call.caller);
      else if (call.stay != Stay::InZone)
        host::hasBeenOutside = true;
    } catch (...) {
      // An earlier failure comes first.
      thread.memory.streams.failures.endChain();
      throw;
    }
  });
}

void refuse(const abi::KernelRecord &kernel, const char *cause) {
  Process::thread().memory.streams.failures.endChain();
  throw atKernel(nameOfLaunch(kernel), error(cause));
}

void endChain() {
  if (HostThread *thread = currentThread)
    flushingOnFailure(thread->memory, [&] { thread->memory.streams.failures.endChain(); });
}

/// Other threads' failures are left for those threads.
void synchronize() {
  ThreadMemory &own = Process::thread().memory;
  for (Stream *stream : Process::get().cards.allStreams()) {
    if (!own.streams.includes(*stream)) {
      stream->waitQuietly();
      continue;
    }
    // Native code may have kept the stream's handle.
    if (!own.residency.isRetired())
      stream->noteForeignWork();
    stream->wait();
  }
  own.streams.failures.throwNext();
}

} // namespace gpuc::runtime
