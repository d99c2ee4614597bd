// What a kernel tells the runtime, on every target.
#include <block.h>

namespace gpuc::codegen {
namespace {

GPUC_RECORDS_FAILURE void record(abi::Control &control, U64 site, I64 first, I64 second) {
  if (__atomic_fetch_or(&control.failed, 1, __ATOMIC_RELAXED) == 0)
    *control.failure = {site + 1, {first, second}};
}

const char *stringAt(U64 word) {
  return word != 0 ? reinterpret_cast<const char *>(word) : "(null)";
}

/// codegen/analysis/local_bounds.cpp makes the list. Its objects may overlap, as those do that
/// share a place on the stack.
struct ListedObject {
  U64 start;
  U64 bytes;
  const ListedObject *next;
};

U64 farthestEnd(const ListedObject *list, U64 address, bool looksBack) {
  U64 most = 0;
  for (; list; list = list->next)
    if (const U64 before = address - list->start; before <= list->bytes)
      most = __builtin_elementwise_max(most, looksBack ? before : list->bytes - before);
  return most;
}

} // namespace

/// These two return 0 for an address in none of the objects.
extern "C" U64 __gpuc_bytes_before(const ListedObject *list, U64 address) {
  return farthestEnd(list, address, true);
}

extern "C" U64 __gpuc_bytes_from(const ListedObject *list, U64 address) {
  return farthestEnd(list, address, false);
}

/// A trap would poison the whole process's context, so a failure only ends its thread.
extern "C" [[noreturn]] void __gpuc_fail(abi::Control &control, U64 site, I64 first, I64 second) {
  record(control, site, first, second);
  endThread(control);
}

extern "C" int __gpuc_launch_has_failed(U64 mayFail, const volatile abi::Control *control) {
  return mayFail != 0 && control->failed != 0 ? 1 : 0;
}

extern "C" void __gpuc_watch(abi::Control &control, U64 site, U64 how, U64 address, U64 bytes,
                             I64 index) {
  control.watch(site, how, address, bytes, index);
}

/// `words` are the site and the arguments. For each bit that is set in `strings`, that word is a
/// string, and the next is the most characters to take from it.
extern "C" void __gpuc_print(abi::Control &control, U64 *words, U32 count, U64 strings) {
  U64 size = count;
  for (U32 k = 0; k < count; ++k) {
    if (strings >> k & 1) {
      U64 length = 0;
      while (length < words[k + 1] && stringAt(words[k])[length] != '\0')
        ++length;
      words[k + 1] = length;
      size += length / 8;
    }
  }

  const U64 start = __atomic_fetch_add(&control.logUsed, size, __ATOMIC_RELAXED);
  if (start + size > control.logWords) {
    if (start < control.logWords)
      control.log[start] = abi::endOfLog;
    return;
  }
  U64 *next = control.log + start;
  for (U32 k = 0; k < count; ++k) {
    if (strings >> k & 1) {
      const char *string = stringAt(words[k]);
      const U64 length = *next++ = words[++k];
      next[length / 8] = 0;
      for (U64 c = 0; c < length; ++c)
        reinterpret_cast<char *>(next)[c] = string[c];
      next += length / 8 + 1;
    } else {
      *next++ = words[k];
    }
  }
}

} // namespace gpuc::codegen
