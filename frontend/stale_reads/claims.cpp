#include "frontend/stale_reads/claims.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/Builtins.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/FormatVariadic.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Without `this->`, `std::as_const` and `std::move`.
std::string spell(const Expr *expression, const ASTContext &context) {
  expression = expression->IgnoreUnlessSpelledInSource();
  // An implicit capture has the text of its `[=]`.
  if (const auto *name = dyn_cast<DeclRefExpr>(expression); name && !name->hasQualifier())
    return name->getDecl()->getNameAsString();
  if (const auto *call = dyn_cast<CallExpr>(expression))
    if (call->getBuiltinCallee() == Builtin::BIas_const || call->isCallToStdMove())
      return spell(call->getArg(0), context);

  std::string text =
      Lexer::getSourceText(CharSourceRange::getTokenRange(expression->getSourceRange()),
                           context.getSourceManager(), context.getLangOpts())
          .str();
  // A macro's body has no text of its own, and a message has one line.
  if (text.empty() || text.find('\n') != std::string::npos) {
    text.clear();
    llvm::raw_string_ostream out(text);
    expression->printPretty(out, nullptr, context.getPrintingPolicy());
  }
  return text.starts_with("this->") ? text.substr(6) : text;
}

/// `{0}` is the container, and `{1}` the `gpuc::resident`.
const char *messageFor(Use use) {
  switch (use) {
  case Use::Read:
    return "the host reads '{0}' while it is resident; use {1}.read({0})";
  case Use::Write:
    return "the host writes '{0}' while it is resident; use {1}.write({0}) or {1}.overwrite({0})";
  case Use::Copy:
    return "the host copies '{0}' while it is resident; pass it by reference, or copy from "
           "{1}.read({0})";
  case Use::Capture:
    return "the lambda copies '{0}' on the host while it is resident; capture it by reference";
  case Use::Resize:
    return "the host resizes '{0}' while it is resident; resize it before the scope of '{1}'";
  case Use::Assign:
    return "the host assigns to '{0}' while it is resident; copy into {1}.overwrite({0}), or "
           "assign it before the scope of '{1}'";
  case Use::Move:
    return "the host moves from '{0}' while it is resident; move it after the scope of '{1}'";
  case Use::Swap:
    return "the host swaps '{0}', which is resident, with a container that is not; make both "
           "resident";
  case Use::Destroy:
    return "the host destroys '{0}' while it is resident; end the scope of '{1}' first";
  case Use::KeepEarly:
    return "'{1}' keeps containers that have not been constructed yet; declare it after them";
  }
  llvm_unreachable("unknown use");
}

} // namespace

const Claim *Claims::find(Use use, const Value &value,
                          llvm::function_ref<bool(const Place &, const Place &)> meets) const {
  const bool onlyReads = use == Use::Read || use == Use::Copy || use == Use::Capture;
  const Claim *first = nullptr;
  for (const Place &place : value.places) {
    const auto found = std::find_if(rbegin(), rend(), [&](const Claim &claim) {
      if (claim.isOfBuffer() && use != Use::Read && use != Use::Write)
        return false;
      return !(onlyReads && claim.readOnly) && meets(claim.elements, place);
    });
    if (found == rend())
      return nullptr;
    // The order of places varies from run to run, and that of claims does not.
    if (!first || &*found < first)
      first = &*found;
  }
  return first;
}

const Claim *Claims::against(Use use, const Value &elements) const {
  return find(use, elements,
              [](const Place &claimed, const Place &used) { return claimed.contains(used); });
}

const Claim *Claims::againstAll(Use use, const Value &object) const {
  return find(use, object, [](const Place &claimed, const Place &used) {
    return claimed.contains(used) || used.owns(claimed);
  });
}

void report(ASTContext &context, const Finding &finding) {
  DiagnosticsEngine &engine = context.getDiagnostics();
  const auto emit = [&](DiagnosticsEngine::Level level, const Expr &where,
                        const std::string &text) {
    engine.Report(where.getBeginLoc(), engine.getCustomDiagID(level, "%0"))
        << text << where.getSourceRange();
  };
  const Claim &claim = finding.claim;
  const Value &used = finding.used;
  if (claim.isOfBuffer())
    return emit(DiagnosticsEngine::Error, *finding.where,
                llvm::formatv(finding.use == Use::Read
                                  ? "the host reads the buffer '{0}'; use {0}.read()"
                                  : "the host writes the buffer '{0}'; use {0}.write() or "
                                    "{0}.overwrite()",
                              claim.keeper->getName()));
  const std::string object = spell(claim.argument, context);
  const std::string claimed =
      object == "*this" && !claim.member.empty() ? claim.member.substr(1) : object + claim.member;
  // The fix names the one container that is used, which may be one of an array, or have been
  // swapped with the one that was claimed.
  const bool namesOwner = used.named && !used.alias &&
                          shapeOf(used.named->getType()) == Shape::Owner && !claim.alias &&
                          !claim.elements.endsWith(Step::Kind::Part);
  const std::string name = namesOwner ? spell(used.named, context) : claimed;

  emit(DiagnosticsEngine::Error, *finding.where,
       llvm::formatv(false, messageFor(finding.use), name, claim.keeper->getName()));
  if (used.alias && used.alias != claim.alias && !used.alias->getName().empty())
    emit(DiagnosticsEngine::Note, *used.aliasMade,
         llvm::formatv("'{0}' refers to '{1}' from here", used.alias->getName(), name));
  else if (claim.alias && !used.alias && used.named)
    emit(DiagnosticsEngine::Note, *claim.aliasMade,
         llvm::formatv("'{0}' refers to '{1}' from here", claim.alias->getName(),
                       spell(used.named, context)));
  for (const Expr *call : llvm::reverse(finding.calls))
    emit(DiagnosticsEngine::Note, *call, "the lambda runs on the host here");
  emit(DiagnosticsEngine::Note, *claim.argument,
       llvm::formatv("'{0}' is made resident{1} here", claimed, claim.readOnly ? " as const" : ""));
}

} // namespace gpuc::frontend
