#include "runtime/host/boundary.h"
#include "runtime/host/hooks.h"
#include "runtime/host/system_call.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/claiming.h"
#include "runtime/support/inside.h"

#include <climits>
#include <cstring>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/uio.h>

namespace gpuc::runtime::host {
namespace {

/// Keeps the guard from a system call's buffer, for as long as the call lasts.
class Loan {
public:
  Loan(Range buffer, bool isWritten, const void *callee) {
    // Another thread's launch may be about to guard a block's page for the sake of other bytes.
    if (buffer.empty() || !Guard::isOn() || Inside::isActive() ||
        !(Guard::reaches(buffer, Protection::Open) || blocks::owns(buffer.begin)))
      return;
    perform({"a call of", callee},
            [&](ThreadMemory &memory) { hold = beginHold(memory, buffer, isWritten); });
  }
  Loan(Loan &&other) noexcept : hold(std::exchange(other.hold, nullptr)) {}
  Loan &operator=(Loan &&) = delete;
  ~Loan() {
    if (hold)
      perform({"a system call"}, [&](ThreadMemory &memory) { endHostClaim(memory, hold); });
  }

private:
  const Claim *hold = nullptr;
};

/// The numbers are those of parameters. The size is the product of two, or one if they are the
/// same.
struct Transfer {
  const char *name;
  bool isWritten;
  unsigned buffer, size, count;
  /// The buffer may also be an array of `iovec`, or a `msghdr` that leads to one.
  enum Form : std::uint8_t { Plain, List, Message } form = Plain;
};

constexpr Transfer transfers[] = {
    {"write", false, 1, 2, 2},
    {"read", true, 1, 2, 2},
    {"pwrite", false, 1, 2, 2},
    {"pread", true, 1, 2, 2},
    {"pwrite64", false, 1, 2, 2},
    {"pread64", true, 1, 2, 2},
    {"send", false, 1, 2, 2},
    {"recv", true, 1, 2, 2},
    {"sendto", false, 1, 2, 2},
    {"recvfrom", true, 1, 2, 2},
    {"fwrite", false, 0, 1, 2},
    {"fread", true, 0, 1, 2},
    {"fwrite_unlocked", false, 0, 1, 2},
    {"fread_unlocked", true, 0, 1, 2},
    {"writev", false, 1, 2, 2, Transfer::List},
    {"readv", true, 1, 2, 2, Transfer::List},
    {"pwritev", false, 1, 2, 2, Transfer::List},
    {"preadv", true, 1, 2, 2, Transfer::List},
    {"pwritev64", false, 1, 2, 2, Transfer::List},
    {"preadv64", true, 1, 2, 2, Transfer::List},
    {"pwritev2", false, 1, 2, 2, Transfer::List},
    {"preadv2", true, 1, 2, 2, Transfer::List},
    {"pwritev64v2", false, 1, 2, 2, Transfer::List},
    {"preadv64v2", true, 1, 2, 2, Transfer::List},
    {"sendmsg", false, 1, 1, 1, Transfer::Message},
    {"recvmsg", true, 1, 1, 1, Transfer::Message},
    {"__recv_chk", true, 1, 2, 2},
    {"__recvfrom_chk", true, 1, 2, 2},
    {"__fread_unlocked_chk", true, 0, 2, 3},
    {"__read_chk", true, 1, 2, 2},
    {"__pread_chk", true, 1, 2, 2},
    {"__pread64_chk", true, 1, 2, 2},
    {"__fread_chk", true, 0, 2, 3},
    {"getrandom", true, 0, 1, 1},
};
constinit std::array<Function, std::size(transfers)> realTransfers;

/// A list that the system would refuse counts as empty.
std::span<const iovec> partsOf(Transfer::Form form, Word buffer, Word size) {
  if (form == Transfer::Message && buffer != 0) {
    const auto &message = *reinterpret_cast<const msghdr *>(buffer);
    return partsOf(Transfer::List, reinterpret_cast<Word>(message.msg_iov), message.msg_iovlen);
  }
  const auto count = static_cast<unsigned>(size);
  return {reinterpret_cast<const iovec *>(buffer), buffer != 0 && count <= IOV_MAX ? count : 0};
}

template <std::size_t Index> Word hookTransfer(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr Transfer rule = transfers[Index];
  const std::array arguments{a, b, c, d, e, f};
  const Function &real = realTransfers[Index];
  const Word size = arguments[rule.size] * (rule.count == rule.size ? 1 : arguments[rule.count]);
  if constexpr (rule.form != Transfer::Plain) {
    std::vector<Loan> loans;
    if (Guard::hasPages() && !Inside::isActive())
      for (const iovec &part : partsOf(rule.form, arguments[rule.buffer], size))
        if (const Range buffer = Range::of(part.iov_base, part.iov_len);
            Guard::reaches(buffer, Protection::Open))
          loans.emplace_back(buffer, rule.isWritten, real.address);
    return real(a, b, c, d, e, f);
  } else {
    const Loan loan(saturated(arguments[rule.buffer], size), rule.isWritten, real.address);
    return real(a, b, c, d, e, f);
  }
}

/// A call that the compiler trusts, and that hands names or a small record to the system. Those may
/// share a page with a kernel's data.
struct Inquiry {
  const char *name;
  /// So many of the first parameters are names of files.
  unsigned paths;
  /// The last of so many parameters leads to a record of that size. With 0 there is none.
  unsigned parameters = 0;
  std::size_t recordBytes = 0;
};

constexpr Inquiry inquiries[] = {
    {"fopen", 1},
    {"fopen64", 1},
    {"open", 1},
    {"open64", 1},
    {"creat", 1},
    {"access", 1},
    {"mkdir", 1},
    {"rename", 2},
    {"remove", 1},
    {"unlink", 1},
    {"stat", 1, 2, sizeof(struct stat)},
    {"stat64", 1, 2, sizeof(struct stat)},
    {"fstat", 0, 2, sizeof(struct stat)},
    {"fstat64", 0, 2, sizeof(struct stat)},
    {"getrusage", 0, 2, sizeof(rusage)},
    {"times", 0, 1, sizeof(tms)},
    {"nanosleep", 0, 1, sizeof(timespec)},
    {"clock_getres", 0, 2, sizeof(timespec)},
    {"clock_gettime", 0, 2, sizeof(timespec)},
};
constinit std::array<Function, std::size(inquiries)> realInquiries;

template <std::size_t Index> Word hookInquiry(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr Inquiry rule = inquiries[Index];
  const Function &real = realInquiries[Index];
  if (!Guard::hasPages())
    return real(a, b, c, d, e, f);
  const auto pathAt = [](bool isPath, Word start) {
    const auto *text = reinterpret_cast<const char *>(start);
    return isPath && !Inside::isActive() &&
                   Guard::reaches(saturated(start, PATH_MAX), Protection::Open)
               ? Range::of(text, std::strlen(text) + 1)
               : Range();
  };
  const Loan first(pathAt(rule.paths > 0, a), false, real.address);
  const Loan second(pathAt(rule.paths > 1, b), false, real.address);
  const Range bytes = saturated(rule.parameters == 1 ? a : b, rule.recordBytes);
  const Loan record(Guard::reaches(bytes, Protection::Open) ? bytes : Range(), true, real.address);
  return real(a, b, c, d, e, f);
}

} // namespace

void addBufferHooks(std::vector<Redirection> &all) {
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (all.push_back(realTransfers[Index].to(transfers[Index].name, hookTransfer<Index>)), ...);
  }(std::make_index_sequence<std::size(transfers)>());
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (all.push_back(realInquiries[Index].to(inquiries[Index].name, hookInquiry<Index>)), ...);
  }(std::make_index_sequence<std::size(inquiries)>());
}

} // namespace gpuc::runtime::host
