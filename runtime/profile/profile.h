// Where the time has gone. It exists only under `GPUC_REPORT` or `GPUC_TRACE`.
#pragma once

#include "runtime/profile/output.h"
#include "runtime/profile/trace.h"
#include "runtime/support/mutex.h"

#include <chrono>
#include <memory>

namespace gpuc::runtime {

/// Whom a copy is charged to.
struct Cause {
  /// This is null for a copy that native code has asked for, or written.
  CaptureProfile *capture = nullptr;
  /// True if the copy holds the contents of a buffer, and not a large value.
  bool isCounted = true;
};

/// A launch, or else a copy.
struct Work {
  KernelProfile *kernel = nullptr;
  bool isGeneral = false;
  Cause cause = {};
  bool isUpload = false;
  Range host = {};
  std::size_t bytes = 0;
  ScopeProfile *scope = nullptr;
};

class Profile {
public:
  /// Returns null if neither variable is set.
  static std::unique_ptr<Profile> ifWanted();

  void setDevice(const std::string &name, const std::string &model, double bytesPerSecond);
  void noteGuard(const std::string &note);
  /// These last as long as the profile. Kernels of one line share one.
  KernelProfile &kernel(const std::string &location, const std::string &hostReason = "");
  CaptureProfile &capture(KernelProfile &kernel, const std::string &name);
  ScopeProfile &scope(ScopeProfile *outer, const std::string &name);
  std::size_t addTrack(const std::string &name);

  void count(const Work &work);
  /// Counts a standard algorithm that has declined its kernels.
  void countHostCall(const std::string &location, const std::string &reason);
  /// Counts a launch that has been fused, or could not be.
  void countFusion(const std::string &location, const std::string &outcome);
  /// `start` is by the clock of `now`.
  void time(const Work &work, std::size_t track, double start, double seconds);
  /// Counts a visit of a scope by the host thread of that number.
  void endScope(ScopeProfile &scope, std::uint64_t thread, double start);
  /// Returns true if `time` needs a true `start`.
  [[nodiscard]] bool hasTimeline() const { return trace || isPage(reportTo); }
  [[nodiscard]] double now() const;

  /// Writes the report, and ends the trace.
  void finish();

  /// The handlers of `fork` hold this too.
  Mutex mutex;

private:
  CaptureProfile &captureOf(const Work &work) GPUC_REQUIRES(mutex);

  Report report GPUC_GUARDED_BY(mutex);
  std::string reportTo;
  std::unique_ptr<Trace> trace;
  std::size_t tracks GPUC_GUARDED_BY(mutex) = 0;
  /// A host thread gets a track when it first leaves a scope.
  std::map<std::uint64_t, std::size_t> threadTracks GPUC_GUARDED_BY(mutex);
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

} // namespace gpuc::runtime
