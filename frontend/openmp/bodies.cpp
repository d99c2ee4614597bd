#include "frontend/openmp/bodies.h"

#include "abi/print_format.h"
#include "frontend/openmp/atomics.h"
#include "frontend/openmp/nests.h"
#include "frontend/openmp/plain_loops.h"
#include "frontend/openmp/reductions.h"

#include <clang/AST/Attr.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Makes a `printf` of an `fprintf` to one of the two standard streams.
void translatePrint(Writer &out, const CallExpr &call) {
  const Variable stream = variableOf(call.getArg(0));
  if (!isa_and_nonnull<VarDecl>(stream) || !cast<VarDecl>(stream)->isExternC() ||
      !llvm::is_contained({"stdout", "stderr"}, stream->getName()))
    return;
  const std::size_t format = out.tokens.ofExpression(*call.getArg(0)).end + 1;
  if (out.tokens[format].is(tok::string_literal))
    out.edit({out.tokens.at(call.getBeginLoc()), format}, [&out, stream] {
      out << "::printf(";
      out.quote(stream->getName() == "stderr" ? abi::errorStreamPrefix : "");
    });
}

void translateCall(Writer &out, const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  if (callee && callee->hasAttr<OMPDeclareVariantAttr>())
    throw Stay{call.getBeginLoc(), "it calls a function that has variants"};
  if (!callee || !callee->getIdentifier() || !callee->isExternC())
    return;
  if (callee->getName().starts_with("omp_"))
    throw Stay{call.getBeginLoc(), "it calls '" + callee->getNameAsString() + "'"};
  if (callee->getName() == "fprintf" && call.getNumArgs() > 1)
    translatePrint(out, call);
}

/// Only the tokens show it, since Clang makes a variable of a private `this->member`.
bool isPlainName(const Tokens &tokens, const Expr &use) {
  const auto *name = dyn_cast<DeclRefExpr>(&use);
  return !(name && (name->hasQualifier() || name->hasExplicitTemplateArgs())) &&
         !tokens[tokens.at(use.getExprLoc()) - 1].isOneOf(tok::coloncolon, tok::arrow, tok::period);
}

/// The copy of a reference is a value, and that of a reduction's section is a reference.
void refuseDeclaredType(const Tokens &tokens, Span code, const ValueDecl &variable) {
  const QualType type = variable.getType();
  if (!type->isReferenceType() && !type->isArrayType() && !type->isPointerType())
    return;
  for (std::size_t k = code.begin; k < code.end; ++k)
    if (tokens[k].is(tok::kw_decltype) && tokens[k + 3].is(tok::r_paren) &&
        (tokens[k + 2].is(tok::kw_auto) || tokens.spelling(k + 2) == variable.getName()))
      throw Stay{tokens[k].getLocation(),
                 "it may take the declared type of the private variable '" +
                     variable.getNameAsString() + "'"};
}

} // namespace

void refuseStatics(const Stmt &statement) {
  const auto *declarations = dyn_cast<DeclStmt>(&statement);
  if (declarations && llvm::any_of(declarations->decls(), [](const Decl *each) {
        const auto *variable = dyn_cast<VarDecl>(each);
        return variable && variable->isStaticLocal() &&
               !(variable->getType().isConstantStorage(each->getASTContext(), true, true) &&
                 variable->hasConstantInitialization());
      }))
    throw Stay{statement.getBeginLoc(), "it declares a static variable"};
}

void translateBody(Writer &out, const Stmt &body, const Variables &reduced,
                   const ASTContext &context) {
  walk(&body, [&](const Stmt &each) {
    if (const auto *call = dyn_cast<CallExpr>(&each))
      translateCall(out, *call);
    refuseStatics(each);
    const auto *directive = dyn_cast<OMPExecutableDirective>(&each);
    if (!directive)
      return true;
    if (const auto *atomic = dyn_cast<OMPAtomicDirective>(directive))
      out.edit(out.tokens.ofStatement(each),
               [&out, &context, atomic] { writeAtomic(out, *atomic, context); });
    else if (runsSerially(*directive))
      out.edit(out.tokens.ofPragma(*directive), [&out, directive, reduced] {
        writeSerialPrefix(out, *cast<OMPLoopDirective>(directive), reduced);
      });
    else
      throw Stay{each.getBeginLoc(), "it holds the directive " + nameOf(*directive)};
    return true;
  });
}

void requirePlainNames(const Tokens &tokens, const OMPExecutableDirective &directive,
                       const Variables &hidden) {
  walk(&directive, [&](const Stmt &each) {
    const Variable variable =
        isa<DeclRefExpr, MemberExpr>(each) ? variableOf(cast<Expr>(&each)) : nullptr;
    if (hidden.contains(variable) && !isPlainName(tokens, *cast<Expr>(&each)))
      throw Stay{each.getBeginLoc(), "it names the private variable '" +
                                         variable->getNameAsString() +
                                         "' with a qualifier or with 'this'"};
    return true;
  });
  for (const Variable variable : hidden)
    refuseDeclaredType(tokens, tokens.ofStatement(directive), *variable);
}

void writeSerialPrefix(Writer &out, const OMPLoopDirective &directive, const Variables &reduced) {
  // The others leave their counters at their ends.
  Variables hidden =
      isa<OMPParallelForDirective>(directive) ? outerCountersOf(directive) : Variables();
  for (const OMPClause *clause : directive.clauses()) {
    if (isa<OMPPrivateClause>(clause))
      for (const Stmt *item : clause->children())
        hidden.insert(variableOf(cast<Expr>(item)));
    else if (!holdsInOrder(*clause, directive))
      throw Stay{clause->getBeginLoc(),
                 "its inner " + nameOf(directive) + " has the clause '" +
                     llvm::omp::getOpenMPClauseName(clause->getClauseKind()).str() + "'"};
  }
  if (hidden.contains(nullptr))
    throw Stay{directive.getBeginLoc(), "gpuc does not know this form of a private variable"};
  requirePlainNames(out.tokens, directive, hidden);
  for (const Variable variable : hidden)
    out << "if (" << alignedAs(*variable) << library
        << "plain<decltype(" + variable->getName() + ")> " + variable->getName() +
               "; false) {} else ";
  for (const OMPReductionClause *clause : directive.getClausesOfKind<OMPReductionClause>()) {
    for (const Expr *item : clause->varlist()) {
      const Variable variable = arrayOf(item);
      if (reduced.contains(variable))
        continue;
      if (!mayBePartial(*clause, *item))
        throw Stay{item->getExprLoc(), "its inner " + nameOf(directive) + " reduces '" +
                                           variable->getNameAsString() +
                                           "', of which an item cannot have a copy"};
      requirePlainNames(out.tokens, directive, Variables(llvm::from_range, std::array{variable}));
      writePartial(out, *clause, variable);
    }
  }
}

} // namespace gpuc::frontend::openmp
