#include "frontend/stale_reads/walk.h"

#include <clang/AST/ASTContext.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
using enum Step::Kind;

/// Where a closure holds its copy of a variable, or of `*this`.
Place copyIn(const LambdaExpr &lambda, const Decl *variable) {
  return Place{&lambda} / Step::member(variable);
}

const ValueDecl *variableNamedBy(const Expr &expression) {
  const auto *name = dyn_cast<DeclRefExpr>(expression.IgnoreParenImpCasts());
  return name ? name->getDecl() : nullptr;
}

} // namespace

Value Walk::evaluate(const Expr *expression) {
  if (!expression || --stepsLeft <= 0)
    return unknown(expression);
  expression = expression->IgnoreParens();
  if (const auto *name = dyn_cast<DeclRefExpr>(expression))
    return evaluateName(*name);
  if (const auto *cast = dyn_cast<CastExpr>(expression))
    return evaluateCast(*cast);
  if (const auto *call = dyn_cast<CallExpr>(expression))
    return evaluateCall(*call);
  if (const auto *construction = dyn_cast<CXXConstructExpr>(expression))
    return evaluateConstruction(*construction);
  if (const auto *unary = dyn_cast<UnaryOperator>(expression))
    return evaluateUnary(*unary);
  if (const auto *binary = dyn_cast<BinaryOperator>(expression))
    return evaluateBinary(*binary);
  if (const auto *lambda = dyn_cast<LambdaExpr>(expression))
    return evaluateLambda(*lambda);
  if (isa<CXXThisExpr>(expression))
    return self;
  if (const auto *member = dyn_cast<MemberExpr>(expression)) {
    const Value object = evaluate(member->getBase());
    const ValueDecl *field = member->getMemberDecl();
    Value place = isa<FieldDecl>(field) ? object / Step::member(field)
                                        : Value(Place{field->getCanonicalDecl()});
    return field->getType()->isReferenceType() ? aliases.load(place, Referent) : place;
  }
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(expression)) {
    const Value base = evaluate(subscript->getBase());
    evaluate(subscript->getIdx());
    const Step index = sizes.index(*subscript->getIdx());
    return base.map([&](const Place &place) { return place.element(index); });
  }
  if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(expression)) {
    locals.push_back(temporary);
    initialise(Place{temporary}, temporary->getType(), *temporary->getSubExpr(), nullptr);
    return Value(Place{temporary});
  }
  if (const auto *choice = dyn_cast<ConditionalOperator>(expression)) {
    evaluate(choice->getCond());
    Value either;
    branch([&] { either = evaluate(choice->getTrueExpr()); },
           [&] { either.add(evaluate(choice->getFalseExpr())); });
    return either;
  }
  if (const auto *full = dyn_cast<FullExpr>(expression))
    return evaluate(full->getSubExpr());
  if (const auto *bound = dyn_cast<CXXBindTemporaryExpr>(expression))
    return evaluate(bound->getSubExpr());
  if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expression))
    return evaluate(rewritten->getSemanticForm());
  if (const auto *list = dyn_cast<InitListExpr>(expression); list && list->getNumInits() == 1)
    return evaluate(list->getInit(0));

  if (const auto *allocation = dyn_cast<CXXNewExpr>(expression);
      allocation && allocation->getArraySize())
    sizes.noteLength(*unknown(expression).only(), sizes.of(**allocation->getArraySize()));
  if (const auto *deletion = dyn_cast<CXXDeleteExpr>(expression)) {
    const Value object = evaluate(deletion->getArgument());
    refuse(Use::Destroy, claims.againstAll(Use::Destroy, object), object, *deletion);
  } else if (const auto *arrayCopy = dyn_cast<ArrayInitLoopExpr>(expression)) {
    const Expr &source = *arrayCopy->getCommonExpr()->getSourceExpr();
    useAll(Use::Copy, argument(source), source);
  } else if (const auto *block = dyn_cast<StmtExpr>(expression)) {
    run(block->getSubStmt());
  } else if (!isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, CXXTypeidExpr>(expression)) {
    for (const Stmt *child : expression->children())
      evaluate(dyn_cast_or_null<Expr>(child));
    aliases.isReachable &= !isa<CXXThrowExpr>(expression);
  }
  return unknown(expression);
}

Value Walk::evaluateName(const DeclRefExpr &name) {
  const ValueDecl *variable = name.getDecl();
  if (name.refersToEnclosingVariableOrCapture())
    for (const Frame &frame : llvm::reverse(frames))
      for (const LambdaCapture &capture : frame.lambda->captures())
        if (capture.getCaptureKind() == LCK_ByCopy && capture.getCapturedVar() == variable &&
            !variable->isInitCapture())
          return Value(copyIn(*frame.lambda, variable));
  if (const auto *binding = dyn_cast<BindingDecl>(variable))
    return evaluate(binding->getBinding());
  Value place(Place{variable->getCanonicalDecl()});
  if (const auto *global = dyn_cast<VarDecl>(variable); global && global->isFileVarDecl() &&
                                                        !global->getType().isConstQualified() &&
                                                        borrows(shapeOf(global->getType())))
    globals.add(place);
  return variable->getType()->isReferenceType() ? aliases.load(place, Referent) : place;
}

Value Walk::evaluateCast(const CastExpr &cast) {
  const Expr &operand = *cast.getSubExpr();
  Value value = evaluate(&operand);
  switch (cast.getCastKind()) {
  case CK_LValueToRValue:
  case CK_LValueToRValueBitCast:
    use(Use::Read, value, operand);
    return cast.getType()->isPointerType() ? aliases.load(value, Pointee) : unknown(&cast);
  case CK_NullToPointer:
    return {};
  default:
    return value;
  }
}

std::uint64_t Walk::idOf(const Expr *origin) const { return llvm::hash_combine(origin, moment); }

Value Walk::unknown(const Expr *origin) const {
  // The root is not the expression itself, which may name a temporary.
  return Value(Place{&context} / Step{Pointee, idOf(origin)});
}

Value Walk::move(const Value &iterator, const Expr &cause) {
  Value moved = aliases.load(iterator, Pointee).shifted(idOf(&cause));
  aliases.store(iterator, Pointee, moved);
  return moved;
}

Value Walk::evaluateUnary(const UnaryOperator &unary) {
  Value operand = evaluate(unary.getSubExpr());
  if (unary.getOpcode() == UO_AddrOf) {
    // The address of an element is an iterator over its neighbours.
    return operand.map([&](Place place) {
      if (!place.endsWith(Element))
        return place;
      const bool isFirst = place.steps.back().first == 0;
      place.steps.pop_back();
      return isFirst ? place : place.shifted(idOf(&unary));
    });
  }
  if (unary.isIncrementDecrementOp()) {
    use(Use::Write, operand, *unary.getSubExpr());
    sizes.noteChange(operand, unary);
    if (!unary.getType()->isPointerType())
      return unknown(&unary);
    if (Value moved = move(operand, unary); unary.isPostfix())
      return moved;
  }
  return operand;
}

Value Walk::evaluateBinary(const BinaryOperator &binary) {
  const bool isPointer = binary.getType()->isPointerType();
  if (binary.isAssignmentOp()) {
    const Value right = evaluate(binary.getRHS());
    Value left = evaluate(binary.getLHS());
    use(Use::Write, left, *binary.getLHS());
    sizes.noteChange(left, binary);
    if (!isPointer)
      return unknown(&binary);
    if (binary.isCompoundAssignmentOp())
      move(left, binary);
    else
      bind(left, Pointee, right, variableNamedBy(*binary.getLHS()), binary);
    return left;
  }
  const Value left = evaluate(binary.getLHS());
  Value right;
  if (binary.isLogicalOp())
    branch([] {}, [&] { evaluate(binary.getRHS()); });
  else
    right = evaluate(binary.getRHS());
  if (binary.isCommaOp())
    return right;
  if (isPointer && binary.isAdditiveOp())
    return (binary.getLHS()->getType()->isPointerType() ? left : right).shifted(idOf(&binary));
  return unknown(&binary);
}

Value Walk::evaluateLambda(const LambdaExpr &lambda) {
  lambdas[lambda.getLambdaClass()] = &lambda;
  locals.push_back(&lambda);
  for (const auto [capture, field, value] :
       llvm::zip(lambda.captures(), lambda.getLambdaClass()->fields(), lambda.capture_inits())) {
    if (!value)
      continue;
    const ValueDecl *variable = capture.capturesVariable() ? capture.getCapturedVar() : nullptr;
    const std::size_t before = findings.size();
    if (lambda.isInitCapture(&capture))
      declare(*cast<VarDecl>(variable));
    else if (capture.getCaptureKind() == LCK_ByCopy || capture.getCaptureKind() == LCK_StarThis)
      initialise(copyIn(lambda, variable), field->getType(), *value, nullptr);
    for (Finding &finding : llvm::drop_begin(findings, before))
      if (finding.use == Use::Copy)
        finding.use = Use::Capture;
  }
  return unknown(&lambda);
}

const LambdaExpr *Walk::lambdaIn(const Argument &callable) {
  const Value target = elementsOf(callable);
  for (const auto &[closure, lambda] : lambdas)
    if (target == Value(Place{lambda}))
      return lambda;
  return nullptr;
}

Value Walk::runLambda(const FunctionDecl &body, const Expr &call, ArrayRef<Argument> arguments) {
  const LambdaExpr *lambda = lambdas.lookup(cast<CXXMethodDecl>(body).getParent());
  if (!lambda || !body.hasBody() || !aliases.isReachable ||
      llvm::is_contained(llvm::map_range(frames, [](const Frame &each) { return each.lambda; }),
                         lambda))
    return unknown(&call);

  const bool copiesSelf = llvm::any_of(lambda->captures(), [](const LambdaCapture &capture) {
    return capture.getCaptureKind() == LCK_StarThis;
  });
  const llvm::SaveAndRestore outerSelf(self, copiesSelf ? Value(copyIn(*lambda, nullptr)) : self);
  const llvm::SaveAndRestore outerJumps(jumps, {});
  const llvm::SaveAndRestore outerMoment(moment, idOf(&call));
  frames.push_back({lambda, &call});
  scoped([&] {
    llvm::append_range(locals, body.parameters());
    for (const auto [parameter, given] : llvm::zip(body.parameters(), arguments)) {
      if (parameter->getType()->isReferenceType())
        bind(Value(Place{parameter}), Referent, given.value, parameter, *given.expression);
      else if (borrows(shapeOf(parameter->getType())))
        bind(Value(Place{parameter}), Pointee, given.value, parameter, *given.expression);
      sizes.noteChange(Value(Place{parameter}), call);
    }
    run(body.getBody());
    aliases.join(frames.back().returns);
  });
  Value result = std::move(frames.back().result);
  frames.pop_back();
  return result;
}

Walk::Argument Walk::argument(const Expr &expression) {
  return {&expression, evaluate(&expression), expression.getType(), expression.isGLValue()};
}

Value Walk::elementsOf(const Argument &container) {
  if (const LambdaExpr *lambda = lambdas.lookup(container.type->getAsCXXRecordDecl()))
    return Value(Place{lambda});
  const Shape shape = shapeOf(container.type);
  Value elements = container.value;
  if (container.isLvalue && shape != Shape::Array && shape != Shape::Plain)
    elements = aliases.load(elements, shape == Shape::Owner ? Owned : Pointee);
  const ValueDecl *variable = variableNamedBy(*container.expression);
  if (container.isLvalue && !borrows(shape) && !container.value.alias &&
      !(variable && variable->isImplicit()))
    elements.named = container.expression;
  return elements;
}

void Walk::use(Use how, const Value &elements, const Expr &where) {
  refuse(how, claims.against(how, elements), elements, where);
}

void Walk::useAll(Use how, const Argument &object, const Expr &where) {
  const Value all = shapeOf(object.type) == Shape::Custom ? object.value : elementsOf(object);
  refuse(how, claims.againstAll(how, all), all, where);
}

void Walk::refuse(Use how, const Claim *claim, const Value &used, const Expr &where) {
  if (!claim || !aliases.isReachable)
    return;
  Finding &finding = findings.emplace_back(Finding{how, &where, *claim, used, {}});
  for (const Frame &frame : frames)
    finding.calls.push_back(frame.call);
}

} // namespace gpuc::frontend
