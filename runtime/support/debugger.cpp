#include "runtime/support/debugger.h"

#include <fstream>
#include <string>

namespace gpuc::runtime {

bool isDebugged() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "TracerPid:")
    continue;
  std::string tracer;
  if (status >> word && word != "0")
    std::ifstream("/proc/" + word + "/comm") >> tracer;
  return tracer.find("gdb") != tracer.npos || tracer.find("lldb") != tracer.npos;
}

} // namespace gpuc::runtime
