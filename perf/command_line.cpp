#include "perf/command_line.h"

#include <CLI/CLI.hpp>

#include <cerrno>
#include <charconv>
#include <cstdio>

namespace perf {
namespace {

/// CLI11 alone would read a leading zero as octal, so this hands on the number in its plain form.
CLI::Validator decimalIn(CommandLine::Range range) {
  const std::string wanted =
      (range.step == 1 ? "a whole number" : "a multiple of " + std::to_string(range.step)) +
      " from " + std::to_string(range.least) + " to " + std::to_string(range.most);
  const auto check = [range, wanted](std::string &word) -> std::string {
    int number = 0;
    const char *end = word.data() + word.size();
    const auto [stop, status] = std::from_chars(word.data(), end, number);
    if (status != std::errc() || stop != end || number < range.least || number > range.most ||
        number % range.step != 0)
      return "'" + word + "' is not " + wanted;
    word = std::to_string(number);
    return "";
  };
  return {check, "[" + wanted + "]"};
}

void printError(const std::exception &error) {
  std::fprintf(stderr, "%s: error: %s\n", program_invocation_short_name, error.what());
}

} // namespace

CommandLine::CommandLine() : app(std::make_unique<CLI::App>("", program_invocation_short_name)) {}

CommandLine::~CommandLine() = default;

void CommandLine::addFlag(const std::string &name, bool &isGiven, const std::string &help) {
  app->add_flag(name, isGiven, help)->disable_flag_override();
}

void CommandLine::addFile(const std::string &name, std::string &path, const std::string &help) {
  app->add_option(name, path, help)->type_name("FILE")->check([](const std::string &word) {
    return word.empty() ? "the file's name is empty" : "";
  });
}

void CommandLine::addNumber(const std::string &name, int &number, Range range,
                            const std::string &help) {
  app->add_option(name, number, help)->transform(decimalIn(range))->capture_default_str();
}

void CommandLine::addNumbers(const std::string &name, std::vector<int> &numbers, Range range,
                             const std::string &help) {
  app->add_option(name, numbers, help)->transform(decimalIn(range));
}

void CommandLine::addChoice(const std::string &name, std::string &chosen,
                            const std::vector<std::string> &choices, const std::string &help) {
  app->add_option(name, chosen, help)->check(CLI::IsMember(choices));
}

void CommandLine::addChoices(const std::string &name, std::vector<std::string> &chosen,
                             const std::vector<std::string> &choices, const std::string &help) {
  CLI::Option *option = app->add_option(name, chosen, help)->check(CLI::IsMember(choices));
  // Otherwise an option would also take the positional arguments that follow its value.
  option->allow_extra_args(option->get_positional());
}

void CommandLine::exclude(const std::string &name, const std::vector<std::string> &others) {
  for (const std::string &other : others)
    app->get_option(name)->excludes(other);
}

void CommandLine::require(const std::string &name, const std::string &other) {
  app->get_option(name)->needs(other);
}

int CommandLine::run(int argc, char **argv, const std::function<void()> &benchmark) try {
  // Each row then shows as soon as it is measured, also through a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  app->parse(argc, argv);
  benchmark();
  return 0;
} catch (const CLI::CallForHelp &) {
  std::fputs(app->help().c_str(), stdout);
  return 0;
} catch (const CLI::ParseError &error) {
  printError(error);
  std::fputs(app->help().c_str(), stderr);
  return 2;
} catch (const std::exception &error) {
  printError(error);
  return 1;
}

int checkOrTime(int argc, char **argv, const std::function<void(bool times)> &measure) {
  bool onlyChecks = false;
  CommandLine line;
  line.addFlag("--check", onlyChecks, "Check the answers at small sizes, and time nothing");
  return line.run(argc, argv, [&] { measure(!onlyChecks); });
}

} // namespace perf
