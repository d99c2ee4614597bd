// The report that `GPUC_REPORT` asks for.
#pragma once

#include "runtime/profile/timeline.h"
#include "runtime/profile/trigger.h"
#include "runtime/support/ranges.h"

#include <string>
#include <string_view>
#include <tuple>

namespace gpuc::runtime {

/// Some launches, or some copies in one direction.
struct Traffic {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;
};

struct KernelProfile;

/// A copy in is charged to the launch that needs it, and a copy out to the last that has written.
struct CaptureProfile {
  std::string name;
  const KernelProfile *kernel = nullptr;
  Traffic in = {};
  Traffic out = {};
  /// The copies in of what this capture had sent before, and of what had come back before.
  std::uint64_t resends = 0;
  std::uint64_t resentBytes = 0;
  std::uint64_t roundTrips = 0;
  RangeSet sent = {};
};

struct KernelProfile {
  std::string location;
  /// The bytes are those of the footprint: what is read, and what is written.
  Traffic runs;
  std::uint64_t generalLaunches = 0;
  std::map<std::string, CaptureProfile> captures;
};

/// All visits of a `profile_scope` of one name, within the same scopes.
struct ScopeProfile {
  /// This has the outer scopes' names too, with slashes between.
  std::string path;
  ScopeProfile *outer = nullptr;
  /// So many scopes were known before it.
  std::size_t number = 0;
  /// The time of these is the host's.
  Traffic visits = {};
  /// These two include the work of the scopes within it.
  Traffic kernels = {};
  Traffic copies = {};
};

struct Report {
  std::string device = "none";
  std::string model;
  /// This is the peak of the device's memory, or 0 if that is unknown.
  double bytesPerSecond = 0;
  /// The run has taken so long.
  double seconds = 0;
  /// The contents of buffers only.
  std::uint64_t bytesToDevice = 0;
  std::uint64_t bytesFromDevice = 0;
  std::map<std::string, KernelProfile> kernels;
  /// The standard algorithms that have run on the host, by their place and the reason.
  std::map<std::pair<std::string, std::string>, KernelProfile> hostCalls;
  /// So many launches at each place have been fused in each way, or have not been.
  std::map<std::pair<std::string, std::string>, std::uint64_t> fusions;
  CaptureProfile native{"native access"};
  /// The key is the outer scope and the name.
  std::map<std::pair<const ScopeProfile *, std::string>, ScopeProfile> scopes;
  /// Only a page has one. A lane's key is a kernel, a scope, or one of the two totals of bytes.
  Timeline timeline;
  /// What has come back, and has not been sent again.
  RangeSet fetched;
  /// The key is a trigger's text, its callee and its frames. The count is of triggers.
  std::map<std::tuple<std::string_view, const void *, Trigger::Frames>, Traffic> triggers;
  /// This says why the guard does less than it usually does, if it does.
  std::string guardNote;
};

/// Returns valid UTF-8, with a space for each control character.
std::string printable(std::string_view text);

/// The report and the trace use these two. The runtime may use no library for JSON.
std::string jsonString(std::string_view text);

/// Writes `digits` after the point, whatever the locale.
std::string decimal(double value, int digits);

} // namespace gpuc::runtime
