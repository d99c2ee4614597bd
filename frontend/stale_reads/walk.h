// Follows what the host does in one function, in the order in which it runs.
//
// Each expression gives a `Value`: for an lvalue the places that it may be, and for a pointer, an
// iterator or a view the places that it may refer to. Where paths meet, the sets are joined, and a
// use is refused only if all of its places are resident. So whatever the walk cannot follow is
// accepted, and left to -fgpuc-check.
//
// A lambda's body is entered where the host calls it, which is why a kernel's never is. The user's
// other functions are not entered: they may launch.
#pragma once

#include "frontend/kernels/resident_objects.h"
#include "frontend/stale_reads/call_graph.h"
#include "frontend/stale_reads/claims.h"
#include "frontend/stale_reads/sizes.h"

#include <clang/AST/ExprCXX.h>

namespace gpuc::frontend {

class Walk {
public:
  Walk(clang::ASTContext &ast, CallGraph &calls, const KeptMembers &members);

  /// Runs a constructor's initialisers, which make the claims of its class's members.
  void construct(const clang::CXXConstructorDecl &constructor);
  /// Does that for a class whose constructors are in another file, by the members' own
  /// initialisers.
  void constructByDefault(const clang::CXXRecordDecl &record);
  /// Leaves what holds of the constructed object at the start of any of its methods.
  void age(const clang::CXXRecordDecl &record);
  void run(const clang::Stmt *statement);

  /// Whether it has ended early, at its limit.
  [[nodiscard]] bool hasGivenUp() const { return stepsLeft <= 0; }

  std::vector<Finding> findings;

private:
  struct Argument {
    const clang::Expr *expression;
    Value value;
    /// Of the object, even where the expression is the pointer before a `->`.
    clang::QualType type;
    bool isLvalue;
    /// Whether the callee may change the object.
    bool isMutable = false;
  };
  struct Call {
    const clang::Expr &expression;
    const clang::FunctionDecl *callee = nullptr;
    /// For a function object of `std::ranges`, that of the object.
    llvm::StringRef name = {};
    clang::OverloadedOperatorKind symbol = clang::OO_None;
    /// The object comes first, if there is one.
    llvm::SmallVector<Argument, 4> arguments = {};
    bool hasObject = false;
  };
  /// A running lambda.
  struct Frame {
    const clang::LambdaExpr *lambda;
    const clang::Expr *call;
    Value result = {};
    Aliases returns = Aliases::unreachable();
  };
  /// Where the jumps out of a loop or a `switch` arrive.
  struct Jumps {
    bool isLoop;
    Aliases entry;
    Aliases breaks = Aliases::unreachable();
    Aliases continues = Aliases::unreachable();
  };

  // walk_statements.cpp
  void scoped(llvm::function_ref<void()> body);
  void branch(llvm::function_ref<void()> one, llvm::function_ref<void()> other);
  void loop(const clang::Stmt *condition, const clang::Stmt *body, const clang::Stmt *step);
  void runControl(const clang::Stmt &statement);
  void runJump(const clang::Stmt &statement);

  // walk_declarations.cpp
  void declare(const clang::VarDecl &variable);
  void initialise(const Place &place, clang::QualType type, const clang::Expr &initialiser,
                  const clang::ValueDecl *name);
  void bind(const Value &handle, Step::Kind link, Value target, const clang::ValueDecl *name,
            const clang::Expr &where);
  void claim(const clang::ValueDecl &keeper, const clang::Expr &initialiser);
  void claim(Claim made, const Value &container, clang::QualType type);
  void claimMembers(const Claim &made, const Value &object, const clang::CXXRecordDecl &record);

  // walk_expressions.cpp
  Value evaluate(const clang::Expr *expression);
  Value evaluateName(const clang::DeclRefExpr &name);
  Value evaluateCast(const clang::CastExpr &cast);
  Value evaluateUnary(const clang::UnaryOperator &unary);
  Value evaluateBinary(const clang::BinaryOperator &binary);
  Value evaluateLambda(const clang::LambdaExpr &lambda);
  /// The lambda that a closure or a `std::function` runs, if it is written in this function.
  const clang::LambdaExpr *lambdaIn(const Argument &callable);
  Value runLambda(const clang::FunctionDecl &body, const clang::Expr &call,
                  llvm::ArrayRef<Argument> arguments);
  /// Tells what an expression gives now from what it gives in another round or call.
  [[nodiscard]] std::uint64_t idOf(const clang::Expr *origin) const;
  [[nodiscard]] Value unknown(const clang::Expr *origin) const;
  Value move(const Value &iterator, const clang::Expr &cause);
  Argument argument(const clang::Expr &expression);
  Value elementsOf(const Argument &container);
  void use(Use how, const Value &elements, const clang::Expr &where);
  void useAll(Use how, const Argument &object, const clang::Expr &where);
  void refuse(Use how, const Claim *claim, const Value &used, const clang::Expr &where);

  // walk_calls.cpp
  Value evaluateCall(const clang::CallExpr &expression);
  Value evaluateConstruction(const clang::CXXConstructExpr &expression);
  void addArguments(Call &call, llvm::ArrayRef<const clang::Expr *> written);
  Value callUsers(const Call &call);
  void passElements(const Call &call);
  void callStandard(const Call &call);
  void runAlgorithm(const Call &call);
  void runCallbacks(const Call &call);

  // walk_containers.cpp
  std::optional<Value> callOnContainer(const Call &call);
  std::optional<Value> changeContainer(const Call &call);
  Value makeView(const Call &call);
  Value takePart(const Call &call);
  void assign(const Call &call);
  void swap(const Call &call);

  clang::ASTContext &context;
  CallGraph &graph;
  const KeptMembers &kept;
  Aliases aliases;
  Claims claims;
  Sizes sizes;
  /// The variables and temporaries in scope.
  std::vector<const void *> locals;
  /// The global pointers and views that have been named, which any function may change.
  Value globals;
  std::vector<Frame> frames;
  std::vector<Jumps> jumps;
  llvm::DenseMap<const clang::CXXRecordDecl *, const clang::LambdaExpr *> lambdas;
  /// A hash of the rounds of the running loops, and of the calls of the running lambdas.
  std::uint64_t moment = 0;
  Value self = Value(Place{});
  /// Nested loops and lambdas are walked many times over. When this runs out, the walk ends.
  long stepsLeft = 2'000'000;
};

} // namespace gpuc::frontend
