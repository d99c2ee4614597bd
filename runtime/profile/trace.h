// `GPUC_TRACE`: a timeline in Chrome's trace event format, which Perfetto opens. It is written as
// it grows, so a long run needs no more memory than a short one.
#pragma once

#include <memory>
#include <string>

namespace gpuc::runtime {

class Trace {
public:
  struct Slice {
    const char *category;
    std::string name;
    std::string location;
    std::size_t bytes;
    std::string scope;
  };

  /// Null if the variable is not set, or, with a message, if its file cannot be made.
  static std::unique_ptr<Trace> ifWanted();

  void nameTrack(std::size_t track, const std::string &name);
  void add(const Slice &slice, std::size_t track, double start, double seconds);
  void finish();

private:
  void addEvent(std::size_t track, const std::string &fields);
  void drain();
  void complain() const;

  std::string path;
  /// Not a `FILE`, which the child of a `fork` would flush a second time. Negative once closed.
  int file = -1;
  std::string process;
  std::string unwritten;
};

} // namespace gpuc::runtime
