// The public handles to the nodes of a lowered function: variables, buffers, expressions and
// statements.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/arith/apply.hpp>
#include <weft/module/shared_program.hpp>

namespace weft {
namespace detail {

/// Gives the library access to the private constructor and state of each public handle.
struct HandleAccess {
  template <class Public, class Contents>
  static Public make(Contents&& contents) {
    return Public(std::forward<Contents>(contents));
  }

  template <class Public>
  static const auto& of(const Public& handle) {
    return handle.impl_;
  }
};

/// An expression, or a number if `program` is null.
struct TermRef : NodeRef<ExprId> {
  Literal number{};
};

}  // namespace detail

namespace ir {

using ExprKind = detail::Op;
using StmtKind = detail::StmtKind;
using LoopKind = detail::LoopKind;
using Manner = detail::StmtFlag;
using Storage = detail::Storage;

class Buffer;

/// Two handles are equal if they name one variable, whatever it is called. They can key a
/// `std::map`.
class Var {
 public:
  std::string name() const { return std::string(impl_.node().name.view()); }
  DataType type() const { return impl_.node().type; }
  int lanes() const { return impl_.node().lanes; }

  friend std::strong_ordering operator<=>(const Var&, const Var&) = default;

 private:
  friend struct detail::HandleAccess;
  explicit Var(detail::NodeRef<detail::VarId> impl) : impl_(std::move(impl)) {}

  detail::NodeRef<detail::VarId> impl_;
};

/// An immutable expression. The operators build new ones, `==` included, and simplify only sums
/// and constants. A scalar beside a vector is broadcast. An accessor throws on the wrong kind of
/// node.
class Expr : public detail::Operators<Expr> {
 public:
  // NOLINTBEGIN(google-explicit-constructor): numbers and variables are expressions.
  /// Takes the type of what it is used with.
  template <detail::Number N>
  Expr(N number) : impl_{{}, detail::Literal(number)} {}
  Expr(const Var& var);
  // NOLINTEND(google-explicit-constructor)

  ExprKind kind() const;
  DataType type() const;
  int lanes() const;
  std::vector<Expr> operands() const;

  /// Whether both are one node. Equal expressions of one function always are.
  bool same_as(const Expr& other) const;

  std::int64_t integer() const;  ///< Of a constant that is not a float; a `uint64` wraps
  double real() const;           ///< Of a float constant
  Var var() const;               ///< Of a variable, a `let` or a `per_lane`
  Buffer buffer() const;         ///< Of a load
  std::string function() const;  ///< Of a `math` node: its name in <cmath>, or `rsqrt`
  std::string label() const;     ///< Of a `checked` index; or the name of a `machine_op`

  /// One number for each lane: the sources of a shuffle or a merge, or the `lane_constants`.
  std::vector<std::int64_t> lane_list() const;

  /// An `affine` node is `offset() + Σ scales()[i] * operands()[i]`.
  std::int64_t offset() const;
  std::vector<std::int64_t> scales() const;

 private:
  friend struct detail::HandleAccess;
  friend class detail::Operators<Expr>;

  explicit Expr(detail::NodeRef<detail::ExprId> impl) : impl_{std::move(impl)} {}
  static Expr combine(ExprKind kind, std::initializer_list<Expr> operands);

  detail::TermRef impl_;
};

Expr cast(DataType type, const Expr& x);

template <detail::ValueType T, std::same_as<Expr> E>
Expr cast(const E& x) {
  return cast(data_type<T>, x);
}

/// The same bits as another type of their size.
Expr reinterpret(DataType type, const Expr& x);

/// Takes each lane from where `sources` says, counting through the lanes of `a` and then of `b`.
Expr shuffle(const Expr& a, const Expr& b, const std::vector<std::int64_t>& sources);

/// The function that has this name in <cmath>, or `rsqrt`.
Expr math(std::string_view function, const std::vector<Expr>& operands);

/// `index`. Unless it is from 0 up to `extent`, the program stops, and says `label`.
Expr checked(const Expr& index, const Expr& extent, std::string_view label);

/// An argument or a piece of scratch. Accesses name an element by one offset.
class Buffer {
 public:
  std::string name() const { return std::string(impl_.node().name.view()); }
  DataType type() const { return impl_.node().type; }
  Storage storage() const { return impl_.node().storage; }

  /// The shape of an argument; of scratch, what is allocated.
  std::vector<Expr> extents() const;
  std::vector<Expr> strides() const;

  /// Of scratch, how many elements are allocated, padding included.
  Expr size() const;

  /// `lanes` consecutive elements, from `offset` on.
  Expr load(const Expr& offset, int lanes = 1) const;

  /// As above, but the lanes from `count` on touch no memory, and read as 0.
  Expr load(const Expr& offset, int lanes, const Expr& count) const;

  friend std::strong_ordering operator<=>(const Buffer&, const Buffer&) = default;

 private:
  friend struct detail::HandleAccess;
  explicit Buffer(detail::NodeRef<detail::BufferId> impl) : impl_(std::move(impl)) {}

  detail::NodeRef<detail::BufferId> impl_;
};

/// An immutable statement. An accessor throws on the wrong kind of node.
class Stmt {
 public:
  /// The statement that does nothing: a block with no children.
  Stmt() = default;

  StmtKind kind() const;
  bool empty() const { return impl_.id == detail::StmtId::none; }

  /// The statements directly inside, of any kind of node. Those of a call are its arguments, and
  /// those of a view are its extents and then its strides, as arguments too.
  std::vector<Stmt> children() const;

  LoopKind loop_kind() const;  ///< Of a loop
  Expr extent() const;         ///< Of a loop, which counts from 0
  Var var() const;             ///< Of a loop or a let
  Expr condition() const;      ///< Of a branch
  Stmt body() const;           ///< Of a loop, a branch, a let, an allocation or an annotation
  Stmt otherwise() const;      ///< Of a branch
  Expr target() const;         ///< Of a store, a prefetch or a view, as a load
  Expr value() const;          ///< Of a store, a let, an annotation or a value argument
  std::vector<Buffer> buffers() const;  ///< Of an allocation
  Manner manner() const;                ///< Of a store, an argument, a loop or a barrier
  bool is_view() const;                 ///< Of an argument
  std::string callee() const;           ///< Of a call: the name of its external function
  std::string label() const;            ///< Of an annotation or a text

  /// Whether both are one node.
  bool same_as(const Stmt& other) const {
    return impl_ == other.impl_ || (empty() && other.empty());
  }

 private:
  friend struct detail::HandleAccess;
  explicit Stmt(detail::NodeRef<detail::StmtId> impl) : impl_(std::move(impl)) {}

  detail::NodeRef<detail::StmtId> impl_;
};

/// `target` is a load.
Stmt store(const Expr& target, const Expr& value, Manner manner = Manner::plain);
Stmt prefetch(const Expr& target);

/// `stores`, and then a fence, which orders the non-temporal ones among them before what follows.
Stmt fenced(const Stmt& stores);

Stmt annotation(std::string_view label, const Expr& value, const Stmt& body);
Stmt block(const std::vector<Stmt>& statements);
Stmt branch(const Expr& condition, const Stmt& body, const Stmt& otherwise = {});
Stmt let(const Var& var, const Expr& value, const Stmt& body);

/// A variable knows its range, so for a new extent the loop gets a new variable of the same name.
/// A vectorized loop that is `masked` ends in a masked vector.
Stmt loop(LoopKind kind, const Var& var, const Expr& extent, const Stmt& body,
          Manner manner = Manner::plain);

}  // namespace ir
}  // namespace weft
