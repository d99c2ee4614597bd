#include "runtime/support/census.h"

#include "runtime/support/fork.h"
#include "runtime/support/mutex.h"

#include <csignal>
#include <dirent.h>
#include <fstream>
#include <pthread.h>
#include <string>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace gpuc::runtime::census {
namespace {

constexpr const char *taskFolder = "/proc/self/task";

int ownNumber() { return static_cast<int>(syscall(SYS_gettid)); }

std::vector<int> listThreads() {
  std::vector<int> numbers;
  if (DIR *folder = opendir(taskFolder)) {
    while (const dirent *entry = readdir(folder))
      if (const auto number = static_cast<int>(std::strtol(entry->d_name, nullptr, 10)))
        numbers.push_back(number);
    closedir(folder);
  }
  return numbers;
}

/// The program may have started NVIDIA's driver itself.
bool isOfDriver(int number) {
  std::string name;
  std::ifstream(std::string(taskFolder) + "/" + std::to_string(number) + "/comm") >> name;
  return number != getpid() && (name.starts_with("cuda-Evt") || name.starts_with("cuda0"));
}

struct Thread {
  Kind kind;
  Range stack = {};
};

struct Census {
  void refresh() GPUC_REQUIRES(mutex);

  Mutex mutex;
  std::map<int, Thread> threads GPUC_GUARDED_BY(mutex);
  /// The folder has a link for each thread.
  nlink_t links GPUC_GUARDED_BY(mutex) = 0;
  std::atomic<bool> isOutdated = true;
  std::atomic<bool> isSuspect = false;
  std::atomic<bool> wasAlone = false;
  /// The threads of a pool hardly ever end, so no system call asks whether they have.
  std::atomic<bool> hadPool = false;
};

PerProcess<Census> process;
constinit thread_local bool isMarkedThread = false;

void Census::refresh() {
  const bool wasOutdated = isOutdated.exchange(false);
  if (!isSuspect.exchange(false) && !wasOutdated)
    return;
  struct stat folder{};
  const bool isCounted = stat(taskFolder, &folder) == 0 && folder.st_nlink > 2;
  if (std::exchange(links, folder.st_nlink) == folder.st_nlink && isCounted && !wasOutdated)
    return;
  std::map<int, Thread> living;
  for (const int number : listThreads()) {
    const auto known = threads.find(number);
    living.emplace(number, known != threads.end()
                               ? known->second
                               : Thread{isOfDriver(number) ? Kind::Service : Kind::Foreign});
  }
  // Without the list, nothing can be ruled out.
  if (living.empty())
    living = {{-1, {Kind::Foreign}}, {-2, {Kind::Foreign}}};
  threads = std::move(living);
  wasAlone = std::ranges::count_if(
                 threads, [](const auto &each) { return each.second.kind != Kind::Service; }) <= 1;
  hadPool = std::ranges::any_of(threads,
                                [](const auto &each) { return each.second.kind == Kind::OpenMp; });
}

/// Returns true if a thread that lives, other than the caller, is of at least that kind.
bool hasOther(Kind least) {
  Census &census = process.get();
  const int own = ownNumber();
  const Lock lock(census.mutex);
  for (;; census.isOutdated = true) {
    census.refresh();
    const auto found = std::ranges::find_if(census.threads, [&](const auto &each) {
      return each.first != own && each.second.kind >= least;
    });
    if (found == census.threads.end())
      return false;
    if (found->first < 0 || syscall(SYS_tgkill, getpid(), found->first, 0) == 0 || errno != ESRCH)
      return true;
    census.threads.erase(found);
  }
}

} // namespace

Range ownStack() {
  static constinit thread_local Range stack;
  pthread_attr_t attributes;
  if (!stack.empty() || pthread_getattr_np(pthread_self(), &attributes) != 0)
    return stack;
  void *begin = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &begin, &bytes);
  pthread_attr_destroy(&attributes);
  return stack = Range::of(begin, bytes);
}

void introduce(Kind kind) {
  const Thread own{kind, ownStack()};
  isMarkedThread = kind == Kind::Marked;
  Census &census = process.get();
  const Lock lock(census.mutex);
  // A process that starts threads without end, and never launches, must not collect them.
  if (constexpr std::size_t many = 1024; census.threads.size() % many == many - 1)
    census.refresh();
  census.threads.insert_or_assign(ownNumber(), own);
  census.isOutdated = true;
}

void noteForeignCode() {
  if (isMarkedThread)
    introduce(Kind::Foreign);
}

void noteNewThread() { process.get().isOutdated = true; }

void suspectNewThreads() {
  if (std::atomic<bool> &isSuspect = process.get().isSuspect; !isSuspect)
    isSuspect = true;
}

ServiceStart::ServiceStart() : before(listThreads()) {}

ServiceStart::~ServiceStart() {
  Census &census = process.get();
  const Lock lock(census.mutex);
  for (const int number : listThreads())
    if (std::ranges::count(before, number) == 0)
      census.threads.try_emplace(number, Kind::Service);
  census.isOutdated = true;
}

bool isAlone() {
  Census &census = process.get();
  if ((census.wasAlone || census.hadPool) && !census.isOutdated && !census.isSuspect)
    return census.wasAlone;
  // This notices the threads that have ended.
  hasOther(Kind::OpenMp);
  return census.wasAlone;
}

bool hasForeignThread() { return hasOther(Kind::Foreign); }

bool isOnStack(Range range) {
  Census &census = process.get();
  const Lock lock(census.mutex);
  return std::ranges::any_of(census.threads,
                             [&](const auto &each) { return each.second.stack.overlaps(range); });
}

} // namespace gpuc::runtime::census
