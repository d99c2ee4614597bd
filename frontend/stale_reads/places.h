// Names for the memory that a function reaches, and what its pointers and views refer to.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace clang {
class Expr;
class ValueDecl;
} // namespace clang

namespace gpuc::frontend {

struct Step {
  enum class Kind : std::uint8_t {
    Member,
    /// From a handle to what it holds: a vector's elements, a pointer's or a view's, and a
    /// reference's object.
    Owned,
    Pointee,
    Referent,
    Element,
    /// Only in a claim: each container of an array.
    EveryElement,
    /// Some of the elements, as in a subview.
    Part,
    /// Where an iterator points after it has moved, and where `end()` does.
    Shifted,
    End,
  };

  Kind kind;
  /// Tells members, parts, shifts and unknown indices apart.
  std::uint64_t id = 0;
  /// An element's index or a part's first, and a part's length, where they are constants.
  std::optional<std::int64_t> first = std::nullopt;
  std::optional<std::int64_t> count = std::nullopt;
  /// Otherwise, a hash of the length of a part that starts at 0, or of a number above the index.
  std::uint64_t limit = 0;

  static Step member(const void *declaration);
  auto operator<=>(const Step &) const = default;
};

/// Two places with different roots are taken to be apart, so the unknown is never refused.
struct Place {
  /// A variable; null for `*this`; or the expression that has made a temporary or an unknown value.
  const void *root = nullptr;
  std::vector<Step> steps = {};

  auto operator<=>(const Place &) const = default;
  [[nodiscard]] Place operator/(const Step &step) const;
  [[nodiscard]] bool endsWith(Step::Kind kind) const;

  [[nodiscard]] bool contains(const Place &inner) const;
  /// Whether `inner` is copied and destroyed with this place, and not merely pointed to.
  [[nodiscard]] bool owns(const Place &inner) const;

  /// These take the place as that which a pointer points to.
  [[nodiscard]] Place element(const Step &index) const;
  [[nodiscard]] Place shifted(std::uint64_t id) const;
};

/// The places of which an lvalue is one, or to one of which a handle refers. A null pointer has
/// none.
struct Value {
  std::set<Place> places;
  /// For messages: the last variable that has led here, and the expression that has set it.
  const clang::ValueDecl *alias = nullptr;
  const clang::Expr *aliasMade = nullptr;
  /// For messages: the container that the code names.
  const clang::Expr *named = nullptr;

  Value() = default;
  explicit Value(Place place) : places{std::move(place)} {}

  bool operator==(const Value &other) const { return places == other.places; }
  [[nodiscard]] const Place *only() const;
  [[nodiscard]] Value map(llvm::function_ref<Place(const Place &)> change) const;
  [[nodiscard]] Value operator/(const Step &step) const;
  [[nodiscard]] Value shifted(std::uint64_t id) const;
  void add(const Value &other);
};

/// What the handles refer to at one point of a function. One that was never set refers to a place
/// of its own.
class Aliases {
public:
  bool isReachable = true;

  static Aliases unreachable();
  bool operator==(const Aliases &) const = default;
  [[nodiscard]] std::size_t size() const { return targets.size() + forgotten.size(); }

  /// `link` is `Owned`, `Pointee` or `Referent`.
  [[nodiscard]] Value load(const Value &handles, Step::Kind link) const;
  void store(const Value &handles, Step::Kind link, const Value &target);
  /// Gives the pointers and views in `to` the targets of those in `from`.
  void copy(const Place &from, const Place &to);
  /// The pointers and views within `objects` may now refer to anything.
  void forget(const Value &objects, const void *cause);
  void forgetAll(const void *cause);
  void endLifetime(const void *root);
  /// The targets that were set for the pointers and views within `object`.
  [[nodiscard]] std::vector<Value> targetsWithin(const Place &object) const;

  /// Adds what holds on another path to the same point.
  void join(const Aliases &other);

private:
  /// The handle's place, followed by its link.
  [[nodiscard]] Value find(const Place &key) const;

  std::map<Place, Value> targets;
  /// Objects whose pointers and views have new targets, with the root that names those.
  std::map<Place, const void *> forgotten;
};

} // namespace gpuc::frontend
