#include "solver/finding.h"

#include "abi/print_format.h"

namespace gpuc::solver {

using namespace abi;

namespace {

using Kind = Finding::Kind;
using Role = Access::Role;

std::string outOfBounds(const std::string &index, const std::string &name,
                        const std::string &size) {
  return "index " + index + " is out of bounds of " + name + ", whose size is " + size;
}

/// The library's own write to an output or to keys.
bool isAlgorithms(const Access &access) {
  return access.isShared && access.writes && access.role == Role::Vouched;
}

class Explainer {
public:
  Explainer(const Finding &found, const Footprint &solved, const Facts &given)
      : finding(found), footprint(solved), facts(given), first(solved.accesses[found.accesses[0]]),
        second(solved.accesses[found.accesses[1]]) {}

  [[nodiscard]] Explanation run() const {
    const std::string name = nameOf(first);
    const std::string unproved = "cannot prove that " + actor() + "s do not race on " + name;
    switch (finding.kind) {
    case Kind::OutOfBounds:
      return {outOfBounds(std::to_string(indexIn(first)), name, std::to_string(size())),
              {actorOf(0) + " " + verbOf(first) + " it"},
              "check the space, the index and the size"};
    case Kind::MayBeOutOfBounds:
      return {"cannot prove that no index is out of bounds of " + name,
              {"the access is"},
              "check that the loops around it end before their counters wrap, or guard it with a "
              "test of the index"};
    case Kind::Overflow:
      return {"an index of " + name + " overflows a signed " + std::to_string(finding.bits) +
                  "-bit integer",
              {actorOf(0) + " computes it"},
              finding.bits < 64 ? "compute it in std::int64_t" : "check its factors"};
    case Kind::Race:
      return {"data race on " + name + overlap(), example(), fixForRace()};
    case Kind::Unproved:
      if (isAlgorithms(first))
        return {"data race on " + nameOf(second), example(),
                "an operator, a predicate or a comparison must not use what its algorithm writes; "
                "give it a copy"};
      if (finding.isInPhase)
        return {unproved + overlap(), example(),
                "read what all items of the team have in common before the phase, and give a loop "
                "whose step doubles a constant end; for shared "
                "updates, use gpuc::atomic_add and its kin; or vouch for the phase with "
                "gpuc::assume_disjoint"};
      return {
          unproved + overlap(), example(),
          hintOnUniforms() +
              "for distinct indices, launch over gpuc::indices; for a part of each item's own, use "
              "gpuc::region; for shared updates, use gpuc::atomic_add and its kin; or vouch for "
              "the kernel with gpuc::assume_disjoint"};
    case Kind::TooManyForms:
      return {unproved + ": it has more than " + std::to_string(mostIndexForms) +
                  " indices that differ by more than a fixed amount",
              {"the first beyond that limit is"},
              "split the kernel, or use gpuc::region or gpuc::assume_disjoint"};
    case Kind::WritesValue:
    case Kind::Broken:
    case Kind::MayBeBroken:
    case Kind::TooHard:
      break;
    }
    return {unproved + " within the solver's limit",
            {"one access is", "the other is"},
            "simplify the indices and conditions, or use gpuc::region or gpuc::assume_disjoint"};
  }

private:
  [[nodiscard]] std::string nameOf(const Access &access) const {
    return "'" + footprint.texts[access.name] + "'";
  }

  [[nodiscard]] std::string overlap() const {
    return first.object == second.object ? "" : ", which overlaps " + nameOf(second);
  }

  [[nodiscard]] std::int64_t size() const { return (finding.end - first.begin) / first.unit; }

  [[nodiscard]] std::int64_t indexIn(const Access &access) const {
    Wide offset = Wide{finding.offset} - access.begin;
    if (access.object != first.object)
      offset += facts.objects[first.object].position - facts.objects[access.object].position;
    return static_cast<std::int64_t>(divideDown(offset, access.unit));
  }

  [[nodiscard]] std::string actorOf(std::size_t k) const {
    const Access &access = k == 0 ? first : second;
    if (!access.isShared)
      return actor() + " " + describeItem(finding.items[k]);
    return isAlgorithms(access) ? "the algorithm" : "the reduction's operator";
  }

  [[nodiscard]] std::string actor() const {
    return footprint.teamItems != 0 && !finding.isInPhase ? "team" : "item";
  }

  static std::string verbOf(const Access &access, const std::string &mood = "") {
    const std::string verb = access.role == Role::Subscript ? "take"
                             : access.writes                ? "write"
                                                            : "read";
    return mood + (access.isAtomic ? "atomically " : "") + verb + (mood.empty() ? "s" : "");
  }

  [[nodiscard]] bool isOneValue(const Access &access) const {
    return access.end - access.begin == access.unit;
  }

  [[nodiscard]] std::string elementOf(const Access &access) const {
    if (isOneValue(access))
      return nameOf(access);
    return (access.role == Role::Subscript ? "part " : "element ") +
           std::to_string(indexIn(access)) + " of " + nameOf(access);
  }

  /// Values that the solver has only guessed would mislead, so there the example has no element.
  [[nodiscard]] std::array<std::string, 2> example() const {
    const auto deedOf = [&](std::size_t k, const Access &access) {
      return actorOf(k) + " " + verbOf(access, finding.isGuess || !access.isCertain ? "may " : "") +
             " ";
    };
    if (finding.kind == Kind::Unproved || !finding.knowsElement)
      return {deedOf(0, first) + "an element", deedOf(1, second) + "the same one"};
    return {deedOf(0, first) + elementOf(first),
            deedOf(1, second) +
                (first.object == second.object ? "it" : "it as " + elementOf(second))};
  }

  [[nodiscard]] std::string hintOnUniforms() const {
    std::vector<bool> hasUniform;
    for (const Term &term : footprint.terms) {
      bool own = term.kind == Term::Kind::Uniform;
      for (unsigned k = 0; k < term.operandCount(); ++k)
        own = own || hasUniform[term.operand(k)];
      hasUniform.push_back(own);
    }
    return hasUniform[first.offset] || hasUniform[second.offset]
               ? "the index uses a value that is read from a buffer or computed in floating point, "
                 "so first try to capture that as an integer; otherwise, "
               : "";
  }

  [[nodiscard]] std::string fixForRace() const {
    if (first.role == Role::Subscript)
      return "subscript a region with all of the item's own indices";
    if (first.isAtomic != second.isAtomic)
      return "make both accesses atomic, as with gpuc::atomic_load, or move one to another launch";
    if (first.role != second.role)
      return "use the region, or the view from gpuc::assume_disjoint, for all accesses to the data";
    if (finding.isInPhase)
      return second.writes ? "give each item of the team elements of its own; to share elements, "
                             "use gpuc::atomic_add and its kin"
                           : "read in one phase, keep the value in a gpuc::per_item, and write in "
                             "the next";
    if (isOneValue(first))
      return "to combine the items' values, use gpuc::reduce; to share the variable, use "
             "gpuc::atomic_add, gpuc::atomic_store or their kin";
    if (!second.writes || first.object != second.object)
      return "write the results to a second buffer, and swap the two after the launch";
    return "give each " + actor() +
           " elements of its own, and check the pitch and the type of the index; to "
           "share elements, use gpuc::atomic_add and its kin";
  }

  const Finding &finding;
  const Footprint &footprint;
  const Facts &facts;
  const Access &first;
  const Access &second;
};

} // namespace

std::string describeItem(std::span<const std::int64_t> indices) {
  std::string text;
  for (const std::int64_t index : indices)
    text += (text.empty() ? "" : ", ") + std::to_string(index);
  return indices.size() == 1 ? text : "(" + text + ")";
}

std::string outOfBoundsFormat(const std::string &name) { return outOfBounds("%lld", name, "%lld"); }

std::string explainRequirement(const Finding &finding, const Footprint &footprint) {
  const Requirement &requirement = footprint.requirements[finding.accesses[0]];
  const std::string &location = footprint.texts[requirement.location];
  if (finding.kind == Kind::MayBeBroken)
    return "cannot prove that no index is out of bounds, and no divisor 0, at " + location +
           "; check that the loops around it end before their counters wrap, or guard it with a "
           "test";
  return formatFailure(footprint.texts[requirement.format], finding.offset, finding.end) + ": " +
         (footprint.teamItems != 0 ? "team " : "item ") + describeItem(finding.items[0]) +
         " meets that at " + location +
         "; check the space, and the values that the kernel captures";
}

Explanation explain(const Finding &finding, const Footprint &footprint, const Facts &facts) {
  return Explainer(finding, footprint, facts).run();
}

} // namespace gpuc::solver
