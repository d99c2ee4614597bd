#include "frontend/stale_reads/walk.h"

#include <clang/AST/ASTContext.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
using enum Step::Kind;

/// The number at the given place among a template's arguments.
std::optional<std::int64_t> numberIn(const TemplateArgumentList *arguments, unsigned k) {
  if (!arguments || k >= arguments->size() ||
      (*arguments)[k].getKind() != TemplateArgument::Integral)
    return std::nullopt;
  return (*arguments)[k].getAsIntegral().extOrTrunc(64).getSExtValue();
}

std::optional<std::int64_t> fixedLength(QualType type, const ASTContext &context) {
  if (const ConstantArrayType *array = context.getAsConstantArrayType(type))
    return array->getSExtSize();
  const auto *array = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return array && shapeOf(type) == Shape::Array ? numberIn(&array->getTemplateArgs(), 1)
                                                : std::nullopt;
}

} // namespace

/// The calls that give a container's elements or change the container, as methods or as functions.
std::optional<Value> Walk::callOnContainer(const Call &call) {
  const Argument &first = call.arguments.front();
  const StringRef name = call.name;
  const Shape shape = shapeOf(first.type);
  const bool isKnown = isStandard(*call.callee) || call.callee->isExternC() ||
                       (call.hasObject && shape == Shape::View);
  if (isKnown && !call.hasObject && call.arguments.size() == 1) {
    if (isOneOf(name, {"move", "forward", "as_const", "addressof", "ref", "cref"}))
      return first.value;
    if (const auto index = numberIn(call.callee->getTemplateSpecializationArgs(), 0);
        index && name == "get" && shape == Shape::Array)
      return first.value / Step{Element, 0, index};
  }
  if (isKnown || call.callee->isImplicit() || call.callee->isDefaulted())
    if (std::optional<Value> result = changeContainer(call))
      return result;
  if (shape == Shape::Plain || !(isKnown || (call.hasObject && shape == Shape::Custom)))
    return std::nullopt;

  Value elements = elementsOf(first);
  const bool isCall = call.symbol == OO_Call && call.hasObject;
  if (isOneOf(name, {"data", "begin", "cbegin", "get", "base", "to_address", "as_bytes",
                     "as_writable_bytes", "make_move_iterator"}) ||
      call.symbol == OO_Arrow || (call.symbol == OO_Star && call.arguments.size() == 1) ||
      (isa<CXXConversionDecl>(call.callee) && shape != Shape::Custom))
    return elements;
  if (isOneOf(name, {"end", "cend", "rend", "crend"}))
    return elements / Step{End};
  if (isOneOf(name, {"rbegin", "crbegin", "next", "prev"}) ||
      (shape == Shape::Pointer && (call.symbol == OO_Plus || call.symbol == OO_Minus)))
    return elements.shifted(idOf(&call.expression));
  if (shape == Shape::View && isOneOf(name, {"subspan", "subview", "first", "last", "substr"}))
    return takePart(call);
  if (isCall || call.symbol == OO_Subscript || isOneOf(name, {"at", "front", "back"})) {
    // A user's class may give anything under these names.
    if (shape == Shape::Custom &&
        !(call.expression.isLValue() &&
          ASTContext::hasSameUnqualifiedType(call.expression.getType(), elementOf(first.type))))
      return std::nullopt;
    Step index{Element, idOf(&call.expression)};
    if (name == "front")
      index = {Element, 0, 0};
    else if (call.arguments.size() == 2 && (shape != Shape::View || isStandard(*call.callee)))
      index = sizes.index(*call.arguments.back().expression);
    for (const Argument &given : llvm::drop_begin(call.arguments))
      if (given.isLvalue)
        use(Use::Read, given.value, *given.expression);
    return elements.map([&](const Place &place) { return place.element(index); });
  }
  if (shape == Shape::Custom && resizes(name))
    refuse(Use::Resize, claims.againstAll(Use::Resize, elements), elements, call.expression);
  if (isOneOf(name, {"size", "ssize", "empty"}))
    return unknown(&call.expression);
  return std::nullopt;
}

std::optional<Value> Walk::changeContainer(const Call &call) {
  const Argument &first = call.arguments.front();
  const StringRef name = call.name;
  const Shape shape = shapeOf(first.type);
  const bool isUnary = call.symbol == OO_PlusPlus || call.symbol == OO_MinusMinus;
  if (call.symbol == OO_Equal && (shape != Shape::Plain || !isStandard(*call.callee))) {
    assign(call);
    return first.value;
  }
  if (shape == Shape::Pointer && first.isLvalue &&
      (isUnary || call.symbol == OO_PlusEqual || call.symbol == OO_MinusEqual ||
       name == "advance")) {
    const Value moved = move(first.value, call.expression);
    return call.expression.isGLValue() ? first.value : moved;
  }

  if (name == "swap" && call.arguments.size() == 2) {
    swap(call);
  } else if (isa<CXXDestructorDecl>(call.callee) ||
             (isOneOf(name, {"free", "realloc", "destroy_at"}) && !call.hasObject) ||
             (name == "reset" && shape == Shape::Owner)) {
    useAll(Use::Destroy, first, call.expression);
  } else if (shape == Shape::Owner && (resizes(name) || isOneOf(name, {"assign", "exchange"}))) {
    useAll(resizes(name) ? Use::Resize : Use::Assign, first, call.expression);
    sizes.noteChange(first.value, call.expression);
    if (call.hasObject)
      callStandard(call);
  } else if (call.hasObject && !borrows(shape) && shape != Shape::Plain &&
             (name == "fill" || CXXOperatorCallExpr::isAssignmentOp(call.symbol))) {
    useAll(Use::Write, first, call.expression);
  } else if (call.hasObject && shape == Shape::Owner && isOneOf(name, {"sum", "min", "max"})) {
    useAll(Use::Read, first, call.expression);
  } else if (shape == Shape::Pointer && name == "reset") {
    aliases.forget(first.value, &call.expression);
  } else {
    return std::nullopt;
  }
  return unknown(&call.expression);
}

/// A view, a span or an iterator, from a container, from a pointer or from another of its kind.
Value Walk::makeView(const Call &call) {
  if (call.arguments.empty())
    return {};
  const Argument &source = call.arguments.front();
  const CXXRecordDecl &made = *call.expression.getType()->getAsCXXRecordDecl();
  if (made.getName() == "reference_wrapper" && source.type->getAsCXXRecordDecl() != &made)
    return source.value;
  if (shapeOf(source.type) == Shape::Plain && !lambdaIn(source))
    return unknown(&call.expression);
  Value elements = elementsOf(source);
  if (call.arguments.size() == 1)
    return elements;
  const Argument &second = call.arguments[1];
  if (shapeOf(second.type) == Shape::Pointer && elementsOf(second) == elements / Step{End})
    return elements;

  Size length;
  bool isDense = true;
  for (const Argument &extent : llvm::drop_begin(call.arguments)) {
    const CXXRecordDecl *record = extent.type->getAsCXXRecordDecl();
    if (record && isOneOf(record->getName(), {"row_major_t", "column_major_t"}))
      continue;
    isDense &= extent.type->isIntegerType();
    length = length * sizes.of(*extent.expression);
  }
  const std::optional<std::int64_t> fixed = fixedLength(source.type, context);
  return elements.map([&](const Place &place) {
    if (length == sizes.lengthOf(place) || (fixed && fixed == length.known()))
      return place;
    Step part{Part, idOf(&call.expression)};
    if (isDense) {
      part.first = 0;
      part.count = length.known();
      part.limit = length.hash();
    }
    return place / part;
  });
}

Value Walk::takePart(const Call &call) {
  Step part{Part, idOf(&call.expression)};
  const auto number = [&](unsigned k) -> std::optional<std::int64_t> {
    if (k + 1 < call.arguments.size())
      return sizes.of(*call.arguments[k + 1].expression).known();
    return numberIn(call.callee->getTemplateSpecializationArgs(), k);
  };
  if (call.name == "first") {
    part.first = 0;
    part.count = number(0);
    if (call.arguments.size() == 2)
      part.limit = sizes.of(*call.arguments.back().expression).hash();
  } else if (call.name == "subspan") {
    part.first = number(0);
    // The default is `std::dynamic_extent`.
    if (number(1) != -1)
      part.count = number(1);
  }
  return elementsOf(call.arguments.front()) / part;
}

void Walk::assign(const Call &call) {
  const Argument &to = call.arguments.front();
  const Argument &from = call.arguments.back();
  const Shape shape = shapeOf(to.type);
  sizes.noteChange(to.value, call.expression);
  if (borrows(shape)) {
    const auto *name = dyn_cast<DeclRefExpr>(to.expression->IgnoreParenImpCasts());
    return bind(to.value, Pointee, elementsOf(from), name ? name->getDecl() : nullptr,
                call.expression);
  }
  const bool isFlat = to.type.isTriviallyCopyableType(context);
  const bool moves = !isFlat && from.expression->isXValue();
  useAll(isFlat ? Use::Write : Use::Assign, to, *to.expression);
  if (from.isLvalue)
    useAll(moves ? Use::Move : isFlat ? Use::Read : Use::Copy, from, *from.expression);
  if (shape != Shape::Owner) {
    if (claims.against(Use::Write, to.value))
      return;
    aliases.forget(to.value, &call.expression);
    if (to.value.only() && from.value.only())
      aliases.copy(*from.value.only(), *to.value.only());
  } else if (moves && !claims.againstAll(Use::Assign, elementsOf(to)) &&
             !claims.againstAll(Use::Move, elementsOf(from))) {
    aliases.store(to.value, Owned, elementsOf(from));
    aliases.store(from.value, Owned, unknown(&call.expression));
  }
}

void Walk::swap(const Call &call) {
  const Argument &one = call.arguments.front();
  const Argument &other = call.arguments.back();
  const Shape shape = shapeOf(one.type);
  sizes.noteChange(one.value, call.expression);
  sizes.noteChange(other.value, call.expression);
  const Value ones = elementsOf(one);
  const Value others = elementsOf(other);

  if (!borrows(shape) && one.type.isTriviallyCopyableType(context)) {
    const bool isFirst = claims.againstAll(Use::Write, ones);
    useAll(Use::Write, isFirst ? one : other, call.expression);
    if (isFirst || claims.againstAll(Use::Write, others))
      return;
  } else if (!borrows(shape)) {
    // What the caller has passed may be resident without this function's knowing.
    const auto isPlainLocal = [&](const Value &elements) {
      return llvm::all_of(elements.places, [&](const Place &place) {
        return llvm::is_contained(locals, place.root) && Place{place.root}.owns(place) &&
               llvm::none_of(claims, [&](const Claim &claim) {
                 return claim.elements.root == place.root &&
                        (!place.endsWith(Owned) || place.steps.size() > 1 ||
                         place.owns(claim.elements));
               });
      });
    };
    if (isPlainLocal(ones) != isPlainLocal(others)) {
      const std::size_t before = findings.size();
      useAll(Use::Swap, isPlainLocal(ones) ? other : one, call.expression);
      if (findings.size() != before)
        return;
    }
  }

  if (shape == Shape::Owner || borrows(shape)) {
    const Step::Kind link = shape == Shape::Owner ? Owned : Pointee;
    const auto nameOf = [&](const Argument &handle) {
      const auto *name = dyn_cast<DeclRefExpr>(handle.expression->IgnoreParenImpCasts());
      return name && link == Pointee ? name->getDecl() : nullptr;
    };
    bind(one.value, link, others, nameOf(one), call.expression);
    bind(other.value, link, ones, nameOf(other), call.expression);
  } else if (!claims.againstAll(Use::Swap, ones) != !claims.againstAll(Use::Swap, others)) {
    // The walk does not follow containers from one object into another, so their claims end here.
    for (Claim &claim : claims)
      for (const Value *object : {&ones, &others})
        if (object->only() && object->only()->owns(claim.elements))
          claim.elements = Place{&call.expression};
  } else {
    aliases.forget(one.value, one.expression);
    aliases.forget(other.value, other.expression);
  }
}

} // namespace gpuc::frontend
