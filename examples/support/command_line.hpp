// The examples' positional arguments, and their way of reporting an error.
#pragma once

#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

class CommandLine {
public:
  struct Usage {
    const char *text;
    std::size_t fewest, most;
  };

  /// Calls `program` with the arguments, and returns the exit status.
  static int run(int argc, char **argv, Usage usage, void (*program)(const CommandLine &)) {
    try {
      CommandLine line;
      line.words.assign(argv + 1, argv + argc);
      bool valid = line.words.size() >= usage.fewest && line.words.size() <= usage.most;
      for (const std::string &word : line.words) {
        if (word == "--help" || word == "-h") {
          std::printf("usage: %s\n", usage.text);
          return 0;
        }
        valid = valid && !word.empty() && word[0] != '-';
      }
      if (!valid) {
        std::fprintf(stderr, "usage: %s\n", usage.text);
        return 2;
      }
      program(line);
      return 0;
    } catch (const std::bad_alloc &) {
      std::fprintf(stderr, "error: the problem does not fit in this machine's memory\n");
    } catch (const std::exception &error) {
      std::fprintf(stderr, "error: %s\n", error.what());
    }
    return 1;
  }

  [[nodiscard]] std::string text(std::size_t position, const char *otherwise = "") const {
    return position < words.size() ? words[position] : otherwise;
  }

  [[nodiscard]] int count(std::size_t position, int otherwise, int most) const {
    if (position >= words.size())
      return otherwise;
    const std::string &word = words[position];
    const char *end = word.data() + word.size();
    int value = 0;
    if (std::from_chars(word.data(), end, value).ptr != end || value < 1 || value > most)
      throw std::runtime_error("argument " + std::to_string(position + 1) + " is '" + word +
                               "'; give a whole number from 1 to " + std::to_string(most));
    return value;
  }

private:
  std::vector<std::string> words;
};
