// What an AMD code object says of itself, in its metadata note.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuc::mock {

struct Argument {
  /// `global_buffer` or `by_value`.
  std::string kind;
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct Kernel {
  std::string name;
  /// The loader fills these. Each is a kind, without its `hidden_`.
  std::vector<std::string> hiddenArguments;
  /// These are all the others.
  std::vector<Argument> arguments;
  std::size_t maxThreads = 0;
  /// Empty if any shape will do.
  std::vector<unsigned> requiredThreads;
  std::size_t waveSize = 0;
  std::size_t frameBytes = 0;
  bool usesDynamicStack = false;
};

struct CodeObject {
  /// The processor, and any features that the code insists on.
  std::string target;
  std::map<std::string, Kernel> kernels;
};

/// Reports a misuse unless HIP 6 could load the bytes.
CodeObject readCodeObject(std::string_view bytes);

} // namespace gpuc::mock
