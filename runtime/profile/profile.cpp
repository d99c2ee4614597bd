#include "runtime/profile/profile.h"

namespace gpuc::runtime {

std::unique_ptr<Profile> Profile::ifWanted() {
  auto profile = std::make_unique<Profile>();
  profile->reportTo = reportDestination();
  Trigger::isReported = !profile->reportTo.empty();
  profile->trace = Trace::ifWanted();
  return profile->trace || !profile->reportTo.empty() ? std::move(profile) : nullptr;
}

void Profile::setDevice(const std::string &name, const std::string &model, double bytesPerSecond) {
  const Lock lock(mutex);
  report.device = name;
  report.model = model;
  report.bytesPerSecond = bytesPerSecond;
}

void Profile::noteGuard(const std::string &note) {
  const Lock lock(mutex);
  report.guardNote = note;
}

KernelProfile &Profile::kernel(const std::string &location, const std::string &hostReason) {
  const Lock lock(mutex);
  KernelProfile &found =
      hostReason.empty() ? report.kernels[location] : report.hostCalls[{location, hostReason}];
  found.location = location;
  return found;
}

void Profile::countHostCall(const std::string &location, const std::string &reason) {
  KernelProfile &row = kernel(location, reason);
  const Lock lock(mutex);
  ++row.runs.count;
}

void Profile::countFusion(const std::string &location, const std::string &outcome) {
  const Lock lock(mutex);
  ++report.fusions[{location, outcome}];
}

CaptureProfile &Profile::capture(KernelProfile &kernel, const std::string &name) {
  const Lock lock(mutex);
  CaptureProfile &found = kernel.captures[name];
  found.name = name;
  found.kernel = &kernel;
  return found;
}

ScopeProfile &Profile::scope(ScopeProfile *outer, const std::string &name) {
  const Lock lock(mutex);
  const auto [found, isNew] = report.scopes.try_emplace({outer, name});
  if (isNew)
    found->second = {outer ? outer->path + "/" + name : name, outer, report.scopes.size() - 1};
  return found->second;
}

void Profile::endScope(ScopeProfile &scope, std::uint64_t thread, double start) {
  const double seconds = now() - start;
  const Lock lock(mutex);
  ++scope.visits.count;
  scope.visits.seconds += seconds;
  if (isPage(reportTo))
    report.timeline.add(&scope, start, seconds);
  if (!trace)
    return;
  std::size_t &track = threadTracks[thread];
  if (track == 0)
    trace->nameTrack(track = ++tracks, "host thread " + std::to_string(thread));
  trace->add({"scope", scope.path, "", 0, ""}, track, start, seconds);
}

std::size_t Profile::addTrack(const std::string &name) {
  const Lock lock(mutex);
  if (trace)
    trace->nameTrack(tracks + 1, name);
  return ++tracks;
}

CaptureProfile &Profile::captureOf(const Work &work) {
  return work.cause.capture ? *work.cause.capture : report.native;
}

void Profile::count(const Work &work) {
  // A program that never sends the same range twice must not fill the memory.
  constexpr std::size_t mostRanges = 1024;
  Trigger *trigger = work.kernel || work.isUpload ? nullptr : Trigger::current;
  if (trigger)
    trigger->takeFrames();
  const Lock lock(mutex);
  for (ScopeProfile *scope = work.scope; scope; scope = scope->outer) {
    Traffic &traffic = work.kernel ? scope->kernels : scope->copies;
    ++traffic.count;
    traffic.bytes += work.bytes;
  }
  if (work.kernel) {
    ++work.kernel->runs.count;
    work.kernel->runs.bytes += work.bytes;
    work.kernel->generalLaunches += work.isGeneral ? 1 : 0;
    return;
  }
  CaptureProfile &capture = captureOf(work);
  Traffic &traffic = work.isUpload ? capture.in : capture.out;
  ++traffic.count;
  traffic.bytes += work.bytes;
  if (work.cause.isCounted)
    (work.isUpload ? report.bytesToDevice : report.bytesFromDevice) += work.bytes;

  if (trigger) {
    Traffic &caused = report.triggers[{trigger->what, trigger->callee, trigger->frames}];
    caused.count += std::exchange(trigger->isCounted, true) ? 0 : 1;
    caused.bytes += work.bytes;
  }
  if (!work.isUpload) {
    if (report.fetched.partCount() >= mostRanges)
      report.fetched.clear();
    report.fetched.add(work.host);
    return;
  }
  for (const Range part : capture.sent.within(work.host))
    capture.resentBytes += part.size();
  capture.resends += capture.sent.overlaps(work.host) ? 1 : 0;
  capture.roundTrips += report.fetched.overlaps(work.host) ? 1 : 0;
  report.fetched.remove(work.host);
  if (capture.sent.partCount() >= mostRanges)
    capture.sent.clear();
  capture.sent.add(work.host);
}

void Profile::time(const Work &work, std::size_t track, double start, double seconds) {
  const Lock lock(mutex);
  CaptureProfile &capture = captureOf(work);
  (work.kernel ? work.kernel->runs : work.isUpload ? capture.in : capture.out).seconds += seconds;
  for (ScopeProfile *scope = work.scope; scope; scope = scope->outer)
    (work.kernel ? scope->kernels : scope->copies).seconds += seconds;
  if (const void *copies = work.isUpload ? &report.bytesToDevice : &report.bytesFromDevice;
      isPage(reportTo))
    report.timeline.add(work.kernel ? work.kernel : copies, start, seconds);
  if (!trace)
    return;
  const std::string scope = work.scope ? work.scope->path : "";
  if (work.kernel)
    trace->add({"kernel", work.kernel->location, work.kernel->location, work.bytes, scope}, track,
               start, seconds);
  else
    trace->add({"copy", capture.name + (work.isUpload ? " to the device" : " from the device"),
                capture.kernel ? capture.kernel->location : "", work.bytes, scope},
               track, start, seconds);
}

double Profile::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

void Profile::finish() {
  const Lock lock(mutex);
  report.seconds = now();
  writeReport(report, reportTo);
  if (trace)
    trace->finish();
}

} // namespace gpuc::runtime
