#include "codegen/host/library_effects.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using enum LibraryRule::Trait;

constexpr LibraryRule rules[] = {
    // Another file's replacement of these is trusted to be an allocator, and no more.
    {"malloc", "-"},
    {"calloc aligned_alloc memalign", "--"},
    {"posix_memalign", "o--"},
    {"free", "D"},
    {"_Znwm _Znam", "-", Throws},
    {"_ZnwmSt11align_val_t _ZnamSt11align_val_t", "--", Throws},
    {"_ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t", "--"},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t", "---"},
    {"_ZdlPv _ZdaPv", "d"},
    {"_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t", "d-"},
    {"_ZdlPvm _ZdaPvm", "dn"},
    {"_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t", "dn-"},
    // It only notes the destructor of a `thread_local`.
    {"__cxa_thread_atexit", "---"},

    {"memcpy memmove", "wrn"},
    {"__memcpy_chk __memmove_chk", "wrn-"},
    {"memset", "w-n"},
    {"__memset_chk", "w-n-"},
    {"memcmp bcmp", "rrn"},
    {"memchr", "r-n"},
    {"strlen", "s"},
    {"strcmp", "ss"},
    {"snprintf", "wn%"},
    {"__snprintf_chk", "wn--%"},

    {"printf", "%", PrintsToStandardOutput},
    {"__printf_chk", "-%", PrintsToStandardOutput},
    {"puts", "s", PrintsToStandardOutput},
    {"putchar", "-", PrintsToStandardOutput},
    {"fprintf", "F%"},
    {"__fprintf_chk", "F-%"},
    {"fputs", "sF"},
    {"fputc putc", "-F"},
    {"fwrite fwrite_unlocked", "RncF"},
    {"fflush", "F"},

    // The members of std::ostream that take numbers, then put, flush and write.
    {"_ZNSolsEb _ZNSolsEs _ZNSolsEt _ZNSolsEi _ZNSolsEj _ZNSolsEl _ZNSolsEm _ZNSolsEx _ZNSolsEy "
     "_ZNSolsEf _ZNSolsEd _ZNSolsEe _ZNSolsEPKv _ZNSo9_M_insertIbEERSoT_ _ZNSo9_M_insertIlEERSoT_ "
     "_ZNSo9_M_insertImEERSoT_ _ZNSo9_M_insertIxEERSoT_ _ZNSo9_M_insertIyEERSoT_ "
     "_ZNSo9_M_insertIdEERSoT_ _ZNSo9_M_insertIeEERSoT_ _ZNSo9_M_insertIPKvEERSoT_ _ZNSo3putEc",
     "O-", Throws},
    {"_ZNSo5flushEv _ZSt4endlIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_", "O", Throws},
    {"_ZNSo5writeEPKcl "
     "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l",
     "ORn", Throws},
    // At -O1 and -Os, the operators for a character and a string stay calls.
    {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c", "O-", Throws},
    {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "Os", Throws},
    {"_ZStlsIfcSt11char_traitsIcEERSt13basic_ostreamIT0_T1_ES6_RKSt7complexIT_E "
     "_ZStlsIdcSt11char_traitsIcEERSt13basic_ostreamIT0_T1_ES6_RKSt7complexIT_E",
     "Oi", Throws},
    {"_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate", "--", Throws},

    {"_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv clock "
     "omp_get_wtime MPI_Wtime",
     "", ReadsClock},
    {"time", "o", ReadsClock},
    {"clock_gettime", "-o", ReadsClock},
    {"gettimeofday", "oo", ReadsClock},
    {"difftime", "--"},
    {"rand drand48 lrand48 _ZSt19uncaught_exceptionsv", ""},
    {"omp_get_max_threads omp_get_thread_limit omp_get_max_active_levels omp_in_parallel", ""},
    {"__kmpc_global_thread_num", "-"},
    {"__muldc3 __divdc3 __mulsc3 __divsc3", "----"},
    {"lround lroundf lroundl llround llroundf llroundl lrint lrintf lrintl llrint llrintf llrintl",
     "-"},
    // `lgamma` writes `signgam`, which is the library's own.
    {"lgamma lgammaf lgammal tgamma tgammaf tgammal erfc erfcf erfcl j0 j0f j0l j1 j1f j1l y0 y0f "
     "y0l y1 y1f y1l",
     "-"},
    {"jn jnf jnl yn ynf ynl nextafter nextafterf nextafterl nexttoward nexttowardf nexttowardl "
     "scalbln scalblnf scalblnl",
     "--"},
    {"fma fmaf fmal", "---"},
    {"frexp frexpf frexpl modf modff modfl lgamma_r lgammaf_r lgammal_r", "-o"},
    {"remquo remquof remquol", "--o"},
    {"sincos sincosf sincosl", "-oo"},
    {"nan nanf nanl", "s"},
    {"cexp clog csqrt carg cproj csin ccos ctan csinh ccosh ctanh casin cacos catan casinh cacosh "
     "catanh cpowf",
     "--"},
    {"cexpf clogf csqrtf cabsf cargf cprojf csinf ccosf ctanf csinhf ccoshf ctanhf casinf cacosf "
     "catanf casinhf cacoshf catanhf",
     "-"},
    {"cpow", "----"},

    {"__gpuc_synchronize __gpuc_submit __gpuc_device_name __gpuc_device_count "
     "__gpuc_current_device",
     "", Throws},
    {"__gpuc_enter_scope", "rn"},
    {"__gpuc_leave_scope __gpuc_end_algorithm __gpuc_replay", ""},
    {"__gpuc_begin_algorithm", "---"},
    {"__gpuc_replay_memory", "--"},
    {"__gpuc_wait_for_device", "", Throws},
    {"__gpuc_adopt", "--", Throws},
    {"__gpuc_keep __gpuc_open", "---", Throws},
    {"__gpuc_claim", "----", Throws},
    {"__gpuc_open_native", "---o", Throws},
    {"__gpuc_release __gpuc_close __gpuc_close_native __gpuc_discard __gpuc_set_device", "-",
     Throws},
    {"__gpuc_offer", "-"},
    {"__gpuc_begin_loop", "----"},
    {"__gpuc_end_loop", ""},
    {"__gpuc_share", "----f", Synchronises},
    {"__gpuc_*", "", UsesMore},

    // Input and output of blocks. A pipe or a socket may lead to another thread.
    {"write pwrite pwrite64 send", "-Rn", Synchronises},
    {"read pread pread64 recv __read_chk __pread_chk __pread64_chk", "-Wn", Synchronises},
    {"fread fread_unlocked", "Wnc", UsesMore},
    {"__fread_chk", "W-nc", UsesMore},
    {"_ZNSi4readEPcl _ZNSi8readsomeEPcl", "-Wn", UsesMore},

    // C's strings, conversions and formats. These read a string before they hand it to the system.
    {"strnlen strncmp strcasecmp strncasecmp strcoll strcpy stpcpy strncpy strcat strncat strchr "
     "strrchr strstr strspn strcspn strpbrk strtok strtok_r strdup strndup strerror memrchr "
     "mempcpy "
     "wcslen wmemchr wmemcmp wmemcpy wmemmove wmemset __strcpy_chk __strncpy_chk __strcat_chk atoi "
     "atol atoll atof strtol strtoll strtoul strtoull strtod strtof strtold __isoc23_* __isoc99_* "
     "sscanf fscanf scanf sprintf vprintf vfprintf vsprintf vsnprintf __sprintf_chk __vprintf_chk "
     "__vfprintf_chk __vsprintf_chk __vsnprintf_chk perror tolower toupper isalpha isalnum isdigit "
     "isxdigit isspace isupper islower ispunct isprint __ctype_* __errno_location abs labs llabs "
     "div ldiv lldiv srand random srandom srand48 rand_r erand48 getenv strftime localtime "
     "localtime_r gmtime gmtime_r mktime ctime asctime fegetround fesetround fetestexcept "
     "feclearexcept",
     "", UsesMore},
    {"fclose fseek fseeko fseeko64 ftell ftello ftello64 rewind feof ferror clearerr fileno fgets "
     "fgetc getc getchar ungetc close lseek lseek64 fsync fdatasync ftruncate ftruncate64 isatty "
     "getpid gettid sysconf sleep usleep sched_yield pthread_self pthread_getspecific "
     "pthread_setspecific atexit __cxa_atexit",
     "", UsesMore},
    {"fopen fopen64 open open64 creat stat stat64 fstat fstat64 access mkdir rename remove unlink "
     "nanosleep",
     "", NeedsHooks},
    {"getrusage times clock_getres", "", NeedsHooks | ReadsClock},
    {"timespec_get", "", UsesMore | ReadsClock},
    {"qsort", "---f", UsesMore},
    {"bsearch", "----f", UsesMore},
    {"exit", "", Exits},
    // Nothing runs after these but a signal's handler.
    {"_exit _Exit abort __assert_fail", "", UsesMore},

    // libstdc++'s strings, string streams, other streams, locales and conversions.
    {"_ZNSt7__cxx11* _ZNOSt7__cxx11* _ZNSs* _ZNSo* _ZNSi* _ZNSd* _ZStls* _ZStrs* _ZStpl* "
     "_ZSt7getline* _ZNSt13basic_filebuf* _ZNSt13basic_fstream* _ZNSt14basic_ofstream* "
     "_ZNSt14basic_ifstream* _ZNSt12__basic_file* _ZNSt10filesystem* _ZNKSt10filesystem*",
     "", NeedsHooks},
    {"_ZNKSt7__cxx11* _ZNKRSt7__cxx11* _ZNKSs* _ZNSaI* _ZSt5flush* _ZSt2ws* "
     "_ZSt17__istream_extract* _ZNSt8ios_base* _ZNSt9basic_ios* _ZNKSt9basic_ios* "
     "_ZNKSt13basic_filebuf* _ZNKSt12__basic_file* _ZNSt15basic_streambufIcSt11char_traitsIcEEC* "
     "_ZNSt15basic_streambufIcSt11char_traitsIcEED* _ZNSt6locale* _ZNKSt6locale* _ZNKSt5ctypeI* "
     "_ZSt9use_facet* _ZSt9has_facet* _ZSt8to_chars* _ZSt10from_chars* _ZNSt13random_device*",
     "", UsesMore},
    // These hand a stream buffer's memory to the system.
    {"_ZNSolsEPSt15basic_streambuf* _ZNSirsEPSt15basic_streambuf* _ZNSi3getERSt15basic_streambuf* "
     "_ZNSt13basic_filebufIcSt11char_traitsIcEE6xs* _ZNSt12__basic_fileIcE6xs* "
     "_ZNSt12__basic_fileIcE8xs*",
     "", IsUnknown},
    // Its maps, lists and hash tables, and what the language itself calls.
    {"_ZSt18_Rb_tree_* _ZSt28_Rb_tree_* _ZSt29_Rb_tree_* _ZNSt8__detail15_List_node_base* "
     "_ZNKSt8__detail20_Prime_rehash_policy* _ZSt11_Hash_bytesPKvmm __dynamic_cast __tls_get_addr "
     "__cxa_begin_catch __cxa_end_catch __cxa_allocate_exception __cxa_free_exception",
     "", UsesMore},

    {"__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort pthread_mutex_* pthread_cond_* "
     "pthread_rwlock_* pthread_spin_* pthread_barrier_* pthread_attr_* pthread_join pthread_detach "
     "sem_post sem_wait sem_trywait sem_timedwait __atomic_* _ZNSt18condition_variable* "
     "_ZNSt6thread4joinEv _ZNSt6thread6detachEv _ZNSt6thread20hardware_concurrencyEv "
     "_ZNSt6thread6_StateD* _ZNSt28__atomic_futex_unsigned_base* "
     "_ZNSt13__future_base12_Result_base* "
     "__kmpc_* omp_*",
     "", Synchronises},
    {"pthread_once", "-f", Synchronises},
    {"__kmpc_fork_call __kmpc_fork_call_if __kmpc_fork_teams", "--f", Synchronises},
    {"pthread_create", "--t", Synchronises},
    {"_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE", "-T",
     Synchronises},

    // These calls of MPI take no buffer. The runtime steps in for those that do (mpi_hooks.h).
    {"MPI_Barrier MPI_Probe MPI_Iprobe MPI_Mprobe MPI_Improbe MPI_Ibarrier MPI_Start MPI_Startall "
     "MPI_Cancel MPI_Finalize MPI_Win_fence MPI_Win_lock* MPI_Win_unlock* MPI_Win_flush* "
     "MPI_Win_sync MPI_Win_start MPI_Win_complete MPI_Win_post MPI_Win_wait",
     "", Synchronises},
    {"MPI_Comm_* MPI_Group_* MPI_Cart* MPI_Dims_create MPI_Type_* MPI_Op_* MPI_Info_* "
     "MPI_Intercomm_* MPI_Get_count MPI_Get_elements MPI_Get_address MPI_Get_processor_name "
     "MPI_Error_string MPI_Initialized MPI_Finalized MPI_Query_thread MPI_Is_thread_main MPI_Wtick "
     "MPI_Abort MPI_File_open MPI_File_close MPI_File_set_* MPI_File_get_* MPI_File_seek* "
     "MPI_File_sync MPI_File_delete",
     "", UsesMore},
    {"MPI_Ia* MPI_Ib* MPI_Ie* MPI_Ig* MPI_Imrecv* MPI_Ineighbor_* MPI_Ir* MPI_Is* MPI_Send_init* "
     "MPI_Ssend_init* MPI_Rsend_init* MPI_Bsend_init* MPI_Recv_init* MPI_Psend_init MPI_Precv_init "
     "MPI_Bcast_init* MPI_Reduce_init* MPI_Allreduce_init* MPI_Gather_init* MPI_Gatherv_init* "
     "MPI_Scatter_init* MPI_Scatterv_init* MPI_Allgather_init* MPI_Allgatherv_init* "
     "MPI_Alltoall_init* MPI_Alltoallv_init* MPI_Alltoallw_init* MPI_Neighbor_allgather_init* "
     "MPI_Neighbor_allgatherv_init* MPI_Neighbor_alltoall_init* MPI_Neighbor_alltoallv_init* "
     "MPI_Neighbor_alltoallw_init* MPI_Scan_init* MPI_Exscan_init* MPI_Reduce_scatter_init* "
     "MPI_Reduce_scatter_block_init* MPI_Win_create MPI_Win_create_c MPI_Win_attach MPI_Put* "
     "MPI_Get "
     "MPI_Get_c MPI_Get_accumulate* MPI_Accumulate* MPI_Rput* MPI_Rget* MPI_Raccumulate* "
     "MPI_File_i* MPI_File_read_all_begin MPI_File_read_at_all_begin MPI_File_read_ordered_begin "
     "MPI_File_write_all_begin MPI_File_write_at_all_begin MPI_File_write_ordered_begin aio_read* "
     "aio_write* lio_listio* ibv_reg_mr*",
     "", Retains},
};

/// This stands for any function that takes only numbers.
constexpr LibraryRule ofNumbers{"", ""};

const LibraryRule *ruleNamed(StringRef name) {
  struct Index {
    StringMap<const LibraryRule *> names;
    std::vector<std::pair<StringRef, const LibraryRule *>> prefixes;
  };
  static const Index index = [] {
    Index made;
    for (const LibraryRule &rule : rules) {
      for (StringRef each : split(rule.names, ' ')) {
        if (each.consume_back("*"))
          made.prefixes.emplace_back(each, &rule);
        else
          made.names[each] = &rule;
      }
    }
    sort(made.prefixes,
         [](const auto &a, const auto &b) { return a.first.size() > b.first.size(); });
    return made;
  }();
  if (const LibraryRule *rule = index.names.lookup(name))
    return rule;
  const auto found =
      find_if(index.prefixes, [&](const auto &each) { return name.starts_with(each.first); });
  return found == index.prefixes.end() ? nullptr : found->second;
}

/// Under `-fno-builtin`, and for the rarer ones, no attribute says that these use only `errno`.
bool isMath(const Function &callee) {
  const ArrayRef<Type *> parameters = callee.getFunctionType()->params();
  if (none_of(parameters, [](const Type *each) { return each->isFPOrFPVectorTy(); }) ||
      any_of(parameters, std::mem_fn(&Type::isPointerTy)))
    return false;
  const TargetLibraryInfoImpl library(callee.getParent()->getTargetTriple());
  LibFunc function = NotLibFunc;
  // The second are the vector forms.
  return library.getLibFunc(callee, function) || callee.getName().starts_with("_ZGV");
}

/// As the optimiser has it for `sqrt`, and as a user may promise with `[[gnu::const]]`.
bool usesNoMemory(const CallBase &call) {
  return call.getMemoryEffects().onlyAccessesErrnoMem() && call.doesNotThrow() &&
         !call.doesNotReturn();
}

/// A C program may have a function of its own under one of the names.
bool fits(const LibraryRule &rule, const CallBase &call) {
  const unsigned count = call.getFunctionType()->getNumParams();
  if (rule.has(UsesMore) ? count < rule.parameters.size() : count != rule.parameters.size())
    return false;
  return all_of(enumerate(rule.parameters), [&](const auto &each) {
    const Type *type = call.getArgOperand(each.index())->getType();
    return each.value() == '-' ||
           (StringRef("nc").contains(each.value()) ? type->isIntegerTy() : type->isPointerTy());
  });
}

} // namespace

Value *LibraryRule::argument(const CallBase &call, char letter) const {
  const std::size_t position = parameters.find(letter);
  return position == StringRef::npos ? nullptr : call.getArgOperand(position);
}

const LibraryRule *libraryRuleFor(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (!callee || callee->hasLocalLinkage())
    return nullptr;
  if (usesNoMemory(call))
    return &ofNumbers;
  const LibraryRule *rule = ruleNamed(callee->getName());
  if (rule && rule->has(IsUnknown))
    return nullptr;
  // A template that is instantiated here may call the program's own code. An allocator is trusted.
  if (!callee->isDeclarationForLinker() && !(rule && rule->parameters.find_first_of("dD") == 0))
    return nullptr;
  return rule && fits(*rule, call) ? rule : isMath(*callee) ? &ofNumbers : nullptr;
}

} // namespace gpuc::codegen
