gpuc_add_part(
  gpuc_frontend STATIC
  PRECOMPILE clang/AST/ASTContext.h clang/AST/DeclTemplate.h clang/AST/ExprCXX.h
             clang/Frontend/CompilerInstance.h clang/Lex/Preprocessor.h clang/Sema/Sema.h
             llvm/IR/Module.h)
target_link_libraries(gpuc_frontend PUBLIC gpuc_clang)
