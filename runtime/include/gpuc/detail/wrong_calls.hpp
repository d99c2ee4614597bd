// How a wrong call gets one error that names the fix, in place of "no matching function".
//
// 1. If the arguments fit no signature, overload resolution falls back on an overload that takes
//    `...`, and that one carries the message. An ellipsis loses to every other conversion, so a
//    call that has any other candidate, in whatever namespace, never reaches it.
// 2. If they fit but have the wrong types, a `check_` function fails one `static_assert` and
//    returns false, and its caller compiles nothing more. Its conditions form a chain, since a
//    later one means nothing once an earlier one has failed.
// 3. If the caller would stumble over the result of such a call, the declaration refuses the call,
//    which then has no type.
//
// Steps 1 and 3 take Clang's extensions, and other compilers reject those calls in their own words.
// Both count as a substitution failure, so a trait still sees that the call is invalid.
#pragma once

namespace gpuc::detail {

/// What a class template gets in place of an argument that could not be deduced.
struct undeduced;

} // namespace gpuc::detail

#if defined(__clang__) && __clang_major__ >= 19

#define GPUC_DETAIL_EXTENSION(...)                                                                 \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wgcc-compat\"")            \
      _Pragma("clang diagnostic ignored \"-Wc++26-extensions\"")                                   \
          __VA_ARGS__ _Pragma("clang diagnostic pop")

/// It stands for `= delete`, and gives the reason.
#define GPUC_DETAIL_DELETED(message) GPUC_DETAIL_EXTENSION(= delete (message))

/// It precedes a function, whose calls are then an error if `condition` holds.
#define GPUC_DETAIL_REFUSED_IF(condition, message)                                                 \
  GPUC_DETAIL_EXTENSION(__attribute__((diagnose_if(condition, message, "error"))))

/// It declares an overload that exists only for its message.
#define GPUC_DETAIL_REFUSE(signature, message) GPUC_DETAIL_REFUSED_IF(true, message) void signature

/// The same for a member function. After the error, Clang goes on with that one's return type,
/// unless it is yet to be deduced. A deleted `operator()` would give two errors, so that one takes
/// the macro above.
#define GPUC_DETAIL_REFUSE_MEMBER(signature, message) auto signature GPUC_DETAIL_DELETED(message)

/// It refuses a text in place of an integer. A function that is no template may have its address
/// taken, which a plain overload would make ambiguous; the attribute leaves this one no address.
#define GPUC_DETAIL_REFUSE_TEXT(name, message)                                                     \
  GPUC_DETAIL_REFUSE(                                                                              \
      name(detail::any_text, const void *const __attribute__((pass_object_size(0))) = nullptr),    \
      message)

/// It is explicit so that it adds no conversion, and a template so that it loses to the default
/// constructor.
#define GPUC_DETAIL_REFUSE_CONSTRUCTION(name, message)                                             \
  template <int = 0> explicit name(...) GPUC_DETAIL_DELETED(message)

/// A deduction guide cannot carry a message, so this one leads to a specialisation that does.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define GPUC_DETAIL_REFUSE_DEDUCTION(key, name, argument, message)                                 \
  template <> key name<argument> {                                                                 \
  public:                                                                                          \
    name(...) GPUC_DETAIL_DELETED(message);                                                        \
                                                                                                   \
  private:                                                                                         \
    [[maybe_unused]] bool is_no_aggregate_;                                                        \
  };                                                                                               \
  name(...)->name<argument>
// NOLINTEND(bugprone-macro-parentheses)

#else

// A macro that stands for a declaration must leave one for its semicolon to end.
#define GPUC_DETAIL_DELETED(message) = delete
#define GPUC_DETAIL_REFUSED_IF(condition, message)
#define GPUC_DETAIL_REFUSE(signature, message) static_assert(true)
#define GPUC_DETAIL_REFUSE_MEMBER(signature, message) static_assert(true)
#define GPUC_DETAIL_REFUSE_TEXT(name, message) static_assert(true)
#define GPUC_DETAIL_REFUSE_CONSTRUCTION(name, message) static_assert(true)
#define GPUC_DETAIL_REFUSE_DEDUCTION(key, name, argument, message) static_assert(true)

#endif
