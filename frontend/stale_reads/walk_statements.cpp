#include "frontend/stale_reads/walk.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/StmtCXX.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::frontend {

using namespace clang;

void Walk::scoped(llvm::function_ref<void()> body) {
  const std::size_t outerClaims = claims.size();
  const std::size_t outerLocals = locals.size();
  body();
  claims.resize(outerClaims);
  for (; locals.size() > outerLocals; locals.pop_back())
    aliases.endLifetime(locals.back());
}

void Walk::branch(llvm::function_ref<void()> one, llvm::function_ref<void()> other) {
  stepsLeft -= aliases.size();
  Aliases saved = aliases;
  one();
  std::swap(saved, aliases);
  other();
  aliases.join(saved);
}

/// Repeats the body until the aliases at its start hold for every round. Only then do the findings
/// count.
void Walk::loop(const Stmt *condition, const Stmt *body, const Stmt *step) {
  // A walk along a linked list finds new places in each round.
  constexpr int mostRounds = 6;
  const std::size_t before = findings.size();
  for (int round = 1;; ++round) {
    findings.erase(findings.begin() + before, findings.end());
    stepsLeft -= 4 * aliases.size();
    const Aliases start = aliases;
    const llvm::SaveAndRestore<std::uint64_t> outerMoment(moment,
                                                          llvm::hash_combine(moment, round == 1));
    jumps.push_back({true, {}});
    scoped([&] {
      run(condition);
      if (condition)
        jumps.back().breaks.join(aliases);
      sizes.noteCounter(condition);
      scoped([&] { run(body); });
      sizes.forgetCounter(condition);
      aliases.join(jumps.back().continues);
      run(step);
    });
    Aliases exits = std::move(jumps.back().breaks);
    jumps.pop_back();
    // The condition of a `do` loop is its step.
    if (!condition)
      exits.join(aliases);
    aliases.join(start);
    if (aliases == start || round == mostRounds || stepsLeft <= 0) {
      aliases = std::move(exits);
      return;
    }
  }
}

void Walk::run(const Stmt *statement) {
  if (!statement || stepsLeft <= 0)
    return;
  if (const auto *expression = dyn_cast<Expr>(statement)) {
    scoped([&] { evaluate(expression); });
  } else if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl *each : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(each))
        declare(*variable);
  } else if (isa<ReturnStmt, BreakStmt, ContinueStmt, GotoStmt, LabelStmt, SwitchCase>(statement)) {
    runJump(*statement);
  } else {
    scoped([&] { runControl(*statement); });
  }
}

void Walk::runControl(const Stmt &statement) {
  if (const auto *choice = dyn_cast<IfStmt>(&statement)) {
    run(choice->getInit());
    run(choice->getConditionVariableDeclStmt());
    run(choice->getCond());
    if (const std::optional<const Stmt *> taken = choice->getNondiscardedCase(context))
      return run(*taken);
    branch([&] { scoped([&] { run(choice->getThen()); }); },
           [&] { scoped([&] { run(choice->getElse()); }); });
  } else if (const auto *counted = dyn_cast<ForStmt>(&statement)) {
    run(counted->getInit());
    run(counted->getConditionVariableDeclStmt());
    loop(counted->getCond(), counted->getBody(), counted->getInc());
  } else if (const auto *plain = dyn_cast<WhileStmt>(&statement)) {
    run(plain->getConditionVariableDeclStmt());
    loop(plain->getCond(), plain->getBody(), nullptr);
  } else if (const auto *repeat = dyn_cast<DoStmt>(&statement)) {
    loop(nullptr, repeat->getBody(), repeat->getCond());
  } else if (const auto *each = dyn_cast<CXXForRangeStmt>(&statement)) {
    // After one step, the iterator stands for any element.
    for (const Stmt *part : std::initializer_list<const Stmt *>{
             each->getInit(), each->getRangeStmt(), each->getBeginStmt(), each->getInc()})
      run(part);
    const std::size_t before = findings.size();
    run(each->getLoopVarStmt());
    for (Finding &finding : llvm::drop_begin(findings, before)) {
      finding.where = each->getRangeInit();
      finding.use = Use::Read;
    }
    loop(each->getCond(), each->getBody(), nullptr);
  } else if (const auto *cases = dyn_cast<SwitchStmt>(&statement)) {
    run(cases->getInit());
    run(cases->getConditionVariableDeclStmt());
    run(cases->getCond());
    jumps.push_back({false, aliases});
    run(cases->getBody());
    aliases.join(jumps.back().breaks);
    aliases.join(jumps.back().entry);
    jumps.pop_back();
  } else if (const auto *attempt = dyn_cast<CXXTryStmt>(&statement)) {
    Aliases thrown = aliases;
    run(attempt->getTryBlock());
    thrown.join(aliases);
    for (unsigned k = 0; k < attempt->getNumHandlers(); ++k)
      branch([] {},
             [&] {
               aliases = thrown;
               run(attempt->getHandler(k)->getHandlerBlock());
             });
  } else if (const auto *coroutine = dyn_cast<CoroutineBodyStmt>(&statement)) {
    run(coroutine->getBody());
  } else if (const auto *outlined = dyn_cast<CapturedStmt>(&statement)) {
    run(outlined->getCapturedStmt());
  } else {
    for (const Stmt *child : statement.children())
      run(child);
  }
}

void Walk::runJump(const Stmt &statement) {
  const auto innermost = [&](bool isLoop) {
    return llvm::find_if(llvm::reverse(jumps),
                         [&](const Jumps &to) { return to.isLoop == isLoop; });
  };
  if (const auto *label = dyn_cast<LabelStmt>(&statement)) {
    aliases.isReachable = true;
    aliases.forgetAll(label);
    return run(label->getSubStmt());
  }
  if (const auto *label = dyn_cast<SwitchCase>(&statement)) {
    aliases.join(innermost(false)->entry);
    return run(label->getSubStmt());
  }
  if (const auto *exit = dyn_cast<ReturnStmt>(&statement)) {
    const Expr *returned = exit->getRetValue();
    const std::size_t before = findings.size();
    const Value result = evaluate(returned);
    if (!frames.empty()) {
      frames.back().result.add(result);
      frames.back().returns.join(aliases);
    } else if (returned && isa<CXXConstructExpr, InitListExpr>(returned->IgnoreImplicit())) {
      // Elements that move into the result stay where they are, and are back before the caller
      // looks.
      findings.erase(std::remove_if(findings.begin() + before, findings.end(),
                                    [](const Finding &finding) {
                                      return finding.use == Use::Move &&
                                             isa<VarDecl>(finding.claim.keeper);
                                    }),
                     findings.end());
    } else if (returned && returned->isGLValue() && shapeOf(returned->getType()) == Shape::Plain) {
      use(Use::Read, result, *returned);
    }
  } else if (isa<BreakStmt>(statement) && !jumps.empty()) {
    jumps.back().breaks.join(aliases);
  } else if (isa<ContinueStmt>(statement) && innermost(true) != jumps.rend()) {
    innermost(true)->continues.join(aliases);
  }
  aliases.isReachable = false;
}

} // namespace gpuc::frontend
