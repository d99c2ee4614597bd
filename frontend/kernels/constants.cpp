#include "frontend/kernels/constants.h"

#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/StringExtras.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// In a longer table, each entry's address would spell a whole table again.
constexpr std::size_t mostFollowed = 16;

const APValue *constantValueOf(const VarDecl &declared) {
  const VarDecl *variable = &declared;
  if (!declared.getType().isConstant(declared.getASTContext()) || isa<ParmVarDecl>(declared))
    return nullptr;
  const Expr *init = declared.getAnyInitializer(variable);
  return init && !init->isValueDependent() && variable->hasConstantInitialization()
             ? variable->evaluateValue()
             : nullptr;
}

/// No two parses share an address, so what it leads to stands for it. Tables may point at each
/// other, so only one address is followed.
void spellValue(const APValue &value, llvm::SmallVectorImpl<char> &text, bool follows = true) {
  if (value.isLValue() && follows) {
    const APValue::LValueBase base = value.getLValueBase();
    if (const auto *literal = dyn_cast_or_null<StringLiteral>(base.dyn_cast<const Expr *>()))
      return llvm::append_range(text, "\"" + literal->getBytes().str() + "\"");
    const auto *variable = dyn_cast_or_null<VarDecl>(base.dyn_cast<const ValueDecl *>());
    if (const APValue *target = variable ? constantValueOf(*variable) : nullptr)
      return spellValue(*target, text, false);
  }
  if (value.isInt())
    return value.getInt().toString(text);
  if (value.isFloat())
    return value.getFloat().toString(text);
  llvm::SmallVector<const APValue *> parts;
  if (value.isArray()) {
    for (unsigned k = 0; k < value.getArrayInitializedElts(); ++k)
      parts.push_back(&value.getArrayInitializedElt(k));
    if (value.hasArrayFiller())
      parts.push_back(&value.getArrayFiller());
  } else if (value.isStruct()) {
    for (unsigned k = 0; k < value.getStructNumBases(); ++k)
      parts.push_back(&value.getStructBase(k));
    for (unsigned k = 0; k < value.getStructNumFields(); ++k)
      parts.push_back(&value.getStructField(k));
  } else if (value.isUnion() && value.getUnionField()) {
    parts.push_back(&value.getUnionValue());
  }
  text.push_back('{');
  for (const APValue *part : parts) {
    if (text.back() != '{')
      text.append({',', ' '});
    spellValue(*part, text, follows && parts.size() <= mostFollowed);
  }
  text.push_back('}');
}

std::string spelledValue(const APValue &value) {
  llvm::SmallString<32> text;
  spellValue(value, text);
  return text.str().str();
}

/// Of a long table, this shows the part around `at`.
std::string excerpt(llvm::StringRef text, std::size_t at) {
  constexpr std::size_t most = 60;
  const std::size_t start = at < most / 2 ? 0 : text.rfind(' ', at - most / 4) + 1;
  return (start == 0 ? "" : "... ") + text.substr(start, most).str() +
         (start + most < text.size() ? " ..." : "");
}

} // namespace

class ConstantFinder::Visitor : public DynamicRecursiveASTVisitor {
public:
  Visitor(ConstantFinder &finder, const FunctionDecl &searched)
      : owner(finder), context(finder.context), sources(context.getSourceManager()),
        function(searched) {
    ShouldVisitImplicitCode = true;
  }

  // A lambda's body is searched if a kernel calls it.
  bool TraverseLambdaExpr(LambdaExpr *) override { return true; }
  bool TraverseCXXRecordDecl(CXXRecordDecl *) override { return true; }

  bool VisitDeclRefExpr(DeclRefExpr *use) override { return addNamed(*use, *use->getDecl()); }
  bool VisitMemberExpr(MemberExpr *use) override { return addNamed(*use, *use->getMemberDecl()); }
  bool VisitUnaryExprOrTypeTraitExpr(UnaryExprOrTypeTraitExpr *use) override { return add(*use); }
  bool VisitSubstNonTypeTemplateParmExpr(SubstNonTypeTemplateParmExpr *use) override {
    return add(*use);
  }
  bool VisitIntegerLiteral(IntegerLiteral *use) override { return addFromMacro(*use); }
  bool VisitFloatingLiteral(FloatingLiteral *use) override { return addFromMacro(*use); }

  bool VisitCallExpr(CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    return !callee || !callee->isConstexpr() || call->getNumArgs() != 0 || add(*call);
  }

private:
  bool addFromMacro(const Expr &literal) {
    return !literal.getExprLoc().isMacroID() || add(literal);
  }

  bool add(const Expr &use) {
    if (Expr::EvalResult result; !use.isInstantiationDependent() &&
                                 use.getType()->isArithmeticType() &&
                                 use.EvaluateAsRValue(result, context))
      note(use, "", spelledValue(result.Val));
    return true;
  }

  /// The function's own locals are none of the host's business.
  bool addNamed(const Expr &use, const ValueDecl &decl) {
    if (!isa<VarDecl, EnumConstantDecl>(decl) || decl.getDeclContext() == &function)
      return true;
    const auto [known, isNew] = owner.values.try_emplace(&decl);
    if (const auto *variable = dyn_cast<VarDecl>(&decl); isNew && !variable) {
      known->second = spelledValue(APValue(cast<EnumConstantDecl>(decl).getInitVal()));
    } else if (const APValue *value = isNew ? constantValueOf(*variable) : nullptr) {
      known->second = spelledValue(*value);
    }
    if (known->second.empty())
      return true;
    // A long table is copied once.
    if (known->second.size() < 64)
      note(use, "", known->second);
    if (isNew)
      note(use, decl.getQualifiedNameAsString(), known->second);
    return true;
  }

  void note(const Expr &use, std::string key, const std::string &value) {
    const CharSourceRange range = sources.getExpansionRange(use.getSourceRange());
    if (range.isInvalid())
      return;
    const abi::Location location = toLocation(sources, range.getBegin());
    std::string name =
        Lexer::getSourceText(range, sources, context.getLangOpts()).take_front(80).str();
    if (key.empty())
      key = location.fileAndLine() + ":" + std::to_string(location.column) + " " + name;
    owner.constants.try_emplace(key, ConstantUse{std::move(name), location, {}})
        .first->second.values.insert(value);
  }

  ConstantFinder &owner;
  ASTContext &context;
  const SourceManager &sources;
  const FunctionDecl &function;
};

void ConstantFinder::search(const FunctionDecl &function) {
  Visitor visitor(*this, function);
  visitor.TraverseStmt(function.getBody());
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
    for (CXXCtorInitializer *initialiser : constructor->inits())
      visitor.TraverseStmt(initialiser->getInit());
}

std::vector<abi::Diagnostic> compareConstants(const Constants &host, const Constants &device) {
  std::vector<abi::Diagnostic> errors;
  std::set<std::string> reported;
  for (const auto &[key, use] : device) {
    const auto ours = host.find(key);
    if (ours == host.end())
      continue;
    const auto firstNotIn = [](const std::set<std::string> &some,
                               const std::set<std::string> &others) {
      return llvm::find_if(some, [&](const std::string &each) { return !others.contains(each); });
    };
    const auto theirs = firstNotIn(use.values, ours->second.values);
    const auto own = firstNotIn(ours->second.values, use.values);
    // An instance of a template may exist in one parse alone.
    if (theirs == use.values.end() || own == ours->second.values.end() ||
        !reported.insert(use.name).second)
      continue;
    const std::size_t at = std::ranges::mismatch(*own, *theirs).in1 - own->begin();
    errors.push_back({use.location,
                      "'" + use.name + "' has two values: " + excerpt(*own, at) +
                          " on the host, and " + excerpt(*theirs, at) +
                          " in kernels; make it the same with and without __GPUC_DEVICE__ and the "
                          "macros of the CPU's vector units, or capture a variable with the host's "
                          "value",
                      {}});
  }
  return errors;
}

} // namespace gpuc::frontend
