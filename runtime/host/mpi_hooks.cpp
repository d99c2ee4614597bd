#include "runtime/host/mpi_hooks.h"

#include "runtime/host/boundary.h"
#include "runtime/host/hooks.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/claiming.h"
#include "runtime/support/census.h"
#include "runtime/support/fork.h"
#include "runtime/support/inside.h"

#include <cstring>
#include <dlfcn.h>

namespace gpuc::runtime::host {
namespace {

using Word = std::uintptr_t;
using Arguments = std::array<Word, 13>;
using Function = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

/// `parameters` has a letter for each, as far as they matter:
///
///     r, w  a buffer that is read, or written: `n` elements of type `t`, by the next of each
///     letter R, W  the same, but its size depends on the ranks, or it counts only on some b     a
///     buffer of as many bytes as the next parameter says, which MPI reads and writes q, v  where
///     the call puts the request, or the window, that keeps its buffers V     a window that keeps
///     them e, x  a request, or a window, that may end;  E  an array of `n` requests
struct Rule {
  const char *name;
  std::string_view parameters;
};

// clang-format off
constexpr Rule rules[] = {
    {"Init", ""}, {"Init_thread", ""},
    {"Send", "rnt"}, {"Ssend", "rnt"}, {"Rsend", "rnt"}, {"Bsend", "rnt"}, {"Recv", "wnt"},
    {"Mrecv", "wnt"}, {"Sendrecv", "rnt--wnt"}, {"Sendrecv_replace", "wnt"},
    {"Isend", "rnt---q"}, {"Issend", "rnt---q"}, {"Irsend", "rnt---q"}, {"Ibsend", "rnt---q"},
    {"Irecv", "wnt---q"}, {"Imrecv", "wnt-q"},
    {"Send_init", "rnt---q"}, {"Ssend_init", "rnt---q"}, {"Rsend_init", "rnt---q"},
    {"Bsend_init", "rnt---q"}, {"Recv_init", "wnt---q"},
    {"Wait", "e"}, {"Test", "e"}, {"Request_free", "e"}, {"Waitall", "nE"}, {"Waitany", "nE"},
    {"Waitsome", "nE"}, {"Testall", "nE"}, {"Testany", "nE"}, {"Testsome", "nE"},
    {"Pack", "rntW"}, {"Unpack", "R--wnt"},

    {"Bcast", "wnt"}, {"Ibcast", "wnt--q"}, {"Reduce", "rwnt"}, {"Ireduce", "rwnt---q"},
    {"Allreduce", "rwnt"}, {"Iallreduce", "rwnt--q"}, {"Scan", "rwnt"}, {"Iscan", "rwnt--q"},
    {"Exscan", "rwnt"}, {"Iexscan", "rwnt--q"}, {"Reduce_local", "rwnt"},
    {"Reduce_scatter", "RW"}, {"Ireduce_scatter", "RW----q"},
    {"Reduce_scatter_block", "RW"}, {"Ireduce_scatter_block", "RW----q"},
    {"Gather", "R--W"}, {"Igather", "R--W----q"}, {"Gatherv", "R--W"}, {"Igatherv", "R--W-----q"},
    {"Scatter", "R--W"}, {"Iscatter", "R--W----q"}, {"Scatterv", "R---W"},
    {"Iscatterv", "R---W----q"}, {"Allgather", "rntW"}, {"Iallgather", "rntW---q"},
    {"Allgatherv", "rntW"}, {"Iallgatherv", "rntW----q"}, {"Alltoall", "R--W"},
    {"Ialltoall", "R--W---q"}, {"Alltoallv", "R---W"}, {"Ialltoallv", "R---W----q"},
    {"Alltoallw", "R---W"}, {"Ialltoallw", "R---W----q"},
    {"Neighbor_allgather", "rntW"}, {"Ineighbor_allgather", "rntW---q"},
    {"Neighbor_allgatherv", "rntW"}, {"Ineighbor_allgatherv", "rntW----q"},
    {"Neighbor_alltoall", "R--W"}, {"Ineighbor_alltoall", "R--W---q"},
    {"Neighbor_alltoallv", "R---W"}, {"Ineighbor_alltoallv", "R---W----q"},
    {"Neighbor_alltoallw", "R---W"}, {"Ineighbor_alltoallw", "R---W----q"},

    {"Win_create", "b----v"}, {"Win_attach", "Vb"}, {"Win_free", "x"},
    {"Put", "rnt----V"}, {"Get", "wnt----V"}, {"Accumulate", "rnt-----V"},
    {"Rput", "rnt-----q"}, {"Rget", "wnt-----q"}, {"Raccumulate", "rnt------q"},
    {"Get_accumulate", "R--wnt-----V"}, {"Rget_accumulate", "R--wnt------q"},

    {"File_read", "-wnt"}, {"File_write", "-rnt"}, {"File_read_all", "-wnt"},
    {"File_write_all", "-rnt"}, {"File_read_shared", "-wnt"}, {"File_write_shared", "-rnt"},
    {"File_read_ordered", "-wnt"}, {"File_write_ordered", "-rnt"},
    {"File_read_at", "--wnt"}, {"File_write_at", "--rnt"}, {"File_read_at_all", "--wnt"},
    {"File_write_at_all", "--rnt"}, {"File_iread", "-wntq"}, {"File_iwrite", "-rntq"},
    {"File_iread_all", "-wntq"}, {"File_iwrite_all", "-rntq"}, {"File_iread_shared", "-wntq"},
    {"File_iwrite_shared", "-rntq"}, {"File_iread_at", "--wntq"}, {"File_iwrite_at", "--rntq"},
    {"File_iread_at_all", "--wntq"}, {"File_iwrite_at_all", "--rntq"},
};
// clang-format on

/// Each rule has two, since other languages' bindings call the profiling names.
constinit std::array<Original<Function>, 2 * std::size(rules)> originals;

struct Library {
  int (*extent)(Word, std::intptr_t *, std::intptr_t *) = nullptr;
  int (*trueExtent)(Word, std::intptr_t *, std::intptr_t *) = nullptr;
  std::size_t handleBytes = sizeof(int);
};

const Library &library() {
  static const Library found = [] {
    const Inside inside;
    using Query = decltype(Library::extent);
    const bool hasPointers =
        dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") || dlsym(RTLD_DEFAULT, "MPI_Abi_get_version");
    return Library{reinterpret_cast<Query>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_extent")),
                   reinterpret_cast<Query>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_true_extent")),
                   hasPointers && !dlsym(RTLD_DEFAULT, "MPIR_Dup_fn") ? sizeof(void *)
                                                                      : sizeof(int)};
  }();
  return found;
}

/// A handle, and whether it is a window's.
using Keeper = std::pair<Word, bool>;

Word handleAt(Word address) {
  Word handle = 0;
  std::memcpy(&handle, reinterpret_cast<const void *>(address), library().handleBytes);
  return handle;
}

struct Loan {
  Range range;
  bool isWritten;
  const Claim *hold = nullptr;
};

struct Kept {
  Mutex mutex;
  /// The requests that are complete at once may all have the same handle.
  std::multimap<Keeper, std::vector<Loan>> loans GPUC_GUARDED_BY(mutex);
  std::atomic<bool> isEmpty = true;
};

PerProcess<Kept> kept;

/// Returns all that may belong to the array at that address.
Range arrayAt(Word address) {
  const auto isOfIt = [ownsPages = blocks::owns(address)](Word page) {
    return ownsPages ? blocks::owns(page) && blocks::at(reinterpret_cast<void *>(page)).empty()
                     : Guard::at(page) != Protection::Unvetted;
  };
  Range array{address, (address | (pageBytes - 1)) + 1};
  while (isOfIt(array.end))
    array.end += pageBytes;
  return array;
}

Range bufferOf(const Rule &rule, std::size_t position, const Arguments &arguments) {
  const Word start = arguments[position];
  const char letter = rule.parameters[position];
  if (letter == 'b')
    return {start, start + arguments[position + 1]};
  // These are `MPI_IN_PLACE`, beside which the type may be null.
  if (start == 1 || start == ~Word{0})
    return {};
  if (letter == 'R' || letter == 'W')
    return start == 0 ? Range() : arrayAt(start);
  const auto count = static_cast<int>(arguments[rule.parameters.find('n', position)]);
  const Word type = arguments[rule.parameters.find('t', position)];
  std::intptr_t lower = 0, stride = 0, bytes = 0;
  if (count <= 0 || library().extent(type, &lower, &stride) != 0 ||
      library().trueExtent(type, &lower, &bytes) != 0)
    return {};
  const std::intptr_t travel = (count - 1) * stride;
  return {start + lower + std::min<std::intptr_t>(travel, 0),
          start + lower + bytes + std::max<std::intptr_t>(travel, 0)};
}

void giveBack(const std::vector<Loan> &loans) {
  if (!loans.empty())
    perform({"a call of MPI"}, [&](ThreadMemory &memory) {
      for (const Loan &loan : loans)
        endHostClaim(memory, loan.hold);
    });
}

/// The same buffer is often given again and again.
void keep(Keeper keeper, std::vector<Loan> loans) {
  Kept &all = kept.get();
  {
    const Inside inside;
    const Lock lock(all.mutex);
    const auto [first, last] = all.loans.equal_range(keeper);
    if (!keeper.second || std::none_of(first, last, [&](const auto &each) {
          return std::ranges::equal(each.second, loans, [](const Loan &a, const Loan &b) {
            return a.range == b.range && a.isWritten == b.isWritten;
          });
        }))
      all.loans.emplace(keeper, std::exchange(loans, {}));
    all.isEmpty = false;
  }
  giveBack(loans);
}

void end(Keeper keeper) {
  Kept &all = kept.get();
  std::vector<Loan> loans;
  {
    const Inside inside;
    const Lock lock(all.mutex);
    for (auto node = all.loans.extract(keeper); node;
         node = keeper.second ? all.loans.extract(keeper) : decltype(node)())
      loans.insert(loans.end(), node.mapped().begin(), node.mapped().end());
    all.isEmpty = all.loans.empty();
  }
  giveBack(loans);
}

std::vector<Loan> lendBuffers(const Rule &rule, const Arguments &arguments, const void *callee) {
  const bool keeps = rule.parameters.find_first_of("qvV") != std::string_view::npos;
  std::vector<Loan> loans;
  for (std::size_t k = 0; k < rule.parameters.size() && (keeps || Guard::hasPages()); ++k) {
    const char letter = rule.parameters[k];
    if (std::string_view("rwRWb").find(letter) == std::string_view::npos)
      continue;
    if (const Range range = bufferOf(rule, k, arguments);
        !range.empty() && (keeps || Guard::reaches(range, Protection::Open)))
      loans.push_back({range, letter != 'r' && letter != 'R'});
  }
  if (!loans.empty())
    perform({"a call of", callee}, [&](ThreadMemory &memory) {
      for (Loan &loan : loans)
        loan.hold = beginHold(memory, loan.range, loan.isWritten);
    });
  return loans;
}

int intercept(const Rule &rule, const Original<Function> &real, const Arguments &arguments) {
  if (Inside::isActive() || isInMpi || isIdle)
    return std::apply(real, arguments);
  beforeSynchronising();
  const auto argument = [&](char letter) {
    const std::size_t position = rule.parameters.find(letter);
    return position == std::string_view::npos ? 0 : arguments[position];
  };
  std::vector<Loan> loans = lendBuffers(rule, arguments, real.address);
  // A request or a window has ended if the call changes its handle.
  const Word handles = argument('e') | argument('x') | argument('E');
  std::vector<Word> before;
  if (handles != 0 && !kept.get().isEmpty)
    for (int k = 0; k < (argument('E') != 0 ? static_cast<int>(argument('n')) : 1); ++k)
      before.push_back(handleAt(handles + k * library().handleBytes));

  std::optional<census::ServiceStart> start;
  if (rule.parameters.empty())
    start.emplace();
  isInMpi = true;
  const int status = std::apply(real, arguments);
  isInMpi = false;

  for (std::size_t k = 0; k < before.size(); ++k)
    if (handleAt(handles + k * library().handleBytes) != before[k])
      end({before[k], argument('x') != 0});
  const Word made = argument('q') | argument('v');
  const Word mask = library().handleBytes == sizeof(int) ? UINT32_MAX : ~Word{0};
  if (status == 0 && !loans.empty() && (made != 0 || argument('V') != 0))
    keep({made != 0 ? handleAt(made) : argument('V') & mask, argument('q') == 0}, std::move(loans));
  else
    giveBack(loans);
  return status;
}

template <std::size_t Index, class... Parameter> int hook(Parameter... arguments) {
  return intercept(rules[Index / 2], originals[Index], {arguments...});
}

} // namespace

void addMpiHooks(std::vector<Redirection> &all) {
  static const auto &names = *[] {
    auto *made = new std::vector<std::string>;
    for (const Rule &rule : rules)
      made->insert(made->end(),
                   {std::string("MPI_") + rule.name, std::string("PMPI_") + rule.name});
    return made;
  }();
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    const std::array<Function *, sizeof...(Index)> hooks{hook<Index>...};
    for (std::size_t k = 0; k < hooks.size(); ++k)
      all.push_back(originals[k].to(names[k].c_str(), hooks[k]));
  }(std::make_index_sequence<originals.size()>());
}

} // namespace gpuc::runtime::host
