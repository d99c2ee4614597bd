#include "frontend/stale_reads/places.h"

#include <algorithm>

namespace gpuc::frontend {
namespace {

using enum Step::Kind;

/// A value that may be too many places is this one alone. It is never resident, and absorbs all
/// that is joined with it or derived from it, so that loops settle.
constexpr char anywhere = 0;
constexpr std::size_t mostPlaces = 12;

bool covers(const Step &outer, const Step &inner) {
  if (outer.kind == EveryElement)
    return inner.kind == Element || inner.kind == Shifted || inner.kind == EveryElement;
  if (outer.kind == Part && inner.kind == Element && outer.limit != 0 && outer.limit == inner.limit)
    return true;
  if (outer.kind == Part && inner.kind == Element && outer.first && inner.first)
    return *outer.first <= *inner.first && *inner.first - *outer.first < outer.count.value_or(1);
  return outer == inner;
}

bool startsWith(const Place &place, const Place &start) {
  return place.root == start.root && place.steps.size() >= start.steps.size() &&
         std::equal(start.steps.begin(), start.steps.end(), place.steps.begin());
}

/// `place`, which starts with `from`, with `to` as its start.
Place moved(const Place &place, const Place &from, Place to) {
  to.steps.insert(to.steps.end(), place.steps.begin() + from.steps.size(), place.steps.end());
  return to;
}

} // namespace

Step Step::member(const void *declaration) {
  return {Member, reinterpret_cast<std::uintptr_t>(declaration)};
}

Place Place::operator/(const Step &step) const {
  Place longer = *this;
  if (root != &anywhere)
    longer.steps.push_back(step);
  return longer;
}

bool Place::endsWith(Step::Kind kind) const { return !steps.empty() && steps.back().kind == kind; }

bool Place::contains(const Place &inner) const {
  return root == inner.root && steps.size() <= inner.steps.size() &&
         std::equal(steps.begin(), steps.end(), inner.steps.begin(), covers);
}

bool Place::owns(const Place &inner) const {
  const auto meet = [](const Step &a, const Step &b) { return a == b || covers(b, a); };
  const auto borrows = [](const Step &step) {
    return step.kind == Pointee || step.kind == Referent;
  };
  return root == inner.root && steps.size() <= inner.steps.size() &&
         std::equal(steps.begin(), steps.end(), inner.steps.begin(), meet) &&
         std::none_of(inner.steps.begin() + steps.size(), inner.steps.end(), borrows);
}

Place Place::element(const Step &index) const {
  if (!endsWith(Shifted) && !endsWith(End))
    return *this / index;
  return shifted(steps.back().id + index.id + index.first.value_or(0));
}

Place Place::shifted(std::uint64_t id) const {
  Place base = *this;
  if (endsWith(Shifted) || endsWith(End))
    base.steps.pop_back();
  return base / Step{Shifted, id};
}

const Place *Value::only() const {
  return places.size() == 1 && places.begin()->root != &anywhere ? &*places.begin() : nullptr;
}

Value Value::map(llvm::function_ref<Place(const Place &)> change) const {
  Value result = *this;
  result.places.clear();
  for (const Place &place : places)
    result.places.insert(change(place));
  return result;
}

Value Value::operator/(const Step &step) const {
  return map([&](const Place &place) { return place / step; });
}

Value Value::shifted(std::uint64_t id) const {
  return map([&](const Place &place) { return place.shifted(id); });
}

void Value::add(const Value &other) {
  if (places.empty())
    *this = other;
  else
    places.insert(other.places.begin(), other.places.end());
  if (places.size() > mostPlaces || places.contains(Place{&anywhere}))
    places = {Place{&anywhere}};
}

Aliases Aliases::unreachable() {
  Aliases none;
  none.isReachable = false;
  return none;
}

Value Aliases::find(const Place &key) const {
  if (const auto found = targets.find(key); found != targets.end())
    return found->second;
  if (key.endsWith(Pointee))
    for (auto each = forgotten.rbegin(); each != forgotten.rend(); ++each)
      if (startsWith(key, each->first))
        return Value(moved(key, each->first, Place{each->second} / Step::member(key.root)));
  return Value(key);
}

Value Aliases::load(const Value &handles, Step::Kind link) const {
  Value result;
  for (const Place &handle : handles.places)
    result.add(find(handle / Step{link}));
  if (handles.alias && !result.alias) {
    result.alias = handles.alias;
    result.aliasMade = handles.aliasMade;
  }
  return result;
}

void Aliases::store(const Value &handles, Step::Kind link, const Value &target) {
  for (const Place &handle : handles.places) {
    const Place key = handle / Step{link};
    Value stored = target;
    if (!handles.only())
      stored.add(find(key));
    // An unknown index may be that of any neighbour.
    const auto unknown = std::ranges::find_if(handle.steps, [](const Step &step) {
      return step.kind == Shifted || (step.kind == Element && !step.first);
    });
    if (unknown != handle.steps.end() && link == Pointee)
      forget(Value(Place{handle.root, {handle.steps.begin(), unknown}}),
             target.aliasMade ? static_cast<const void *>(target.aliasMade) : this);
    targets[key] = std::move(stored);
  }
}

void Aliases::copy(const Place &from, const Place &to) {
  std::map<Place, Value> copies;
  for (const auto &[key, target] : targets)
    if (startsWith(key, from) && !key.endsWith(Owned))
      copies[moved(key, from, to)] = target;
  copies.merge(targets);
  targets = std::move(copies);
}

void Aliases::forget(const Value &objects, const void *cause) {
  for (const Place &object : objects.places) {
    std::erase_if(targets, [&](const auto &entry) {
      return startsWith(entry.first, object) && entry.first != object &&
             entry.first.endsWith(Pointee);
    });
    std::erase_if(forgotten, [&](const auto &entry) { return startsWith(entry.first, object); });
    forgotten[object] = cause;
  }
}

void Aliases::forgetAll(const void *cause) {
  for (auto &[key, target] : targets)
    if (key.endsWith(Pointee))
      target = Value(moved(key, Place{key.root}, Place{cause} / Step::member(key.root)));
}

void Aliases::endLifetime(const void *root) {
  std::erase_if(targets, [&](const auto &entry) { return entry.first.root == root; });
  std::erase_if(forgotten, [&](const auto &entry) { return entry.first.root == root; });
}

std::vector<Value> Aliases::targetsWithin(const Place &object) const {
  std::vector<Value> found;
  for (const auto &[key, target] : targets)
    if (startsWith(key, object) && key.endsWith(Pointee))
      found.push_back(target);
  return found;
}

void Aliases::join(const Aliases &other) {
  if (!other.isReachable)
    return;
  if (!isReachable) {
    *this = other;
    return;
  }
  for (const auto &[key, target] : other.targets)
    targets.emplace(key, find(key));
  for (auto &[key, target] : targets)
    target.add(other.find(key));
  forgotten.insert(other.forgotten.begin(), other.forgotten.end());
}

} // namespace gpuc::frontend
