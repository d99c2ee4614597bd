#include "frontend/kernels/type_graph.h"

#include "abi/names.h"
#include "frontend/library/traits.h"
#include "frontend/openmp/rewrites.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Sema/Sema.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
using abi::Extent;
using abi::TypeId;
using Kind = abi::Type::Kind;

void forbid(abi::Type &node, Refusal refusal) {
  node.kind = Kind::Forbidden;
  node.reason = std::move(refusal.reason);
  node.fix = std::move(refusal.fix);
}

bool hasSize(QualType type) {
  return !type->isIncompleteType() && !type->isFunctionType() && type->isConstantSizeType();
}

bool isReserved(llvm::StringRef name) { return name.starts_with("_M_") || name.starts_with("__"); }

/// A private member of one of gpuc's types, whose name would tell the user nothing.
bool isOurOwn(const FieldDecl &field) {
  const auto *scope = dyn_cast<NamespaceDecl>(field.getParent()->getDeclContext());
  return scope && scope->getName() == abi::names::library && field.getName().ends_with("_") &&
         field.getName() != abi::names::divisionField;
}

/// A base class that is told its derived class, as Eigen's are, reaches into it.
QualType mostDerived(const ASTContext &context, QualType type) {
  const auto *base = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (!base)
    return type;
  for (const TemplateArgument &argument : base->getTemplateArgs().asArray()) {
    if (argument.getKind() != TemplateArgument::Type)
      continue;
    const CXXRecordDecl *derived = argument.getAsType()->getAsCXXRecordDecl();
    while (derived && derived->hasDefinition() && !declaresSameEntity(derived, base)) {
      const auto *next = llvm::find_if(derived->bases(), [&](const CXXBaseSpecifier &each) {
        const CXXRecordDecl *parent = each.getType()->getAsCXXRecordDecl();
        return !each.isVirtual() &&
               (declaresSameEntity(parent, base) || parent->isDerivedFrom(base)) &&
               context.getASTRecordLayout(derived).getBaseClassOffset(parent).isZero();
      });
      derived = next == derived->bases_end() ? nullptr : next->getType()->getAsCXXRecordDecl();
    }
    if (declaresSameEntity(derived, base))
      return argument.getAsType();
  }
  return type;
}

/// The standard algorithms hold the program's function by a name that would tell it nothing.
bool wrapsFunction(const FieldDecl &capture) {
  const auto *scope = dyn_cast<NamespaceDecl>(capture.getParent()->getEnclosingNamespaceContext());
  const CXXRecordDecl *held = capture.getType()->getAsCXXRecordDecl();
  return scope && scope->getName() == abi::names::stdpar && held &&
         !held->lookup(held->getASTContext().DeclarationNames.getCXXOperatorName(OO_Call)).empty();
}

std::string captureName(const LambdaCapture &capture) {
  if (capture.capturesThis())
    return "this";
  return capture.capturesVariable()
             ? openmp::nameForUsers(capture.getCapturedVar()->getNameAsString())
             : "";
}

} // namespace

TypeGraph::TypeGraph(Sema &semantics, abi::Signatures &output,
                     std::vector<abi::Diagnostic> &problems)
    : sema(semantics), context(semantics.getASTContext()), signatures(output), errors(problems),
      keys(context) {}

std::string TypeGraph::whyNotFlat(QualType type) {
  type = context.getBaseElementType(type).getAtomicUnqualifiedType();
  if (!hasSize(type))
    return "it is incomplete";
  if (type->isPointerType() || type->isMemberPointerType())
    return "it is a pointer";
  if (type->isReferenceType())
    return "it is a reference";
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record)
    return "";
  if (const auto found = flatness.find(record); found != flatness.end())
    return found->second;

  const auto explain = [&]() -> std::string {
    if (findContainer(*record) || findRefusal(*record))
      return "it holds a pointer";
    if (record->isDynamicClass())
      return "it has virtual functions or bases";
    for (const CXXBaseSpecifier &base : record->bases())
      if (std::string why = whyNotFlat(base.getType()); !why.empty())
        return why;
    for (const FieldDecl *field : record->fields()) {
      std::string why = whyNotFlat(field->getType());
      if (why.empty())
        continue;
      if (field->getName().empty() || isReserved(field->getName()))
        return why.starts_with("it is") ? "it holds a pointer" : why;
      const std::string member = "its member '" + field->getNameAsString();
      constexpr llvm::StringRef inner = "its member '";
      return why.starts_with(inner) ? member + "." + why.substr(inner.size())
                                    : member + "'" + why.substr(2);
    }
    return record->hasTrivialDestructor() ? "" : "it has a destructor";
  };
  const std::string why = explain();
  return flatness[record] = why;
}

TypeId TypeGraph::push(abi::Type type) {
  signatures.types.push_back(std::move(type));
  return signatures.types.size() - 1;
}

abi::Type TypeGraph::blank(QualType type) {
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.AnonymousTagLocations = false;
  abi::Type node;
  node.key = keys.of(type);
  node.name = type.getAsString(policy);
  if (type->isReferenceType())
    type = context.VoidPtrTy;
  if (hasSize(type)) {
    node.bytes = context.getTypeSizeInChars(type).getQuantity();
    node.alignment = context.getTypeAlignInChars(type).getQuantity();
  }
  return node;
}

TypeId TypeGraph::add(QualType type) {
  Qualifiers dropped;
  type = context.getUnqualifiedArrayType(type.getCanonicalType(), dropped).getCanonicalType();
  if (const auto found = known.find(type.getTypePtr()); found != known.end())
    return found->second;
  // The node exists before its parts do, since references can lead back to it.
  abi::Type node = blank(type);
  const TypeId id = known[type.getTypePtr()] = push(node);
  describe(type, node);
  signatures.types[id] = std::move(node);
  return id;
}

void TypeGraph::describe(QualType type, abi::Type &node) {
  if (type->isReferenceType())
    return describeReference(type->getPointeeType(), node);
  if (type->isPointerType())
    return describePointer(type->getPointeeType(), node);
  if (type->isMemberPointerType())
    return forbid(node, refusePointer(type));
  node.isFlat = whyNotFlat(type).empty();
  if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    node.kind = Kind::Array;
    node.element = add(array->getElementType());
  } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl()) {
    if (std::optional<Refusal> refusal = findRefusal(*record))
      forbid(node, *refusal);
    else if (const Container *container = findContainer(*record))
      describeContainer(*record, *container, node);
    else if (record->isUnion() && !node.isFlat)
      forbid(node, {"is a union, optional or variant whose contents are not flat",
                    "bind a reference to the contents before the launch, and capture that"});
    else
      describeRecord(*record, node);
  } else if (!node.isFlat) {
    forbid(node, refusePointer(type.getAtomicUnqualifiedType()));
  }
}

/// A pointer to a class counts as one to a single object, until a kernel is seen to index it.
void TypeGraph::describePointer(QualType pointee, abi::Type &node) {
  if (pointee->isFunctionType())
    return describeDispatch(node);
  const RecordDecl *record = hasSize(pointee) ? pointee->getAsRecordDecl() : nullptr;
  const bool isObject = record && !record->hasFlexibleArrayMember();
  node.kind = isObject ? Kind::Reference : Kind::Begin;
  node.isReadOnly = pointee.isConstQualified();
  node.element = add(isObject           ? mostDerived(context, pointee)
                     : hasSize(pointee) ? pointee
                                        : context.CharTy);
  node.extent = {isObject ? Extent::Kind::Pointee : Extent::Kind::Allocation,
                 signatures.types[node.element].bytes};
}

void TypeGraph::describeDispatch(abi::Type &node) {
  if (!callees) {
    abi::Type table;
    table.key = "vtable";
    table.bytes = abi::calleesOffset;
    forbid(table,
           {"is a host object, and the kernel uses its virtual base, or makes a virtual call on "
            "it whose target it chooses itself or cannot run",
            "define the function in this file or in a header; for objects that the item "
            "chooses, switch on a tag"});
    abi::Type all;
    all.kind = Kind::Record;
    all.key = "callees";
    all.bytes = table.bytes;
    all.fields.push_back({"", push(table), 0, table.bytes, 0, 0, {}});
    callees = push(std::move(all));
  }
  node.kind = Kind::Reference;
  node.element = *callees;
  node.extent.kind = Extent::Kind::Dispatch;
}

void TypeGraph::describeReference(QualType pointee, abi::Type &node) {
  if (const auto *array = context.getAsIncompleteArrayType(pointee))
    return describePointer(array->getElementType(), node);
  if (!hasSize(pointee))
    return describePointer(pointee, node);
  pointee = mostDerived(context, pointee);
  node.kind = Kind::Reference;
  node.element = add(pointee);
  node.extent.unit = context.getTypeSizeInChars(pointee).getQuantity();
}

abi::Field TypeGraph::describeField(const FieldDecl &field) {
  abi::Field result;
  const std::uint64_t bits = context.getFieldOffset(&field);
  if (!isReserved(field.getName()) && !isOurOwn(field))
    result.name = field.getNameAsString();
  result.offset = bits / 8;
  result.location = toLocation(context.getSourceManager(), field.getLocation());
  // A flexible array member has no bytes, so a use of it lies outside the object.
  result.type = add(hasSize(field.getType()) ? field.getType() : context.CharTy);
  if (field.isBitField()) {
    result.bitWidth = field.getBitWidthValue();
    result.bitOffset = bits % 8;
    result.bytes = (result.bitOffset + result.bitWidth + 7) / 8;
  } else if (field.isPotentiallyOverlapping()) {
    result.bytes = field.isZeroSize(context)
                       ? 0
                       : context.getTypeInfoDataSizeInChars(field.getType()).Width.getQuantity();
  } else if (hasSize(field.getType())) {
    result.bytes = signatures.types[result.type].bytes;
  }
  return result;
}

void TypeGraph::describeRecord(const CXXRecordDecl &record, abi::Type &node) {
  const ASTRecordLayout &layout = context.getASTRecordLayout(&record);
  node.kind = Kind::Record;
  node.isLambda = record.isLambda();
  if (record.isDynamicClass() && (!layout.getPrimaryBase() || layout.isPrimaryBaseVirtual())) {
    abi::Type table = blank(context.VoidPtrTy);
    table.key = "vptr";
    describeDispatch(table);
    node.fields.push_back({"", push(table), 0, table.bytes, 0, 0, {}});
  }
  for (const CXXBaseSpecifier &base : record.bases()) {
    const CXXRecordDecl *parent = base.getType()->getAsCXXRecordDecl();
    if (base.isVirtual() || parent->isEmpty())
      continue;
    abi::Field &field = node.fields.emplace_back();
    field.type = add(base.getType());
    field.offset = layout.getBaseClassOffset(parent).getQuantity();
    field.bytes = context.getASTRecordLayout(parent).getNonVirtualSize().getQuantity();
    field.location = toLocation(context.getSourceManager(), base.getBaseTypeLoc());
  }

  const auto counted = node.isFlat || node.isLambda
                           ? llvm::DenseMap<const FieldDecl *, CXXMethodDecl *>()
                           : findCountFunctions(sema, record, errors);
  for (const FieldDecl *member : record.fields()) {
    abi::Field field = describeField(*member);
    if (node.isLambda) {
      const LambdaCapture &capture = record.captures_begin()[member->getFieldIndex()];
      field.name = wrapsFunction(*member) ? "" : captureName(capture);
      field.location = toLocation(context.getSourceManager(), capture.getLocation());
      if (capture.getCaptureKind() == LCK_This)
        field.type = add(context.getLValueReferenceType(member->getType()->getPointeeType()));
    } else if (CXXMethodDecl *counter = counted.lookup(member)) {
      field.type = addCounted(*member, field.offset, *counter);
    }
    node.fields.push_back(std::move(field));
  }
}

void TypeGraph::flatten(const CXXRecordDecl &record, std::uint64_t offset,
                        std::vector<Leaf> &leaves) const {
  const ASTRecordLayout &layout = context.getASTRecordLayout(&record);
  for (const CXXBaseSpecifier &base : record.bases())
    if (const CXXRecordDecl *parent = base.getType()->getAsCXXRecordDecl(); !base.isVirtual())
      flatten(*parent, offset + layout.getBaseClassOffset(parent).getQuantity(), leaves);
  for (const FieldDecl *field : record.fields()) {
    const std::uint64_t start = offset + context.getFieldOffset(field) / 8;
    if (const CXXRecordDecl *member = field->getType()->getAsCXXRecordDecl())
      flatten(*member, start, leaves);
    else
      leaves.push_back({field, start});
  }
}

abi::Type TypeGraph::buffer(QualType pointer, std::string key) {
  const QualType element = pointer->getPointeeType();
  abi::Type node = blank(pointer);
  node.key = std::move(key);
  if (hasSize(element)) {
    node.kind = Kind::Begin;
    node.element = add(element);
    node.extent.unit = signatures.types[node.element].bytes;
    node.isReadOnly = element.isConstQualified();
  } else {
    forbid(node, {"has elements of the incomplete type '" + blank(element).name + "'",
                  "include its definition"});
  }
  return node;
}

void TypeGraph::describeContainer(const CXXRecordDecl &record, const Container &container,
                                  abi::Type &node) {
  std::vector<Leaf> leaves;
  flatten(record, 0, leaves);
  const auto named = [&](llvm::ArrayRef<llvm::StringRef> names) {
    const auto found = llvm::find_if(
        leaves, [&](Leaf leaf) { return llvm::is_contained(names, leaf.field->getName()); });
    return found == leaves.end() ? nullptr : &*found;
  };
  const Leaf *begin = named(container.pointer);
  const Leaf *end = named(container.end);
  const Leaf *count = named(container.count);
  const auto arguments = cast<ClassTemplateSpecializationDecl>(record).getTemplateArgs().asArray();
  const bool hasFixedLength =
      container.name == "std::span" && !count && !arguments.back().getAsIntegral().isAllOnes();
  if (!begin || !begin->field->getType()->isPointerType() ||
      !(end || count || hasFixedLength || container.isReference))
    return forbid(node, {"is a " + container.name.str() + " whose layout gpuc does not know",
                         "capture a gpuc::view of its elements"});

  abi::Type first = blank(begin->field->getType());
  if (container.isReference) {
    first.key = node.key + "#begin";
    describeReference(begin->field->getType()->getPointeeType(), first);
  } else {
    first = buffer(begin->field->getType(), node.key + "#begin");
    first.isOwned = container.ownsElements;
    first.isVouched = container.isVouched;
    if (hasFixedLength) {
      first.extent.unit *= arguments.back().getAsIntegral().getZExtValue();
    } else {
      first.extent.kind = end ? Extent::Kind::EndPointer : Extent::Kind::Count;
      first.extent.offset = (end ? end : count)->offset - begin->offset;
      if (container.name == "std::basic_string")
        first.extent.kind = Extent::Kind::Text;
    }
  }

  node.kind = Kind::Record;
  node.isContainer = true;
  for (const Leaf &leaf : leaves) {
    abi::Field field = describeField(*leaf.field);
    field.name.clear();
    field.offset = leaf.offset;
    if (leaf.field->getType()->isPointerType()) {
      abi::Type pointer = first;
      if (&leaf != begin)
        pointer.key = node.key + "#" + leaf.field->getNameAsString();
      if (&leaf == end && first.kind == Kind::Begin) {
        pointer.kind = Kind::End;
        pointer.extent.offset = begin->offset - end->offset;
      } else if (&leaf != begin && first.kind == Kind::Begin) {
        forbid(pointer, {"is a container, and a kernel can neither change its size nor use its "
                         "capacity",
                         "resize it before the launch, and assign to its elements"});
      }
      field.type = push(std::move(pointer));
    }
    node.fields.push_back(std::move(field));
  }
}

/// A member that a trait measures: a pointer, or a smart pointer with one in it.
TypeId TypeGraph::addCounted(const FieldDecl &field, std::uint64_t offset, CXXMethodDecl &counter) {
  std::vector<Leaf> leaves{{&field, 0}};
  if (const CXXRecordDecl *smart = field.getType()->getAsCXXRecordDecl())
    flatten(*smart, 0, leaves);
  const auto pointer =
      llvm::find_if(leaves, [](Leaf leaf) { return leaf.field->getType()->isObjectPointerType(); });
  if (pointer == leaves.end()) {
    errors.push_back({toLocation(context.getSourceManager(), counter.getLocation()),
                      "the member '" + field.getNameAsString() +
                          "' is not a pointer; gpuc::buffer_traits lists only pointers",
                      {}});
    return add(field.getType());
  }

  abi::Type begin = buffer(pointer->field->getType(), keys.of(field) + "#begin");
  begin.extent.kind = Extent::Kind::Function;
  begin.extent.offset = -static_cast<std::int64_t>(offset + pointer->offset);
  begin.extent.function = numberOf(counter, field);

  abi::Type node = blank(field.getType());
  node.key = keys.of(field);
  node.kind = Kind::Record;
  node.isContainer = true;
  node.fields.push_back({"", push(begin), pointer->offset, begin.bytes, 0, 0, {}});
  return push(std::move(node));
}

std::uint32_t TypeGraph::numberOf(NamedDecl &symbol, const Decl &keyed) {
  const auto [entry, isNew] = symbolNumbers.try_emplace(&keyed, symbols.size());
  if (isNew) {
    symbols.push_back(&symbol);
    signatures.hostSymbols.push_back(keys.of(keyed));
  }
  return entry->second;
}

void TypeGraph::appendPointer(TypeId record, abi::Type pointer, const NamedDecl &symbol,
                              std::string name) {
  const std::uint64_t bytes = pointer.bytes;
  const TypeId type = push(std::move(pointer));
  abi::Type &whole = signatures.types[record];
  whole.fields.push_back({std::move(name), type, whole.bytes, bytes, 0, 0,
                          toLocation(context.getSourceManager(), symbol.getLocation())});
  whole.bytes += bytes;
}

void TypeGraph::addGlobal(TypeId closure, VarDecl &variable) {
  abi::Type reference = blank(context.getLValueReferenceType(variable.getType()));
  reference.kind = Kind::Reference;
  reference.element = add(variable.getType());
  reference.extent = {Extent::Kind::Global, signatures.types[reference.element].bytes, 0,
                      numberOf(variable, variable)};
  appendPointer(closure, std::move(reference), variable, variable.getNameAsString());
}

void TypeGraph::addCallee(FunctionDecl &function, std::int64_t place) {
  const auto *method = place < 0 ? nullptr : cast<CXXMethodDecl>(&function);
  abi::Type receiver = blank(context.VoidPtrTy);
  receiver.key = keys.of(function);
  receiver.kind = Kind::Reference;
  receiver.element =
      add(method ? QualType(context.getCanonicalTagType(method->getParent())) : context.CharTy);
  receiver.extent = {Extent::Kind::Callee, method ? signatures.types[receiver.element].bytes : 0,
                     place, numberOf(function, function)};
  appendPointer(*callees, std::move(receiver), function, "");
}

TypeId TypeGraph::addClosure(const CXXRecordDecl &closure) {
  const TypeId id = add(context.getCanonicalTagType(&closure));
  for (const FieldDecl *member : closure.fields()) {
    abi::Field field = signatures.types[id].fields[member->getFieldIndex()];
    const CXXRecordDecl *function = member->getType()->getPointeeCXXRecordDecl();
    if (function && function->isLambda())
      field.name.clear();
    else if (field.name == "body")
      field.name = "this";
    abi::Type reference = signatures.types[field.type];
    reference.isTemporary = member->getType()->isRValueReferenceType();
    field.type = push(std::move(reference));
    signatures.types[id].fields[member->getFieldIndex()] = std::move(field);
  }
  return id;
}

} // namespace gpuc::frontend
