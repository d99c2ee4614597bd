#include "runtime/memory/watch.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <malloc.h>
#include <map>
#include <mutex>
#include <pthread.h>
#include <string>
#include <unistd.h>

namespace gpuc::runtime::watch {
namespace {

using abi::HostUse;

struct Record {
  Range range;
  bool isLoan;
  bool readOnly;
  /// A copy, since the library that holds the text may be unloaded.
  std::string site;
};

struct Loan {
  const void *lease = nullptr;
  Range range;
  bool readOnly = false;
};

/// Nothing allocates under the lock: an instrumented allocator asks for it while holding its own.
struct Table {
  std::mutex mutex;
  /// By lease, since a program may have very many buffers.
  std::map<const void *, Record> records;
  /// Accessors come and go at every step, so the first few need no memory of their own.
  std::array<Loan, 8> loans;

  /// With null, a free place. Null if there is none.
  Loan *findLoan(const void *lease) {
    auto *found = std::ranges::find(loans, lease, &Loan::lease);
    return found != loans.end() ? found : nullptr;
  }
};

/// Addresses that all lie in the same claims and loans.
struct Stretch {
  Range range;
  bool isResident = false;
  bool mayBeStale = false;
  bool isLent = false;
  bool isLentForWriting = false;

  [[nodiscard]] bool allows(HostUse use) const {
    if (use == HostUse::Read)
      return !mayBeStale || isLent;
    return !isResident || (use == HostUse::Write && isLentForWriting);
  }
};

/// The stretches that a thread has used last spare it the lock until the table changes.
struct Thread {
  const char *callSite = nullptr;
  std::uint64_t version = 0;
  std::array<Stretch, 8> recent;
  unsigned oldest = 0;
};

constinit thread_local Thread thread;
std::atomic<std::size_t> recordCount = 0;
std::atomic<std::uint64_t> version = 0;

/// It is never destroyed, since the destructors of globals are checked too.
Table &table() {
  static Table &instance = *[] {
    auto *made = new Table;
    // Other handlers run between these, and may be instrumented.
    constexpr auto resume = [] {
      table().mutex.unlock();
      isPaused = false;
    };
    pthread_atfork(
        [] {
          isPaused = true;
          table().mutex.lock();
        },
        resume, resume);
    return made;
  }();
  return instance;
}

void *note(void *lease, Range range, bool isLoan, bool readOnly) {
  const Pause pause;
  std::map<const void *, Record> added;
  added.emplace(lease, Record{range, isLoan, readOnly, thread.callSite ? thread.callSite : ""});
  const std::lock_guard lock(table().mutex);
  table().records.merge(added);
  ++version;
  ++recordCount;
  return lease;
}

Stretch lookUp(std::uintptr_t address) {
  Stretch stretch{{0, ~std::uintptr_t{0}}};
  const std::lock_guard lock(table().mutex);
  const auto meet = [&](Range range, bool isLoan, bool readOnly) {
    if (range.end <= address) {
      stretch.range.begin = std::max(stretch.range.begin, range.end);
    } else if (address < range.begin) {
      stretch.range.end = std::min(stretch.range.end, range.begin);
    } else {
      stretch.range = stretch.range.within(range);
      (isLoan ? stretch.isLent : stretch.isResident) = true;
      (isLoan ? stretch.isLentForWriting : stretch.mayBeStale) |= !readOnly;
    }
  };
  for (const auto &[lease, record] : table().records)
    meet(record.range, record.isLoan, record.readOnly);
  for (const Loan &loan : table().loans)
    meet(loan.range, true, loan.readOnly);
  return stretch;
}

const Stretch &stretchAt(std::uintptr_t address) {
  if (const std::uint64_t now = version.load(); thread.version != now) {
    thread.recent = {};
    thread.version = now;
  }
  for (const Stretch &stretch : thread.recent)
    if (stretch.range.begin <= address && address < stretch.range.end)
      return stretch;
  return thread.recent[thread.oldest++ % thread.recent.size()] = lookUp(address);
}

const char *describe(HostUse use, const Stretch &stretch) {
  if (use == HostUse::Read)
    return "reads resident data outside an accessor; use keep.read(data), and capture the data by "
           "reference in a kernel";
  if (use != HostUse::Write)
    return "frees or reallocates resident data; resize it before the gpuc::resident begins, and "
           "destroy it after that ends";
  return stretch.isLent ? "writes resident data that is lent only for reading; use "
                          "keep.write(data) in place of keep.read(data)"
                        : "writes resident data outside an accessor; use keep.write(data) or "
                          "keep.overwrite(data)";
}

/// Other threads still run, and destructors would use the same data, so this skips `exit`.
[[noreturn]] void stop(std::uintptr_t address, HostUse use, const Stretch &stretch,
                       const char *site) {
  static std::atomic<bool> isStopping = false;
  while (isStopping.exchange(true))
    pause();
  if (ftrylockfile(stdout) == 0)
    std::fflush(stdout);

  std::array<char, 8192> text{};
  std::snprintf(text.data(), text.size(), "gpuc: error: %s: the host %s\n",
                site ? site : "in a library function", describe(use, stretch));
  const auto print = [&] { return write(STDERR_FILENO, text.data(), std::strlen(text.data())); };
  print();
  table().mutex.lock();
  for (const auto &[lease, claim] : table().records) {
    if (claim.isLoan || claim.site.empty() || !claim.range.contains({address, address + 1}))
      continue;
    std::snprintf(text.data(), text.size(),
                  "gpuc: note: that is byte %zu of %zu, made resident by the call at %s\n",
                  address - claim.range.begin, claim.range.size(), claim.site.c_str());
    print();
    break;
  }
  _exit(1);
}

} // namespace

void *noteClaim(void *lease, Range range, bool readOnly) {
  return note(lease, range, false, readOnly);
}

void *noteLoan(void *lease, Range range, bool readOnly) {
  const Pause pause;
  std::unique_lock lock(table().mutex);
  if (Loan *place = table().findLoan(nullptr)) {
    *place = {lease, range, readOnly};
    ++version;
    ++recordCount;
    return lease;
  }
  lock.unlock();
  return note(lease, range, true, readOnly);
}

void forget(const void *lease) {
  const Pause pause;
  std::map<const void *, Record>::node_type removed;
  const std::lock_guard lock(table().mutex);
  if (Loan *loan = lease ? table().findLoan(lease) : nullptr)
    *loan = {};
  else if (removed = table().records.extract(lease); !removed)
    return;
  ++version;
  --recordCount;
}

const char **callSite() { return &thread.callSite; }

void check(Range range, HostUse use, const char *site) {
  if (recordCount.load() == 0)
    return;
  if (use == HostUse::FreeBlock)
    range = Range::of(range.data(), malloc_usable_size(range.data()));
  while (!range.empty()) {
    const Stretch &stretch = stretchAt(range.begin);
    if (!stretch.allows(use))
      stop(range.begin, use, stretch, site ? site : thread.callSite);
    range.begin = stretch.range.end;
  }
}

} // namespace gpuc::runtime::watch
