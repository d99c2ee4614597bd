#include "codegen/host/deferral/library_calls.h"

#include "abi/print_format.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

enum Trait : std::uint8_t {
  Throws = 1,
  PrintsToStandardOutput = 2,
  ReadsClock = 4,
};

/// `parameters` has a letter for each of them:
///
///     -  no memory of the program's   r  read, `n` times `c` bytes   s  a string that is read
///     n  a number of bytes            w  written, likewise           %  a format, and its values
///     c  a factor on that number      d  freed, likewise             F  a `FILE`;  O  an ostream
///     i  a small input, read          o  a small output, written
struct Rule {
  StringLiteral names;
  StringLiteral parameters;
  unsigned traits = 0;
};

/// No small input or output is larger. To announce more than is used does no harm.
constexpr std::uint64_t smallBytes = 16;

constexpr Rule rules[] = {
    // Another file's replacement of these is trusted to be an allocator, and no more. Without a
    // size, nothing says which copies end with the memory, so `free` and such a `delete` are
    // absent.
    {"malloc", "-"},
    {"calloc aligned_alloc", "--"},
    {"_Znwm _Znam", "-", Throws},
    {"_ZnwmSt11align_val_t _ZnamSt11align_val_t", "--", Throws},
    {"_ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t", "--"},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t", "---"},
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
    {"fwrite", "rncF"},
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
     "Orn", Throws},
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

    {"__gpuc_synchronize __gpuc_device_name __gpuc_device_count __gpuc_current_device", "", Throws},
    {"__gpuc_keep __gpuc_open", "---", Throws},
    {"__gpuc_claim", "----", Throws},
    {"__gpuc_open_native", "---o", Throws},
    {"__gpuc_release __gpuc_close __gpuc_close_native __gpuc_discard __gpuc_set_device", "-",
     Throws},
    {"__gpuc_check_host", "----"},
    {"__gpuc_call_site", ""},
};

const Rule *ruleFor(StringRef name) {
  static const StringMap<const Rule *> byName = [] {
    StringMap<const Rule *> map;
    for (const Rule &rule : rules)
      for (const StringRef each : split(rule.names, ' '))
        map[each] = &rule;
    return map;
  }();
  return byName.lookup(name);
}

/// Under `-fno-builtin`, and for the rarer ones, no attribute says that these use only `errno`.
bool isMath(const Function &callee) {
  const ArrayRef<Type *> parameters = callee.getFunctionType()->params();
  if (none_of(parameters, std::mem_fn(&Type::isFloatingPointTy)) ||
      any_of(parameters, std::mem_fn(&Type::isPointerTy)))
    return false;
  const TargetLibraryInfoImpl library(callee.getParent()->getTargetTriple());
  LibFunc function = NotLibFunc;
  return library.getLibFunc(callee, function);
}

/// A C program may have a function of its own under one of the names.
bool fits(const Rule &rule, const CallBase &call) {
  if (call.getFunctionType()->getNumParams() != rule.parameters.size())
    return false;
  return all_of(enumerate(rule.parameters), [&](const auto &each) {
    const Type *type = call.getArgOperand(each.index())->getType();
    return each.value() == '-' ||
           (StringRef("nc").contains(each.value()) ? type->isIntegerTy() : type->isPointerTy());
  });
}

/// Fails for a format that is not constant, or has `%n` or another conversion that is not plain.
bool addFormat(Effect &effect, CallBase &call, unsigned position) {
  StringRef format;
  if (!getConstantStringInfo(call.getArgOperand(position), format))
    return false;
  const std::optional<std::vector<abi::FormatPart>> parts = abi::parseFormat(format);
  if (!parts)
    return false;
  for (const abi::FormatPart &part : *parts) {
    if (part.argument == abi::FormatPart::Argument::None)
      continue;
    position += 1 + part.stars;
    if (position >= call.arg_size())
      return false;
    if (part.argument != abi::FormatPart::Argument::String)
      continue;
    // With a precision, the string need not have an end.
    Value *string = call.getArgOperand(position);
    if (part.starPrecision || !string->getType()->isPointerTy())
      return false;
    if (part.precision)
      effect.accesses.push_back(
          {Access::Kind::Read, string,
           ConstantInt::get(Type::getInt64Ty(call.getContext()), *part.precision)});
    else
      effect.accesses.push_back({Access::Kind::ReadString, string});
  }
  return true;
}

} // namespace

Effect effectOfLibraryCall(CallBase &call) {
  Effect effect;
  const Function &callee = *call.getCalledFunction();
  const Rule *rule = ruleFor(callee.getName());
  if (!rule || !fits(*rule, call)) {
    effect.kind = isMath(callee) ? Effect::Kind::Known : Effect::Kind::Barrier;
    return effect;
  }

  effect.mayThrow = (rule->traits & Throws) != 0;
  if ((rule->traits & PrintsToStandardOutput) != 0)
    effect.precaution = Precaution::StandardOutput;
  if ((rule->traits & ReadsClock) != 0)
    effect.precaution = Precaution::Clock;
  const auto argumentFor = [&](char letter) {
    const std::size_t position = rule->parameters.find(letter);
    return position == StringRef::npos ? nullptr : call.getArgOperand(position);
  };
  for (const auto &[position, letter] : enumerate(rule->parameters)) {
    Value *argument = call.getArgOperand(position);
    if (letter == 'r' || letter == 'w' || letter == 'd') {
      const Access::Kind kind = letter == 'r'   ? Access::Kind::Read
                                : letter == 'w' ? Access::Kind::Write
                                                : Access::Kind::Free;
      effect.accesses.push_back({kind, argument, argumentFor('n'), argumentFor('c')});
    } else if (letter == 'i' || letter == 'o') {
      effect.accesses.push_back(
          {letter == 'i' ? Access::Kind::Read : Access::Kind::Write, argument,
           ConstantInt::get(Type::getInt64Ty(call.getContext()), smallBytes)});
    } else if (letter == 's') {
      effect.accesses.push_back({Access::Kind::ReadString, argument});
    } else if (letter == 'F' || letter == 'O') {
      effect.precaution = letter == 'F' ? Precaution::File : Precaution::Stream;
      effect.stream = argument;
    } else if (letter == '%' && !addFormat(effect, call, position)) {
      effect.kind = Effect::Kind::Barrier;
      effect.reason = "a format that is not constant, or has a conversion such as %n";
    }
  }
  return effect;
}

} // namespace gpuc::codegen::deferral
