#include "driver/tools.h"

#include "driver/interrupts.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Signals.h>

#include <utility>

namespace gpuc::driver {

using namespace llvm;

Expected<WorkFile> WorkFile::create(StringRef suffix, const std::string &keptName) {
  if (!keptName.empty())
    return WorkFile(keptName, false);
  yieldToInterrupt();
  SmallString<128> path;
  if (const std::error_code failure = sys::fs::createTemporaryFile("gpuc", suffix, path))
    return createStringError("cannot create a temporary file: " + failure.message() +
                             "; set TMPDIR to a folder that can be written");
  sys::RemoveFileOnSignal(path);
  return WorkFile(path.str().str(), true);
}

WorkFile::WorkFile(WorkFile &&other) noexcept
    : name(std::move(other.name)), isTemporary(std::exchange(other.isTemporary, false)) {}

WorkFile::~WorkFile() {
  if (isTemporary && !sys::fs::remove(name))
    sys::DontRemoveFileOnSignal(name);
}

Expected<std::string> WorkFile::read() const {
  const ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(name);
  if (!buffer)
    return createFileError(name, buffer.getError());
  return (*buffer)->getBuffer().str();
}

Error writeFile(const std::string &path, StringRef contents) {
  return writeToOutput(path, [&](raw_ostream &out) {
    out << contents;
    return Error::success();
  });
}

Expected<std::string> runTool(ArrayRef<std::string> command) {
  Expected<WorkFile> log = WorkFile::create("log");
  if (!log)
    return log.takeError();
  const SmallVector<StringRef> arguments(command.begin(), command.end());
  std::string problem;
  WatchedTool watch;
  const sys::ProcessInfo process = sys::ExecuteNoWait(command.front(), arguments, std::nullopt,
                                                      {"", log->path(), log->path()}, 0, &problem);
  if (process.Pid != sys::ProcessInfo::InvalidPid)
    watch.hasStarted(process.Pid);
  const int status = process.Pid == sys::ProcessInfo::InvalidPid
                         ? -1
                         : sys::Wait(process, std::nullopt, &problem).ReturnCode;
  yieldToInterrupt();
  Expected<std::string> printed = log->read();
  if (status == 0 || !printed)
    return printed;
  return createStringError(command.front() + " failed" + (problem.empty() ? "" : ": " + problem) +
                           "\n" + StringRef(*printed).rtrim());
}

} // namespace gpuc::driver
