#include "codegen/ir/layout.h"

#include <llvm/ADT/STLExtras.h>

namespace gpuc::codegen {
namespace {

using Kind = abi::Type::Kind;

Span spanOf(const abi::Field &field, std::int64_t record) {
  const std::int64_t begin = record + static_cast<std::int64_t>(field.offset);
  return {begin, begin + static_cast<std::int64_t>(field.bytes)};
}

std::string memberPath(const std::string &path, const std::string &member) {
  if (path.empty() || member.empty() || path.ends_with("->"))
    return path + member;
  return path + (path == "this" || path.ends_with(".this") ? "->" : ".") + member;
}

} // namespace

void coalesce(std::vector<Span> &spans) {
  llvm::sort(spans);
  std::vector<Span> joined;
  for (const Span span : spans) {
    if (!joined.empty() && span.begin <= joined.back().end)
      joined.back().end = std::max(joined.back().end, span.end);
    else if (!span.empty())
      joined.push_back(span);
  }
  spans = std::move(joined);
}

bool Leaf::isPointer() const {
  return type->kind == Kind::Reference || type->kind == Kind::Begin || type->kind == Kind::End;
}

void Layout::forEachLeaf(Span span, const Leaf &start,
                         llvm::function_ref<void(const Leaf &)> visit) const {
  Leaf leaf;
  leaf.span = {0, static_cast<std::int64_t>(types[type].bytes)};
  leaf.path = start.path;
  leaf.declaration = start.declaration;
  walk(type, span, std::move(leaf), visit);
}

void Layout::walk(abi::TypeId current, Span span, Leaf leaf,
                  llvm::function_ref<void(const Leaf &)> visit) const {
  const abi::Type &node = types[current];
  if (node.kind == Kind::Record) {
    for (const auto &[position, field] : llvm::enumerate(node.fields)) {
      const Span place = spanOf(field, leaf.span.begin);
      if (place.empty() || !place.overlaps(span))
        continue;
      Leaf member = leaf;
      member.span = place;
      member.path = memberPath(leaf.path, field.name);
      member.isInContainer |= node.isContainer;
      member.fields.emplace_back(current, position);
      if (!field.name.empty())
        member.declaration = field.location;
      if (node.isLambda && types[field.type].kind != Kind::Reference && leaf.copiedCapture.empty())
        member.copiedCapture = member.path;
      walk(field.type, span, std::move(member), visit);
    }
  } else if (node.kind == Kind::Array && !node.isFlat) {
    const auto step = static_cast<std::int64_t>(types[node.element].bytes);
    for (std::int64_t k = std::max<std::int64_t>(0, (span.begin - leaf.span.begin) / step);
         leaf.span.begin + k * step < std::min(span.end, leaf.span.end); ++k) {
      Leaf element = leaf;
      element.span = {leaf.span.begin + k * step, leaf.span.begin + (k + 1) * step};
      element.path += "[" + std::to_string(k) + "]";
      walk(node.element, span, std::move(element), visit);
    }
  } else {
    leaf.type = &node;
    if (leaf.path.ends_with("->"))
      leaf.path.resize(leaf.path.size() - 2);
    visit(leaf);
  }
}

llvm::SmallVector<Layout::Level, 8> Layout::levelsAt(std::int64_t offset) const {
  llvm::SmallVector<Level, 8> levels;
  Level level{&types[type], {0, static_cast<std::int64_t>(types[type].bytes)}};
  while (level.span.contains(offset)) {
    levels.push_back(level);
    const Level outer = std::exchange(level, {nullptr, {}});
    if (outer.type->kind == Kind::Array) {
      const auto step = static_cast<std::int64_t>(types[outer.type->element].bytes);
      const std::int64_t begin = offset - (offset - outer.span.begin) % step;
      level = {&types[outer.type->element], {begin, begin + step}};
    }
    // Of a union's members, the largest stands for all.
    for (const abi::Field &field : outer.type->fields)
      if (const Span place = spanOf(field, outer.span.begin);
          place.contains(offset) && place.size() > level.span.size())
        level = {&types[field.type], place};
  }
  return levels;
}

Span Layout::flatAround(std::int64_t offset) const {
  const llvm::SmallVector<Level, 8> levels = levelsAt(offset);
  const auto *flat = llvm::find_if(
      levels, [](const Level &level) { return level.type->isFlat && !level.type->isLambda; });
  if (flat == levels.end())
    return {offset, offset};
  if (flat == levels.begin() || flat->type->kind != Kind::Scalar || flat[-1].type->isLambda)
    return flat->span;

  // Programs index members such as `x, y, z` as if they were an array.
  std::vector<Span> runs{flat->span};
  for (const abi::Field &field : flat[-1].type->fields)
    if (&types[field.type] == flat->type)
      runs.push_back(spanOf(field, flat[-1].span.begin));
  coalesce(runs);
  return *llvm::find_if(runs, [&](Span run) { return run.contains(offset); });
}

Span Layout::flatArrayAround(std::int64_t offset) const {
  for (const Level &level : levelsAt(offset))
    if (level.type->kind == Kind::Array && level.type->isFlat)
      return level.span;
  return {};
}

Span Layout::arrayOfStep(std::int64_t offset, std::int64_t step) const {
  Span nest;
  for (const Level &level : levelsAt(offset)) {
    if (level.type->kind != Kind::Array || level.type->isFlat) {
      nest = {};
      continue;
    }
    if (nest.empty())
      nest = level.span;
    if (static_cast<std::int64_t>(types[level.type->element].bytes) == step)
      return nest;
  }
  return {};
}

} // namespace gpuc::codegen
