#include "frontend/stale_reads/walk.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
using enum Step::Kind;

StringRef nameOf(const NamedDecl *declaration) {
  return declaration && declaration->getIdentifier() ? declaration->getName() : "";
}

/// The member in `return member;`, if that is all of a method that gives a container or a view.
const Expr *returnedByGetter(const FunctionDecl &method) {
  const auto *body = dyn_cast_or_null<CompoundStmt>(method.getBody());
  const auto *only = body && body->size() == 1 ? dyn_cast<ReturnStmt>(body->body_front()) : nullptr;
  const Expr *returned = only ? only->getRetValue() : nullptr;
  if (!returned || method.getNumParams() != 0 || cast<CXXMethodDecl>(method).isVirtual())
    return nullptr;
  const auto *member = dyn_cast<MemberExpr>(returned->IgnoreUnlessSpelledInSource());
  const Shape shape = shapeOf(returned->getType());
  return member && isa<CXXThisExpr>(member->getBase()->IgnoreImpCasts()) &&
                 (borrows(shape) || (returned->isGLValue() && !returned->getType()->isScalarType()))
             ? returned
             : nullptr;
}

/// Whether a standard function keeps copies of the containers that it is given.
bool storesCopies(const FunctionDecl &callee, StringRef name, QualType given) {
  if (isOneOf(name, {"make_pair", "make_tuple", "make_optional", "to_array"}))
    return true;
  const auto *method = dyn_cast<CXXMethodDecl>(&callee);
  const auto *holder =
      method ? dyn_cast<ClassTemplateSpecializationDecl>(method->getParent()) : nullptr;
  if (!holder || holder->getName() == "reference_wrapper")
    return false;
  return llvm::any_of(holder->getTemplateArgs().asArray(), [&](const TemplateArgument &held) {
    return held.getKind() == TemplateArgument::Type &&
           ASTContext::hasSameUnqualifiedType(held.getAsType(), given);
  });
}

} // namespace

void Walk::addArguments(Call &call, ArrayRef<const Expr *> written) {
  for (const auto [k, expression] : llvm::enumerate(written)) {
    Argument &added = call.arguments.emplace_back(argument(*expression));
    const QualType parameter = call.callee && k < call.callee->getNumParams()
                                   ? call.callee->getParamDecl(k)->getType()
                                   : expression->getType();
    const QualType target = parameter->isPointerOrReferenceType() ? parameter->getPointeeType()
                            : added.isLvalue                      ? parameter
                                                                  : parameter.withConst();
    added.isMutable = !target.isConstQualified();
  }
}

Value Walk::evaluateCall(const CallExpr &expression) {
  if (expression.isUnevaluatedBuiltinCall(context))
    return unknown(&expression);
  Call call{expression, expression.getDirectCallee()};
  ArrayRef<const Expr *> written(expression.getArgs(), expression.getNumArgs());
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(call.callee);
  call.name = nameOf(call.callee);
  call.symbol = call.callee ? call.callee->getOverloadedOperator() : OO_None;

  const Expr *object = nullptr;
  if (const auto *member = dyn_cast<CXXMemberCallExpr>(&expression); member && method)
    object = member->getImplicitObjectArgument();
  else if (isa<CXXOperatorCallExpr>(expression) && method)
    object = written.consume_front();
  else
    evaluate(expression.getCallee());

  const auto *variable = object ? dyn_cast<DeclRefExpr>(object->IgnoreParenImpCasts()) : nullptr;
  if (variable && call.symbol == OO_Call && isStandard(*variable->getDecl())) {
    call.name = nameOf(variable->getDecl());
  } else if (object) {
    // The library's methods may belong to base classes that the check does not know.
    const Expr *derived = object->IgnoreParenBaseCasts();
    const bool isPointer = object->getType()->isPointerType();
    const QualType type = isPointer ? derived->getType()->getPointeeType() : derived->getType();
    call.arguments.push_back(
        {object, evaluate(object), type, isPointer || object->isGLValue(), !method->isConst()});
    call.hasObject = true;
  }
  addArguments(call, written);

  if (method && isLambdaCallOperator(method) && call.hasObject &&
      lambdas.contains(method->getParent()))
    return runLambda(*method, expression, ArrayRef(call.arguments).drop_front());
  if (call.hasObject && call.symbol == OO_Call && isStandard(*method) &&
      shapeOf(call.arguments.front().type) == Shape::Pointer) {
    // The result of a `std::function` may be converted, and so is not the lambda's own.
    const LambdaExpr *lambda = lambdaIn(call.arguments.front());
    if (lambda && !lambda->isGenericLambda())
      runLambda(*lambda->getCallOperator(), expression, {});
    return unknown(&expression);
  }
  if (call.callee && !call.arguments.empty())
    if (std::optional<Value> result = callOnContainer(call))
      return std::move(*result);

  Value result = unknown(&expression);
  if (call.callee && (isStandard(*call.callee) || usesElements(*call.callee, call.name)))
    callStandard(call);
  else
    result = callUsers(call);
  aliases.isReachable &= !call.callee || !call.callee->isNoReturn();
  return result;
}

Value Walk::evaluateConstruction(const CXXConstructExpr &expression) {
  const CXXConstructorDecl &constructor = *expression.getConstructor();
  Call call{expression, &constructor};
  addArguments(call, {expression.getArgs(), expression.getNumArgs()});
  const Shape shape = shapeOf(expression.getType());
  if (borrows(shape))
    return makeView(call);

  if (constructor.isCopyOrMoveConstructor() &&
      (isStandard(constructor) || !constructor.isUserProvided())) {
    const Argument &source = call.arguments.front();
    const bool moves = constructor.isMoveConstructor() && !constructor.isTrivial();
    if (claims.against(Use::Read, source.value) && shape == Shape::Plain)
      use(Use::Read, source.value, *source.expression);
    else
      useAll(moves ? Use::Move : Use::Copy, source, *source.expression);
    if (shape != Shape::Owner || !moves)
      return source.value;
    Value elements = elementsOf(source);
    aliases.store(source.value, Owned, unknown(&expression));
    return elements;
  }
  if (isStandard(constructor))
    callStandard(call);
  else
    callUsers(call);
  return unknown(&expression);
}

/// An element that is passed by reference is read, unless the callee can hand it to a kernel.
void Walk::passElements(const Call &call) {
  const bool isLibrarys = call.callee && isIn(*call.callee, "gpuc");
  for (const Argument &given : call.arguments) {
    const bool isObject = call.hasObject && &given == call.arguments.begin();
    const bool writes = isObject && given.isMutable &&
                        (CXXOperatorCallExpr::isAssignmentOp(call.symbol) ||
                         call.symbol == OO_PlusPlus || call.symbol == OO_MinusMinus);
    const Use how = writes || (isLibrarys && call.name.starts_with("atomic_") && given.isMutable)
                        ? Use::Write
                        : Use::Read;
    if (!given.isLvalue || shapeOf(given.type) != Shape::Plain || !claims.against(how, given.value))
      continue;
    const Effects effects = call.callee ? graph.effectsOf(*call.callee) : Effects{.isOpaque = true};
    if (given.type->isScalarType() ? isLibrarys || !effects.launches
                                   : writes || !(effects.launches || effects.isOpaque))
      use(how, given.value, *given.expression);
  }
}

Value Walk::callUsers(const Call &call) {
  passElements(call);
  if (call.callee && copiesList(*call.callee) && !call.arguments.empty())
    useAll(Use::Read, call.arguments.front(), *call.arguments.front().expression);
  if (call.callee && isIn(*call.callee, "gpuc"))
    return unknown(&call.expression);
  if (const Expr *member = call.hasObject ? returnedByGetter(*call.callee) : nullptr) {
    const llvm::SaveAndRestore outerSelf(self, call.arguments.front().value);
    return evaluate(member);
  }
  if (!globals.places.empty() && (!call.callee || graph.effectsOf(*call.callee).repoints))
    aliases.forget(globals, &call.expression);
  for (const Argument &given : call.arguments) {
    if (given.isMutable && given.expression->isXValue() && shapeOf(given.type) == Shape::Owner)
      useAll(Use::Move, given, *given.expression);
    if (given.isMutable) {
      sizes.noteChange(given.value, call.expression);
      const QualType target = given.isLvalue ? given.type : given.type->getPointeeType();
      if (!target.isNull() && !target->isArithmeticType() && shapeOf(target) != Shape::Owner &&
          (!call.callee || graph.effectsOf(*call.callee).repoints))
        aliases.forget(given.value, given.expression);
    }
    // The callee may run the lambda on the host, or as a kernel: its effects count, but not its
    // uses.
    if (lambdaIn(given)) {
      const std::size_t before = findings.size();
      runCallbacks({.expression = call.expression, .arguments = {given}});
      findings.erase(findings.begin() + before, findings.end());
    }
  }
  return unknown(&call.expression);
}

void Walk::callStandard(const Call &call) {
  passElements(call);
  const auto *method = dyn_cast<CXXMethodDecl>(call.callee);
  const StringRef owner = method ? nameOf(method->getParent()) : "";
  const bool isAlgorithm = usesElements(*call.callee, call.name);
  // A container takes a pair of iterators only to copy what lies between them.
  const bool fillsContainer =
      method && !method->getParent()->lookup(&context.Idents.get("value_type")).empty() &&
      (isOneOf(call.name, {"assign", "insert", "append"}) || isa<CXXConstructorDecl>(method)) &&
      llvm::count_if(call.arguments, [](const Argument &given) {
        return shapeOf(given.type) == Shape::Pointer;
      }) >= 2;
  if (call.name == "make_unique" && call.arguments.size() == 1 &&
      elementOf(call.expression.getType())->isArrayType())
    sizes.noteLength(*unknown(&call.expression).only(),
                     sizes.of(*call.arguments.front().expression));
  if (isAlgorithm || fillsContainer)
    runAlgorithm(call);
  if (isAlgorithm || isOneOf(call.name, {"invoke", "apply", "visit", "async", "call_once"}) ||
      isOneOf(owner, {"thread", "jthread"}))
    runCallbacks(call);

  const bool compares = CXXOperatorCallExpr::isComparisonOp(call.symbol);
  for (const Argument &given : llvm::drop_begin(call.arguments, call.hasObject && !compares)) {
    const Shape shape = shapeOf(given.type);
    if (!given.isLvalue)
      continue;
    if (shape != Shape::Owner && shape != Shape::Array) {
      // As with `std::tie` and `std::exchange`.
      if (given.isMutable && !isAlgorithm && !given.type->isArithmeticType())
        aliases.forget(given.value, given.expression);
    } else if (compares && nameOf(given.type->getAsCXXRecordDecl()) != "unique_ptr") {
      useAll(Use::Read, given, *given.expression);
      // One error is enough for a comparison.
      if (!findings.empty() && findings.back().where == given.expression)
        return;
    } else if (storesCopies(*call.callee, call.name, given.type)) {
      useAll(given.expression->isXValue() ? Use::Move : Use::Copy, given, *given.expression);
    }
    if (given.isMutable && !isAlgorithm)
      sizes.noteChange(given.value, call.expression);
  }
}

void Walk::runAlgorithm(const Call &call) {
  SmallVector<const Argument *, 4> ranges;
  for (const Argument &given : llvm::drop_begin(call.arguments, call.hasObject))
    if (shapeOf(given.type) != Shape::Plain ||
        nameOf(given.type->getAsCXXRecordDecl()).ends_with("iterator"))
      ranges.push_back(&given);
  const Claim *refused = nullptr;
  for (const auto [k, range] : llvm::enumerate(ranges)) {
    const Use how = writesThrough(call.name, k, ranges.size()) ? Use::Write : Use::Read;
    const Value elements = elementsOf(*range);
    const QualType element = elementOf(range->type);
    if (element.isNull() || (elements.only() && elements.only()->endsWith(End)))
      continue;
    // Of a container that has a resident part, only a use that starts in the part or goes from end
    // to end is sure to meet it. A container of containers may be rearranged.
    const bool isWhole =
        shapeOf(range->type) != Shape::Pointer ||
        (k + 1 < ranges.size() && elementsOf(*ranges[k + 1]) == elements / Step{End});
    const Claim *claim = claims.against(
        how, elements.map([](const Place &start) { return start.element({Element, 0, 0}); }));
    if (!claim && isWhole) {
      claim = claims.againstAll(how, elements);
      if (claim && llvm::is_contained(claim->elements.steps, Step{EveryElement}))
        continue;
    }
    if (claim && claim != refused)
      refuse(how, refused = claim, elements, *range->expression);
  }
}

void Walk::runCallbacks(const Call &call) {
  for (const Argument &given : call.arguments) {
    const LambdaExpr *lambda = lambdaIn(given);
    if (!lambda)
      continue;
    const CXXRecordDecl *closure = lambda->getLambdaClass();
    SmallVector<const FunctionDecl *, 2> bodies{closure->getLambdaCallOperator()};
    if (const FunctionTemplateDecl *generic = closure->getDependentLambdaCallOperator())
      bodies.assign(generic->spec_begin(), generic->spec_end());
    for (const FunctionDecl *body : bodies)
      branch([] {}, [&] { runLambda(*body, call.expression, {}); });
  }
}

} // namespace gpuc::frontend
