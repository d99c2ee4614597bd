#include "frontend/openmp/survey.h"

#include "frontend/openmp/atomics.h"
#include "frontend/openmp/bodies.h"
#include "frontend/openmp/maps.h"
#include "frontend/openmp/regions.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Lex/Preprocessor.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

class PragmaLister : public PPCallbacks {
public:
  PragmaLister(const SourceManager &manager, llvm::DenseMap<SourceLocation, PragmaKey> &list)
      : sources(manager), pragmas(list) {}

  void PragmaDirective(SourceLocation pragma, PragmaIntroducerKind) override {
    pragmas[pragma] = keys.next(sources, pragma);
  }

private:
  const SourceManager &sources;
  llvm::DenseMap<SourceLocation, PragmaKey> &pragmas;
  PragmaKeys keys;
};

struct Instance {
  const OMPExecutableDirective *directive;
  const FunctionDecl *function;
};

/// For each directive's place, it has the instances of the function or the template around it.
using Instances = llvm::MapVector<SourceLocation, std::vector<Instance>>;

class DirectiveFinder : public DynamicRecursiveASTVisitor {
public:
  DirectiveFinder() { ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true; }

  bool VisitFunctionDecl(FunctionDecl *function) override {
    if (function->doesThisDeclarationHaveABody() && !function->isDependentContext() &&
        seen.insert(function).second) {
      const std::size_t earlier = found;
      search(function->getBody(), *function, false);
      if (found != earlier)
        functions.push_back(function);
    }
    return true;
  }

  /// These start threads, or would share a loop among them, and no other such is around them.
  Instances outermost;
  /// A kernel may reach these, through a call.
  Instances substituted;
  std::vector<const FunctionDecl *> functions;

private:
  void search(const Stmt *code, const FunctionDecl &function, bool isNested) {
    walk(code, [&](const Stmt &each) {
      const auto *directive = dyn_cast<OMPExecutableDirective>(&each);
      if (!directive)
        return !isa<LambdaExpr>(each);
      ++found;
      const OpenMPDirectiveKind kind = directive->getDirectiveKind();
      if (isa<OMPAtomicDirective>(each) ||
          (isa<OMPSimdDirective>(each) &&
           llvm::any_of(directive->clauses(), llvm::IsaPred<OMPPrivateClause, OMPReductionClause>)))
        substituted[each.getBeginLoc()].push_back({directive, &function});
      if (isNested || !(isOpenMPParallelDirective(kind) || isOpenMPTargetExecutionDirective(kind) ||
                        isOpenMPTeamsDirective(kind) || isOpenMPWorksharingDirective(kind)))
        return true;
      if (!isa<OMPSingleDirective>(each))
        outermost[each.getBeginLoc()].push_back({directive, &function});
      search(directive->getRawStmt(), function, true);
      return false;
    });
  }

  llvm::DenseSet<const FunctionDecl *> seen;
  std::size_t found = 0;
};

bool isOfferedLoop(const OMPExecutableDirective &directive) {
  return isa<OMPParallelForDirective, OMPParallelForSimdDirective, OMPParallelGenericLoopDirective,
             OMPTargetParallelForDirective, OMPTargetParallelForSimdDirective,
             OMPTargetParallelGenericLoopDirective, OMPTargetTeamsDistributeDirective,
             OMPTargetTeamsDistributeSimdDirective, OMPTargetTeamsDistributeParallelForDirective,
             OMPTargetTeamsDistributeParallelForSimdDirective, OMPTargetTeamsGenericLoopDirective>(
      directive);
}

class Translator {
public:
  Translator(const Tokens &recorded, const llvm::DenseMap<SourceLocation, PragmaKey> &keys,
             const ASTContext &ast, const Bans &banned)
      : tokens(recorded), pragmas(keys), context(ast), bans(banned) {}

  void offer(llvm::ArrayRef<Instance> instances) {
    const OMPExecutableDirective &directive = *instances.front().directive;
    const auto pragma = pragmas.find(directive.getBeginLoc());
    const std::size_t earlier = ledger.loops.size();
    try {
      if (pragma == pragmas.end())
        throw Stay{directive.getBeginLoc(), "its directive is not written as a pragma"};
      for (const std::string &name : {std::string(), nameOfInsertion(pragma->second)})
        if (const auto ban = bans.find(name); ban != bans.end())
          throw Stay{directive.getBeginLoc(), ban->second};
      // The first round finds what suits all instances.
      if (instances.size() > 1)
        for (const Instance &instance : instances)
          writeOffered(instance);
      rewrites.insertions[pragma->second] = {
          writeAlike(instances, [&](const Instance &each) { return writeOffered(each); })};
    } catch (const Stay &why) {
      ledger.keepOnly(earlier);
      ledger.refuse(directive, why, context.getSourceManager());
      // Every thread of a region would report a worksharing directive.
      if (pragma != pragmas.end() && !bans.contains("") &&
          !isa<OMPForDirective, OMPForSimdDirective, OMPSectionsDirective, OMPScopeDirective>(
              directive)) {
        Writer out(tokens, directive.getBeginLoc());
        writeStay(out << "if (", directive, why.reason);
        rewrites.insertions[pragma->second] = {(out << ") {} else").text};
      }
    }
  }

  void substitute(llvm::ArrayRef<Instance> instances) {
    const OMPExecutableDirective &directive = *instances.front().directive;
    const auto pragma = pragmas.find(directive.getBeginLoc());
    if (pragma == pragmas.end() || bans.contains(""))
      return;
    try {
      rewrites.insertions[pragma->second] = {
          writeAlike(instances, [&](const Instance &each) { return writeSubstitute(each); }), true};
      rewrites.substituted.insert(toLocation(context.getSourceManager(), directive.getBeginLoc()));
    } catch (const Stay &) {
      // A kernel that reaches the directive is refused, unless it can do without a substitute.
      return;
    }
  }

  Rewrites rewrites;
  Ledger ledger;

private:
  static Text writeAlike(llvm::ArrayRef<Instance> instances,
                         llvm::function_ref<Text(const Instance &)> write) {
    Text text = write(instances.front());
    for (const Instance &instance : instances.drop_front())
      if (write(instance) != text)
        throw Stay{instance.directive->getBeginLoc(),
                   "the instances of its template would need different kernels"};
    return text;
  }

  Text writeOffered(const Instance &instance) {
    const auto &[directive, function] = instance;
    const auto *region = dyn_cast<OMPParallelDirective>(directive);
    if (!region && !isOfferedLoop(*directive))
      throw Stay{directive->getBeginLoc(), isa<OMPForDirective, OMPForSimdDirective>(directive)
                                               ? "its parallel region is in another function"
                                               : "gpuc does not offload this directive"};
    const Clauses clauses = readClauses(*directive, tokens);
    Writer out(tokens, directive->getBeginLoc());
    out << "if (({ bool __gpuc_done = false;";
    writeSite(out, *directive);
    writeTeam(out << "if (const int __gpuc_threads =", *directive, clauses);
    out << ") {";
    if (region) {
      writeRegion(out, *region, clauses, *function, ledger);
      out << "__gpuc_done = true;";
    } else {
      writeOffer(out, *cast<OMPLoopDirective>(directive), clauses, *function, ledger);
    }
    out << "} __gpuc_done; })) {} else";
    return std::move(out.text);
  }

  Text writeSubstitute(const Instance &instance) {
    Writer out(tokens, instance.directive->getBeginLoc());
    if (const auto *atomic = dyn_cast<OMPAtomicDirective>(instance.directive)) {
      writeAtomic(out << "if (true) {", *atomic, context);
      out << "} else";
    } else {
      writeSerialPrefix(out, *cast<OMPLoopDirective>(instance.directive));
    }
    return std::move(out.text);
  }

  const Tokens &tokens;
  const llvm::DenseMap<SourceLocation, PragmaKey> &pragmas;
  const ASTContext &context;
  const Bans &bans;
};

} // namespace

Survey::Survey(Preprocessor &preprocessor) : tokens(preprocessor) {
  preprocessor.setTokenWatcher([this](const Token &token) { tokens.record(token); });
  preprocessor.addPPCallbacks(
      std::make_unique<PragmaLister>(preprocessor.getSourceManager(), pragmas));
}

Rewrites Survey::finish(ASTContext &context, const Bans &bans) const {
  DirectiveFinder finder;
  finder.TraverseAST(context);
  Translator translator(tokens, pragmas, context, bans);
  for (const auto &[place, instances] : finder.outermost)
    translator.offer(instances);
  for (const auto &[place, instances] : finder.substituted)
    translator.substitute(instances);
  translator.rewrites.loops = std::move(translator.ledger.loops);
  for (const FunctionDecl *function : finder.functions)
    llvm::append_range(translator.rewrites.errors, findTwoCopies(*function));
  return std::move(translator.rewrites);
}

} // namespace gpuc::frontend::openmp
