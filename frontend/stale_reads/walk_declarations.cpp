#include "frontend/stale_reads/walk.h"

#include <clang/AST/ASTContext.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
using enum Step::Kind;

/// Without the nodes that only hand an initialiser's value on.
const Expr *unwrap(const Expr *initialiser) {
  while (true) {
    initialiser = initialiser->IgnoreParens();
    const auto *cast = dyn_cast<CastExpr>(initialiser);
    if (const auto *inClass = dyn_cast<CXXDefaultInitExpr>(initialiser))
      initialiser = inClass->getExpr();
    else if (const auto *full = dyn_cast<FullExpr>(initialiser))
      initialiser = full->getSubExpr();
    else if (const auto *bound = dyn_cast<CXXBindTemporaryExpr>(initialiser))
      initialiser = bound->getSubExpr();
    else if (cast && llvm::is_contained({CK_NoOp, CK_ConstructorConversion}, cast->getCastKind()))
      initialiser = cast->getSubExpr();
    else if (const auto *list = dyn_cast<InitListExpr>(initialiser); list && list->isTransparent())
      initialiser = list->getInit(0);
    else
      return initialiser;
  }
}

bool holdsContainers(QualType type) {
  const Shape shape = shapeOf(type);
  return shape == Shape::Array ? holdsContainers(elementOf(type))
                               : shape != Shape::Plain && shape != Shape::Pointer;
}

} // namespace

Walk::Walk(ASTContext &ast, CallGraph &calls, const KeptMembers &members)
    : context(ast), graph(calls), kept(members),
      sizes(ast, [this](const Expr &container) { return elementsOf(argument(container)); }) {}

void Walk::construct(const CXXConstructorDecl &constructor) {
  for (const CXXCtorInitializer *initialiser : constructor.inits()) {
    const Expr &value = *initialiser->getInit();
    if (const FieldDecl *field = initialiser->getMember()) {
      initialise(Place{} / Step::member(field), field->getType(), value, field);
      continue;
    }
    evaluate(&value);
    // A base's members, and those that another constructor makes, belong to the same object.
    const auto *other = dyn_cast<CXXConstructExpr>(unwrap(&value));
    const FunctionDecl *definition = other ? other->getConstructor()->getDefinition() : nullptr;
    if (!definition || definition == &constructor || definition->isInvalidDecl() ||
        isStandard(*definition))
      continue;
    const std::size_t before = findings.size();
    construct(*cast<CXXConstructorDecl>(definition));
    findings.erase(findings.begin() + before, findings.end());
  }
}

void Walk::constructByDefault(const CXXRecordDecl &record) {
  for (const CXXBaseSpecifier &base : record.bases())
    constructByDefault(*base.getType()->getAsCXXRecordDecl());
  for (const FieldDecl *field : record.fields())
    if (const Expr *initialiser = field->getInClassInitializer())
      initialise(Place{} / Step::member(field), field->getType(), *initialiser, field);
}

void Walk::age(const CXXRecordDecl &record) {
  findings.clear();
  MemberChanges all;
  std::vector<const FieldDecl *> fields;
  const auto collect = [&](const CXXRecordDecl *each) {
    const MemberChanges own = findMemberChanges(*each);
    all.areUnknown |= own.areUnknown;
    all.assigned.insert_range(own.assigned);
    llvm::append_range(all.swapped, own.swapped);
    llvm::append_range(fields, each->fields());
    return true;
  };
  collect(&record);
  record.forallBases(collect);

  const auto placeOf = [](const FieldDecl *field) { return Value(Place{} / Step::member(field)); };
  for (const FieldDecl *field : fields)
    if (!field->getType().isConstQualified() && (all.areUnknown || all.assigned.contains(field)))
      aliases.forget(placeOf(field), field);
  // Each round passes the targets on by one swap.
  for (std::size_t round = 0; round < all.swapped.size(); ++round) {
    for (const auto &[one, other] : all.swapped) {
      const Step::Kind link = shapeOf(one->getType()) == Shape::Owner ? Owned : Pointee;
      for (const auto &[to, from] : {std::pair(one, other), std::pair(other, one)}) {
        Value either = aliases.load(placeOf(to), link);
        either.add(aliases.load(placeOf(from), link));
        if (borrows(shapeOf(to->getType())))
          aliases.store(placeOf(to), link, either);
        else if (one != other)
          aliases.forget(placeOf(to), to);
      }
    }
  }
}

void Walk::declare(const VarDecl &variable) {
  const Place place{variable.getCanonicalDecl()};
  locals.push_back(place.root);
  aliases.endLifetime(place.root);
  const Expr *initialiser = variable.getInit();
  if (!initialiser) {
    if (variable.getType()->isPointerType() && variable.hasLocalStorage())
      aliases.store(Value(place), Pointee, {});
    return;
  }
  const bool isWritten = !variable.isImplicit() && variable.getIdentifier();
  initialise(place, variable.getType(), *initialiser, isWritten ? &variable : nullptr);
  if (isWritten && isBuffer(variable.getType()))
    claim({.elements = {}, .keeper = &variable, .argument = initialiser}, Value(place),
          variable.getType());
  if (variable.getType()->isIntegerType() && variable.getType().isConstQualified())
    sizes.noteConstant(variable);
  if (const auto *parts = dyn_cast<DecompositionDecl>(&variable))
    for (const BindingDecl *binding : parts->flat_bindings())
      if (const VarDecl *holder = binding->getHoldingVar())
        declare(*holder);
  // A static pointer keeps what an earlier call has given it.
  if (variable.isStaticLocal() && !variable.getType().isConstQualified())
    aliases.forget(Value(place), initialiser);
}

void Walk::bind(const Value &handle, Step::Kind link, Value target, const ValueDecl *name,
                const Expr &where) {
  if (name) {
    target.alias = name;
    target.aliasMade = &where;
  }
  aliases.store(handle, link, target);
}

void Walk::initialise(const Place &place, QualType type, const Expr &initialiser,
                      const ValueDecl *name) {
  const Expr *bare = unwrap(&initialiser);
  if (type->isReferenceType())
    return bind(Value(place), Referent, evaluate(bare), name, *bare);
  if (name && isResident(type))
    return claim(*name, *bare);
  const Shape shape = shapeOf(type);
  if (borrows(shape))
    return bind(Value(place), Pointee, evaluate(bare), name, *bare);

  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const auto *list = dyn_cast<InitListExpr>(bare);
  if (list && type->isArrayType()) {
    for (const auto [k, value] : llvm::enumerate(list->inits()))
      initialise(place / Step{Element, 0, k}, elementOf(type), *value, name);
    return;
  }
  if (list && record && !record->isUnion() && record->getNumBases() == 0 &&
      list->getNumInits() == record->getNumFields()) {
    for (const auto [field, value] : llvm::zip(record->fields(), list->inits()))
      initialise(shape == Shape::Array ? place : place / Step::member(field), field->getType(),
                 *value, isResident(field->getType()) ? nullptr : name);
    return;
  }

  const Value source = evaluate(bare);
  const auto *construction = dyn_cast<CXXConstructExpr>(bare);
  if (shape == Shape::Owner && record->getName() == "unique_ptr" && isa<CallExpr>(bare))
    aliases.store(Value(place), Owned, source);
  if (!construction || construction->getNumArgs() == 0)
    return;
  const CXXConstructorDecl &constructor = *construction->getConstructor();
  if (shape == Shape::Owner && constructor.isMoveConstructor())
    aliases.store(Value(place), Owned, source);
  else if (shape == Shape::Owner && construction->getArg(0)->getType()->isIntegerType())
    sizes.noteLength(place / Step{Owned}, sizes.of(*construction->getArg(0)));
  else if (constructor.isCopyOrMoveConstructor() && !constructor.isUserProvided() && source.only())
    aliases.copy(*source.only(), place);
}

void Walk::claim(const ValueDecl &keeper, const Expr &initialiser) {
  const auto *construction = dyn_cast<CXXConstructExpr>(&initialiser);
  if (!construction) {
    evaluate(&initialiser);
    return;
  }
  for (const Expr *given : construction->arguments())
    claim({.elements = {}, .keeper = &keeper, .argument = given}, evaluate(given),
          given->getType());
}

void Walk::claim(Claim made, const Value &container, QualType type) {
  const Shape shape = shapeOf(type);
  const QualType element = elementOf(type);
  if (const CXXRecordDecl *record = type->getAsCXXRecordDecl(); record && shape == Shape::Plain) {
    made.readOnly = type.isConstQualified();
    return claimMembers(made, container, *record);
  }
  // A buffer's own claim is the wider one.
  if (element.isNull() || (isBuffer(type) && !made.isOfBuffer()))
    return;
  if (shape == Shape::Array &&
      (holdsContainers(element) || kept.contains(element->getAsCXXRecordDecl()))) {
    if (!container.only())
      return;
    const Value each = container / Step{EveryElement};
    claim(made, each, element);
    for (const Value &target : aliases.targetsWithin(*container.only())) {
      if (!target.only() || shapeOf(element) != Shape::View)
        continue;
      made.elements = *target.only();
      made.readOnly = elementOf(element).isConstQualified();
      claims.push_back(made);
    }
    return;
  }

  Value elements = elementsOf({made.argument, container, type, true});
  // Which elements these are is unknown, but from here on they are those of this handle.
  if (!elements.only() && container.only() && shape != Shape::Array) {
    elements = unknown(made.argument);
    aliases.store(container, shape == Shape::Owner ? Owned : Pointee, elements);
  }
  if (!elements.only())
    return;
  made.elements = *elements.only();
  made.readOnly = element.isConstQualified();
  made.alias = elements.alias;
  made.aliasMade = elements.aliasMade;
  claims.push_back(std::move(made));
}

/// `made.readOnly` says whether the object is `const`.
void Walk::claimMembers(const Claim &made, const Value &object, const CXXRecordDecl &record) {
  for (const CXXBaseSpecifier &base : record.bases())
    claimMembers(made, object, *base.getType()->getAsCXXRecordDecl());
  const auto members = kept.find(&record);
  if (members == kept.end())
    return;
  const auto *keeper = dyn_cast<FieldDecl>(made.keeper);
  for (const FieldDecl *field : members->second) {
    if (keeper && keeper->getParent() == &record && object == self &&
        keeper->getFieldIndex() < field->getFieldIndex())
      findings.push_back({Use::KeepEarly, made.argument, made, {}, {}});
    Claim part = made;
    part.member += "." + field->getNameAsString();
    QualType type = field->getType();
    Value place = object / Step::member(field);
    if (type->isReferenceType())
      place = aliases.load(place, Referent);
    else if (made.readOnly && !field->isMutable())
      type.addConst();
    claim(part, place, type.getNonReferenceType());
  }
}

} // namespace gpuc::frontend
