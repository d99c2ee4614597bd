#include "runtime/algorithm_calls.h"

namespace gpuc::runtime {
namespace {

struct AlgorithmCall {
  const char *name = nullptr;
  const char *file = nullptr;
  int line = 0;

  [[nodiscard]] std::string text() const {
    return abi::qualified(file + (":" + std::to_string(line)), name);
  }
};

constinit thread_local AlgorithmCall outermost;
constinit thread_local unsigned depth = 0;

} // namespace

void beginAlgorithm(const char *name, const char *file, int line) {
  if (depth++ == 0)
    outermost = {name, file, line};
}

void endAlgorithm() { --depth; }

std::string nameOfLaunch(const abi::KernelRecord &kernel) {
  return depth != 0 ? outermost.text() : Process::get().bundles.locationOf(kernel);
}

const Kernel &kernelOfLaunch(HostThread &thread, const HostThread::Binding &binding,
                             std::size_t number) {
  const Kernel &original = binding.module->kernels[number];
  if (depth == 0)
    return original;
  const auto [found, isNew] = thread.renamed.try_emplace(
      {binding.bundle, &original, outermost.file, outermost.line}, original);
  if (isNew) {
    found->second.location = outermost.text();
    attachProfile(found->second, Process::get().profileOrNull(), "");
  }
  return found->second;
}

} // namespace gpuc::runtime
