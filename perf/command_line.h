// The benchmarks' arguments, and their way of reporting an error. CLI11 does the parsing. It stays
// behind this header, since gpuc would otherwise parse it again for each benchmark and each device.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
} // namespace CLI

namespace perf {

/// A name that starts with `--` is an option, and any other is a positional argument. Each variable
/// must outlive `run`, and keeps its value if its argument is not given.
class CommandLine {
public:
  /// The multiples of `step` from `least` to `most`.
  struct Range {
    int least, most;
    int step = 1;
  };

  CommandLine();
  ~CommandLine();

  void addFlag(const std::string &name, bool &isGiven, const std::string &help);
  void addFile(const std::string &name, std::string &path, const std::string &help);
  void addNumber(const std::string &name, int &number, Range range, const std::string &help);
  void addNumbers(const std::string &name, std::vector<int> &numbers, Range range,
                  const std::string &help);
  void addChoice(const std::string &name, std::string &chosen,
                 const std::vector<std::string> &choices, const std::string &help);
  /// As an option, it takes one value each time that it is given.
  void addChoices(const std::string &name, std::vector<std::string> &chosen,
                  const std::vector<std::string> &choices, const std::string &help);

  /// Refuses `name` together with any of `others`. All must have been added.
  void exclude(const std::string &name, const std::vector<std::string> &others);
  /// Refuses `name` without `other`. Both must have been added.
  void require(const std::string &name, const std::string &other);

  /// Fills the variables, calls `benchmark`, and returns the exit status: 2 for bad arguments, 1 if
  /// `benchmark` throws, and 0 otherwise.
  int run(int argc, char **argv, const std::function<void()> &benchmark);

private:
  std::unique_ptr<CLI::App> app;
};

/// Serves as `main` for a benchmark whose only option is `--check`. It tells `measure` whether to
/// time anything.
int checkOrTime(int argc, char **argv, const std::function<void(bool times)> &measure);

} // namespace perf
