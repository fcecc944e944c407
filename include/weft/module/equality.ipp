// Structural equality and hashing: comparing IR by its shape, whatever its variables are called.
//
//   for i < n: A[i] = 0     equals     for j < n: A[j] = 0
//
// One walk reduces each node to a 64-bit code, from its fields and the codes of its children. A
// bound variable is coded by its de Bruijn level, the number of binders around its own. Hashing
// mixes those codes. Equality interns them in one table for both sides, so that different nodes
// never get one code, and no collision can make two programs equal.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include <weft/module/fields.hpp>
#include <weft/module/handles.hpp>
#include <weft/module/structure.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

/// Reduces each node to one code, by applying `combine` to the codes of its fields and children.
class StructuralEncoder {
 public:
  using Codes = std::vector<std::uint64_t>;
  using Combine = std::function<std::uint64_t(const Codes&)>;

  /// What tells apart the variables and buffers that are not bound inside.
  enum class FreeNames : std::uint8_t { identity, order, nothing };

  StructuralEncoder(Combine combine, FreeNames free_names)
      : combine_(std::move(combine)), free_names_(free_names) {}

  std::uint64_t of(const ir::Expr& expr) {
    const Handles handles = Handles::of(expr);
    program_ = &handles.program();
    const TermRef& ref = HandleAccess::of(expr);
    return root(ref.program ? ref.id : handles.unwrap(expr, expr.type()));
  }

  std::uint64_t of(const ir::Stmt& stmt) {
    const Handles handles = Handles::of(stmt);
    program_ = &handles.program();
    return statement(handles.unwrap(stmt));
  }

  std::uint64_t of(const ir::Function& function) {
    const Handles handles(HandleAccess::of(function)->program);
    program_ = &handles.program();
    return record(*HandleAccess::of(function), &fixed_memo_);
  }

 private:
  using Memo = IdMap<ExprId, int>;  // Positions in `found_`, counting from 1

  std::uint64_t text(std::string_view bytes) { return combine_({bytes.begin(), bytes.end()}); }

  /// The record's expressions share `memo`. If that is null, each gets a memo of its own.
  template <class Record>
  std::uint64_t record(Record fields, Memo* memo) {
    Codes codes;
    auto add = [&](const char* /*name*/, const auto& field, Role role) {
      if (role != Role::note) {
        codes.push_back(code_for(field, role, memo));
      }
    };
    visit_fields(fields, add);
    return combine_(codes);
  }

  template <class T>
  std::uint64_t code_for(const T& field, Role role, Memo* memo) {
    if constexpr (std::integral<T> || NamedEnum<T>) {
      return static_cast<std::uint64_t>(field);
    } else if constexpr (std::same_as<T, double>) {
      return static_cast<std::uint64_t>(to_bits(field));
    } else if constexpr (TextField<T>) {
      return text(text_of(*program_, field));
    } else if constexpr (std::same_as<T, ExprId>) {
      return memo == nullptr ? root(field) : expression(field, *memo);
    } else if constexpr (std::same_as<T, StmtId>) {
      return statement(field);
    } else if constexpr (NodeId<T>) {
      return role == Role::binder ? declare(field) : name(field);
    } else {
      return record(field, memo);
    }
  }

  template <class T>
  std::uint64_t code_for(const Vector<T>& items, Role role, Memo* memo) {
    Codes codes;
    for (const T& item : items) {
      codes.push_back(code_for(item, role, memo));
    }
    return combine_(codes);
  }

  std::uint64_t code_for(const ir::Attributes& all, Role role, Memo* memo) {
    Codes codes;
    const auto of_value = [&](const auto& value) { return code_for(value, role, memo); };
    for (const auto& [key, attribute] : all) {
      codes.insert(codes.end(), {text(key), attribute.index(), std::visit(of_value, attribute)});
    }
    return combine_(codes);
  }

  template <NodeId Id>
  std::uint64_t declare(Id id) {
    const std::uint64_t code = record((*program_)[id], &fixed_memo_);
    bind(id);
    return code;
  }

  std::unordered_map<VarId, std::uint64_t>& names_like(VarId /*id*/) { return vars_; }
  std::unordered_map<BufferId, std::uint64_t>& names_like(BufferId /*id*/) { return buffers_; }

  /// A bound name gets twice its de Bruijn level. The odd codes are for free names.
  template <NodeId Id>
  void bind(Id id) {
    names_like(id)[id] = 2 * level_++;
  }

  template <NodeId Id>
  std::uint64_t name(Id id) {
    const std::uint64_t number =
        free_names_ == FreeNames::identity ? static_cast<std::uint64_t>(id) : free_count_;
    const auto [entry, is_new] = names_like(id).try_emplace(id, (2 * number) + 1);
    if (is_new && free_names_ == FreeNames::order) {
      ++free_count_;
    }
    return entry->second;
  }

  std::uint64_t statement(StmtId id) {
    const std::uint64_t outside = level_;
    const std::uint64_t code = record(record_of((*program_)[id]), nullptr);
    level_ = outside;
    return code;
  }

  std::uint64_t root(ExprId id) {
    Memo memo;
    return expression(id, memo);
  }

  /// Only this function recurses. `encode_node` is not inlined, so that deep expressions need
  /// little stack.
  std::uint64_t expression(ExprId id, Memo& memo) {
    if (id == ExprId::none) {
      return 0;
    }
    if (memo.get(id) == 0) {
      const ExprNode& node = (*program_)[id];
      const std::uint64_t outside = level_;
      for (int i = 0; i < node.operands.size(); ++i) {
        if (is_binder(node.op) && i + 1 == node.operands.size()) {
          bind(node.var());
        }
        expression(node.operands[i].expr, memo);
      }
      const std::uint64_t code = encode_node(node, memo);
      level_ = outside;
      found_.push_back(code);
      memo.set(id, found_.size());
    }
    return found_[memo.get(id) - 1];
  }

  /// Sorts the operands of commutative index arithmetic, whose stored order depends on the
  /// variables' handles. Requires: the operands are in `memo`.
  WEFT_NOINLINE std::uint64_t encode_node(ExprNode node, Memo& memo) {
    std::vector<Operand> operands(node.operands.begin(), node.operands.end());
    const bool commutes = node.op == Op::mul || node.op == Op::min || node.op == Op::max;
    if (node.op == Op::affine || (commutes && node.type == Type::index)) {
      std::ranges::sort(operands, {}, [&](const Operand& operand) {
        return std::pair{expression(operand.expr, memo), operand.scale};
      });
    }
    node.operands.first = operands.data();
    return record(record_of(node), &memo);
  }

  Combine combine_;
  FreeNames free_names_;
  const Program* program_ = nullptr;
  std::unordered_map<VarId, std::uint64_t> vars_;
  std::unordered_map<BufferId, std::uint64_t> buffers_;
  std::uint64_t level_ = 0;
  std::uint64_t free_count_ = 0;
  Memo fixed_memo_;  ///< For expressions in the parameters, which mean the same everywhere
  Vector<std::uint64_t> found_;
};

/// With `share_program`, free names must be identical. Otherwise they match by order of appearance.
template <class Public>
bool encodings_match(const Public& a, const Public& b, bool share_program) {
  const auto free_names =
      share_program ? StructuralEncoder::FreeNames::identity : StructuralEncoder::FreeNames::order;
  std::map<StructuralEncoder::Codes, std::uint64_t> numbers;
  const auto number = [&](const StructuralEncoder::Codes& codes) {
    return numbers.try_emplace(codes, numbers.size() + 1).first->second;
  };
  return StructuralEncoder(number, free_names).of(a) == StructuralEncoder(number, free_names).of(b);
}

template <class Public>
Hash hashed_encoding(const Public& handle) {
  const auto hash = [](const StructuralEncoder::Codes& codes) {
    Hash seed = codes.size();
    for (const std::uint64_t code : codes) {
      seed = mix(seed, code);
    }
    return seed;
  };
  return StructuralEncoder(hash, StructuralEncoder::FreeNames::nothing).of(handle);
}

}  // namespace weft::detail

namespace weft {
namespace ir {

WEFT_API bool structural_equal(const Expr& a, const Expr& b) {
  return detail::encodings_match(
      a, b, detail::HandleAccess::of(a).program == detail::HandleAccess::of(b).program);
}

WEFT_API bool structural_equal(const Stmt& a, const Stmt& b) {
  return detail::encodings_match(
      a, b, detail::HandleAccess::of(a).program == detail::HandleAccess::of(b).program);
}

WEFT_API bool structural_equal(const Function& a, const Function& b) {
  return detail::encodings_match(a, b, false);
}

WEFT_API std::uint64_t structural_hash(const Expr& expr) { return detail::hashed_encoding(expr); }
WEFT_API std::uint64_t structural_hash(const Stmt& stmt) { return detail::hashed_encoding(stmt); }

WEFT_API std::uint64_t structural_hash(const Function& function) {
  return detail::hashed_encoding(function);
}

}  // namespace ir

WEFT_API bool structural_equal(const Module& a, const Module& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const ir::Function& function) {
           return b.contains(function.name()) && ir::structural_equal(function, b[function.name()]);
         });
}

WEFT_API std::uint64_t structural_hash(const Module& module) {
  std::uint64_t sum = 0;
  for (const ir::Function& function : module) {
    sum += detail::mix(detail::hash_text(function.name()), ir::structural_hash(function));
  }
  return sum;
}

}  // namespace weft
