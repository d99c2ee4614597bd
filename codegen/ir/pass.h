// The pass manager.
//
// A pass is a plain function, and its signature says what it needs and what it gives. Each argument
// is found by its type, among the pipeline's inputs and the results of earlier passes:
//
//     Runs findRuns(const KernelIr &, const PointsTo &, const Slots &, Footprint &);
//
// A pass refuses a kernel by adding to `KernelIr::errors`, and reports any other failure by
// returning an `llvm::Error`. No further pass runs after either.
#pragma once

#include "abi/assertion.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

/// Holds at most one value of each type. A copy shares the values that it starts with.
class Values {
public:
  using Key = const void *;
  template <class T> static Key keyOf() { return &key<std::remove_cvref_t<T>>; }

  /// The caller keeps these alive.
  template <class... T> Values &lend(T &...inputs) {
    (own(std::shared_ptr<T>(std::shared_ptr<T>(), &inputs)), ...);
    return *this;
  }
  template <class T> void own(const std::shared_ptr<T> &value) {
    values[keyOf<T>()] = std::const_pointer_cast<std::remove_const_t<T>>(value);
  }
  template <class T> [[nodiscard]] T *find() const {
    const auto found = values.find(keyOf<T>());
    return found == values.end() ? nullptr : static_cast<T *>(found->second.get());
  }
  template <class T> [[nodiscard]] T &get() const {
    GPUC_ASSERT(find<T>(), "a pass comes after those that give its arguments");
    return *find<T>();
  }

private:
  template <class T> static inline char key;
  llvm::DenseMap<Key, std::shared_ptr<void>> values;
};

struct Pass {
  struct Rules {
    /// This pass must have changed the IR first, although it gives none of the arguments.
    llvm::StringRef after = {};
    /// Where this returns false, the pass does not run, and gives an empty result.
    bool (*onlyIf)(const Values &) = nullptr;
  };

  template <class Result, class... Arguments>
  Pass(llvm::StringRef title, Result (*function)(Arguments...), Rules given = {{}, nullptr})
      : name(title), rules(given), needs{Values::keyOf<Arguments>()...},
        gives(Values::keyOf<Result>()) {
    run = [function](Values &values, bool applies) -> llvm::Error {
      const auto call = [&] { return function(values.get<std::remove_cvref_t<Arguments>>()...); };
      if constexpr (std::is_same_v<Result, llvm::Error>) {
        if (applies)
          return call();
      } else if constexpr (std::is_void_v<Result>) {
        if (applies)
          call();
      } else if (applies) {
        // This form constructs the result in its place, since others may point into it.
        values.own(std::shared_ptr<Result>(new Result(call())));
      } else if constexpr (std::is_default_constructible_v<Result>) {
        values.own(std::make_shared<Result>());
      }
      return llvm::Error::success();
    };
  }

  llvm::StringRef name;
  Rules rules;
  std::vector<Values::Key> needs;
  Values::Key gives;
  std::function<llvm::Error(Values &, bool applies)> run;
};

/// Makes a pass of a constructor.
template <class T, class... Arguments> T construct(Arguments &...arguments) {
  return T(arguments...);
}

struct Stage {
  llvm::StringRef name;
  std::vector<Pass> passes;
};

/// Every pass runs through this hook, which also times it for `-ftime-trace`.
struct PassHook {
  /// If this is set, only the passes that it accepts run.
  std::function<bool(const Pass &)> selects = {};
  /// If this is set, it is called after each pass.
  std::function<void(const Pass &, const Values &)> dump = {};
  /// Whether LLVM's verifier checks the IR after each pass.
  bool verifies = abi::assertionsAreOn;

  llvm::Error run(const Stage &stage, Values &values) const;
};

} // namespace gpuc::codegen
