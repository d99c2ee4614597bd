#include "frontend/openmp/nests.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

bool readStart(Level &level, const Stmt *start) {
  if (const auto *declaration = dyn_cast_or_null<DeclStmt>(start)) {
    const auto *counter =
        declaration->isSingleDecl() ? dyn_cast<VarDecl>(declaration->getSingleDecl()) : nullptr;
    level.counter = counter;
    level.first = counter ? counter->getInit() : nullptr;
  } else if (const Operation assignment = operationOf(start); assignment.kind == OO_Equal) {
    level.counter = variableOf(assignment.left);
    level.first = assignment.right;
    level.declaresCounter = false;
  }
  return level.counter && level.first;
}

bool readTest(Level &level, const Expr *condition) {
  struct Test {
    OverloadedOperatorKind kind;
    const char *name;
    const char *mirrored;
  };
  constexpr std::array<Test, 5> tests{{{OO_Less, "less", "greater"},
                                       {OO_LessEqual, "up_to", "down_to"},
                                       {OO_Greater, "greater", "less"},
                                       {OO_GreaterEqual, "down_to", "up_to"},
                                       {OO_ExclaimEqual, "differs", "differs"}}};
  const Operation comparison = operationOf(condition);
  const auto *test = std::ranges::find(tests, comparison.kind, &Test::kind);
  const bool isOnLeft = variableOf(comparison.left) == level.counter;
  if (test == tests.end() || (!isOnLeft && variableOf(comparison.right) != level.counter))
    return false;
  level.test = isOnLeft ? test->name : test->mirrored;
  level.bound = isOnLeft ? comparison.right : comparison.left;
  return true;
}

bool readStep(Level &level, const Expr *increment) {
  Operation step = operationOf(increment);
  if (variableOf(step.left) != level.counter)
    return false;
  if (step.kind == OO_Equal) {
    step = operationOf(step.right);
    if (step.kind == OO_Plus && variableOf(step.right) == level.counter)
      std::swap(step.left, step.right);
    if ((step.kind != OO_Plus && step.kind != OO_Minus) || !step.right ||
        variableOf(step.left) != level.counter)
      return false;
  } else if (!llvm::is_contained({OO_PlusPlus, OO_MinusMinus, OO_PlusEqual, OO_MinusEqual},
                                 step.kind)) {
    return false;
  }
  level.sign = llvm::is_contained({OO_PlusPlus, OO_PlusEqual, OO_Plus}, step.kind) ? 1 : -1;
  level.amount = step.right;
  return true;
}

QualType writtenType(const Expr &expression) {
  return expression.IgnoreUnlessSpelledInSource()->getType();
}

/// A loop that the directive names may have any iterator, since Clang has checked that it can jump.
bool hasUsableTypes(const Level &level, bool isNamed, const ASTContext &context) {
  const QualType type = level.counter->getType();
  if (type.isVolatileQualified() ||
      (level.amount && !writtenType(*level.amount)->isIntegralOrUnscopedEnumerationType()))
    return false;
  if (!type->isIntegralType(context))
    return type->isPointerType() || (isNamed && type->isRecordType());
  const QualType bound = writtenType(*level.bound);
  return !type->isBooleanType() && !type->isBitIntType() && context.getTypeSize(type) <= 64 &&
         (bound->isIntegralOrUnscopedEnumerationType() || bound->isRealFloatingType());
}

std::optional<Level> readLevel(const Stmt *statement, bool isNamed, const ASTContext &context) {
  if (const auto *loop = dyn_cast_or_null<CXXForRangeStmt>(statement)) {
    if (!isNamed || loop->getInit())
      return std::nullopt;
    return Level{.loop = loop,
                 .body = loop->getBody(),
                 .counter = loop->getLoopVariable(),
                 .range = loop->getRangeInit()};
  }
  const auto *loop = dyn_cast_or_null<ForStmt>(statement);
  if (!loop)
    return std::nullopt;
  Level level{loop, loop->getBody()};
  if (readStart(level, loop->getInit()) && readTest(level, loop->getCond()) &&
      readStep(level, loop->getInc()) && hasUsableTypes(level, isNamed, context))
    return level;
  return std::nullopt;
}

std::array<const Expr *, 4> boundsOf(const Level &level) {
  return {level.range, level.first, level.bound, level.amount};
}

/// Returns the last statement of a body, if only declarations come before it. It adds those.
const Stmt *findInnerStatement(const Stmt *body, std::vector<const Stmt *> &before) {
  if (const auto *attributed = dyn_cast<AttributedStmt>(body))
    return findInnerStatement(attributed->getSubStmt(), before);
  if (const auto *directive = dyn_cast<OMPExecutableDirective>(body))
    return runsSerially(*directive) && !directive->hasClausesOfKind<OMPPrivateClause>()
               ? directive->getRawStmt()
               : nullptr;
  const auto *block = dyn_cast<CompoundStmt>(body);
  if (!block)
    return body;
  if (block->body_empty() || block->hasStoredFPFeatures() ||
      !llvm::all_of(llvm::drop_end(block->body()), llvm::IsaPred<DeclStmt>))
    return nullptr;
  llvm::append_range(before, llvm::drop_end(block->body()));
  return findInnerStatement(block->body_back(), before);
}

/// Returns the variables that differ from one iteration of these loops to the next.
Variables varyingIn(llvm::ArrayRef<Level> levels, const Level &next) {
  Variables varying;
  const auto addAll = [&](const Level &level) {
    varying.insert(level.counter);
    if (const auto *parts = dyn_cast<DecompositionDecl>(level.counter))
      varying.insert_range(parts->bindings());
    for (const Stmt *statement : level.before)
      for (const Decl *each : cast<DeclStmt>(statement)->decls())
        if (const auto *declared = dyn_cast<ValueDecl>(each))
          varying.insert(declared);
  };
  llvm::for_each(levels, addAll);
  addAll(next);
  return varying;
}

bool keepsTemporary(const Stmt *declaration) {
  bool keeps = false;
  walk(declaration, [&](const Stmt &each) {
    const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(&each);
    return !(keeps |= temporary && temporary->getExtendingDecl());
  });
  return keeps;
}

/// Unlike `Uses`, this also looks into types and template arguments.
bool namesAny(const Stmt *code, const Variables &wanted) {
  struct Search : ConstDynamicRecursiveASTVisitor {
    explicit Search(const Variables &given) : wanted(given) {}
    bool VisitExpr(const Expr *each) override { return !wanted.contains(variableOf(each)); }
    const Variables &wanted;
  };
  return !Search(wanted).TraverseStmt(code);
}

/// Each item repeats the declarations, so they must be plain values that nothing changes.
bool mayRepeat(const Level &level) {
  Uses uses(level.loop);
  for (const Stmt *statement : level.before)
    uses.add(statement);
  return llvm::all_of(level.before, [&](const Stmt *statement) {
    return !findEffect(statement, Allowed::Nothing) && !keepsTemporary(statement) &&
           llvm::all_of(cast<DeclStmt>(statement)->decls(), [&](const Decl *each) {
             const auto *variable = dyn_cast<VarDecl>(each);
             if (!variable || isa<DecompositionDecl>(variable))
               return false;
             return variable->getType()->isReferenceType() || uses.of(variable) <= Use::Read;
           });
  });
}

/// Returns the loop that fills the body of the last level, if its bounds are the same for all
/// items.
std::optional<Level> findInnerLevel(const Nest &nest, const Variables &own, bool isNamed,
                                    const ASTContext &context) {
  std::vector<const Stmt *> before;
  std::optional<Level> level =
      readLevel(findInnerStatement(nest.levels.back().body, before), isNamed, context);
  if (!level || nest.levels.size() == mostDimensions)
    return std::nullopt;
  level->before = std::move(before);
  Variables varying = varyingIn(nest.levels, *level);
  varying.insert_range(own);
  for (const Expr *bound : boundsOf(*level))
    if (findEffect(bound, isNamed ? Allowed::Accessors : Allowed::Nothing) ||
        namesAny(bound, varying))
      return std::nullopt;
  if (const auto *loop = dyn_cast<ForStmt>(level->loop);
      loop && level->declaresCounter && namesAny(loop->getInit(), varying))
    return std::nullopt;
  return mayRepeat(*level) ? level : std::nullopt;
}

/// Returns true if control may leave a loop's body otherwise than for its next iteration.
bool leavesEarly(const Stmt *body) {
  bool leaves = false;
  walk(body, [&](const Stmt &each) {
    leaves |= isa<BreakStmt>(each);
    return !isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt, SwitchStmt>(each);
  });
  walk(body, [&](const Stmt &each) { return !(leaves |= isa<GotoStmt, IndirectGotoStmt>(each)); });
  return leaves;
}

/// Returns true if a bound has only constants, and locals that no code of the loop can reach.
bool isFixed(const Expr *bound, const Uses &inLoop) {
  bool holds = true;
  walk(bound, [&](const Stmt &each) {
    const auto *name = dyn_cast<DeclRefExpr>(&each);
    const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    if (variable)
      holds &=
          variable->getType()->isArithmeticType() &&
          (variable->getType().isConstQualified() ||
           (variable->hasLocalStorage() && inLoop.of(variable) <= Use::Read &&
            Uses(cast<Decl>(variable->getDeclContext())->getBody()).of(variable) != Use::Escapes));
    else
      holds &= name || isa<IntegerLiteral, BinaryOperator, UnaryOperator, ParenExpr, CastExpr,
                           ConditionalOperator, SubstNonTypeTemplateParmExpr>(each);
    return holds;
  });
  return holds;
}

/// The optimiser unrolls such a loop, which is better than a dimension.
bool isTiny(const Level &level, const ASTContext &context) {
  constexpr double mostSteps = 8;
  const auto valueOf = [&](const Expr *each) { return each->getIntegerConstantExpr(context); };
  const std::optional<llvm::APSInt> first = valueOf(level.first), bound = valueOf(level.bound);
  return first && bound &&
         std::abs(bound->roundToDouble(bound->isSigned()) -
                  first->roundToDouble(first->isSigned())) <= mostSteps;
}

/// Returns the step if it is a literal, which is the same in all instances of a template; else 0.
std::int64_t literalStep(const Level &level) {
  if (!level.amount)
    return level.sign;
  const auto *literal = dyn_cast<IntegerLiteral>(level.amount->IgnoreParenImpCasts());
  const bool isWritten =
      literal && !isa<SubstNonTypeTemplateParmExpr>(level.amount->IgnoreImpCasts());
  return isWritten && literal->getValue().isIntN(31)
             ? level.sign * static_cast<std::int64_t>(literal->getValue().getZExtValue())
             : 0;
}

} // namespace

Nest findNest(const OMPLoopDirective &directive, const ASTContext &context) {
  Nest nest;
  const std::optional<Level> outer = readLevel(directive.getRawStmt(), true, context);
  if (!outer)
    throw Stay{directive.getRawStmt()->getBeginLoc(), "gpuc does not know the form of its loop"};
  for (const Expr *bound : boundsOf(*outer))
    if (const Stmt *effect = findEffect(bound, Allowed::Accessors))
      throw Stay{effect->getBeginLoc(), "to compute its bounds may have side effects; compute "
                                        "them before the directive"};
  nest.levels.push_back(*outer);
  while (nest.isWhole && nest.levels.size() < directive.getLoopsNumber()) {
    const std::optional<Level> inner = findInnerLevel(nest, {}, true, context);
    nest.isWhole = inner.has_value();
    if (inner)
      nest.levels.push_back(*inner);
  }
  nest.named = nest.levels.size();
  return nest;
}

Variables outerCountersOf(const OMPLoopDirective &directive) {
  Variables counters;
  OMPLoopBasedDirective::doForAllLoops(
      directive.getRawStmt(), true, directive.getLoopsNumber(), [&](unsigned, const Stmt *loop) {
        if (const auto *plain = dyn_cast<ForStmt>(loop))
          if (const Variable counter = variableOf(operationOf(plain->getInit()).left))
            counters.insert(counter);
        return false;
      });
  return counters;
}

void addInnerLoops(Nest &nest, const Variables &own, std::size_t most, const ASTContext &context) {
  while (nest.levels.size() < most) {
    const std::optional<Level> level = findInnerLevel(nest, own, false, context);
    if (!level || leavesEarly(level->body) || Uses(level->body).of(level->counter) > Use::Read ||
        (!level->declaresCounter && !own.contains(level->counter)))
      break;
    nest.levels.push_back(*level);
  }
  while (nest.levels.size() > nest.named && isTiny(nest.levels.back(), context))
    nest.levels.pop_back();
  const Uses inLoop(&nest.body());
  for (const Level &level : llvm::drop_begin(nest.levels, nest.named))
    for (const Expr *bound : boundsOf(level))
      nest.hasSharedBounds |= !isFixed(bound, inLoop);
}

bool runsSerially(const OMPExecutableDirective &directive) {
  return isa<OMPSimdDirective, OMPGenericLoopDirective, OMPParallelForDirective,
             OMPParallelForSimdDirective>(directive);
}

void writeAxis(Writer &out, const Level &level, std::size_t number) {
  if (level.range) {
    out << "auto &&__gpuc_range" << number << " = " << *level.range << "; const auto __gpuc_axis"
        << number << " =" << library << "axis_over(__gpuc_range" << number << ", 0);";
    return;
  }
  const llvm::StringRef name = level.counter->getName();
  out << "const auto __gpuc_axis" << number << " = ({";
  if (level.declaresCounter)
    out << out.tokens.ofStatement(*cast<ForStmt>(level.loop)->getInit());
  else
    out << "decltype(" + name + ") __gpuc_first = " << *level.first << ";";
  out << library << "make_axis<" << llvm::Twine(literalStep(level)) << ">("
      << (level.declaresCounter ? name : "__gpuc_first") << "," << library << "test::" << level.test
      << ", " << *level.bound << ", " << llvm::Twine(level.sign) << ", ";
  level.amount ? out << *level.amount : out << "1";
  out << "); });";
}

void writeCounter(Writer &out, const Level &level, std::size_t number) {
  const std::string axis = "__gpuc_axis" + std::to_string(number);
  const std::string value = axis + ".at(__gpuc_index" + std::to_string(number) + ")";
  const auto *loop = dyn_cast<CXXForRangeStmt>(level.loop);
  if (!loop) {
    out << "auto " + level.counter->getName() + " = " + value + ";";
    return;
  }
  out << "auto __gpuc_position = " + value + ";"
      << Span{out.tokens.at(loop->getForLoc()) + 2, out.tokens.at(loop->getColonLoc())}
      << " = *__gpuc_position;";
}

} // namespace gpuc::frontend::openmp
