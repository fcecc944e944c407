// Structural equality and hashing: one summary of a program, combined exactly or by hashing.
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

/// Reduces each node to one word, from its own fields and the words of its parts.
class Summary {
 public:
  using Words = std::vector<std::uint64_t>;
  using Combine = std::function<std::uint64_t(const Words&)>;

  /// What tells apart the variables and buffers that are not bound inside.
  enum class FreeNames : std::uint8_t { identity, order, nothing };

  Summary(Combine combine, FreeNames free_names)
      : combine_(std::move(combine)), free_names_(free_names) {}

  std::uint64_t of(const ir::Expr& expr) {
    const Handles handles = Handles::of(expr);
    program_ = &handles.program();
    const TermRef& ref = Inside::of(expr);
    return root(ref.program ? ref.id : handles.unwrap(expr, expr.type()));
  }

  std::uint64_t of(const ir::Stmt& stmt) {
    const Handles handles = Handles::of(stmt);
    program_ = &handles.program();
    return statement(handles.unwrap(stmt));
  }

  std::uint64_t of(const ir::Function& function) {
    const Handles handles(Inside::of(function)->program);
    program_ = &handles.program();
    return record(*Inside::of(function), &fixed_memo_);
  }

 private:
  using Memo = IdMap<ExprId, int>;  // Positions in `found_`, counting from 1

  std::uint64_t text(std::string_view bytes) { return combine_({bytes.begin(), bytes.end()}); }

  /// Its expressions share `memo`; or if that is null, each is a root.
  template <class Record>
  std::uint64_t record(Record fields, Memo* memo) {
    Words words;
    auto add = [&](const char* /*name*/, const auto& field, Role role) {
      if (role != Role::note) {
        words.push_back(word_of(field, role, memo));
      }
    };
    visit_fields(fields, add);
    return combine_(words);
  }

  template <class T>
  std::uint64_t word_of(const T& field, Role role, Memo* memo) {
    if constexpr (std::integral<T> || Worded<T>) {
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
  std::uint64_t word_of(const Vector<T>& items, Role role, Memo* memo) {
    Words words;
    for (const T& item : items) {
      words.push_back(word_of(item, role, memo));
    }
    return combine_(words);
  }

  std::uint64_t word_of(const ir::Attributes& all, Role role, Memo* memo) {
    Words words;
    const auto of_value = [&](const auto& value) { return word_of(value, role, memo); };
    for (const auto& [key, attribute] : all) {
      words.insert(words.end(), {text(key), attribute.index(), std::visit(of_value, attribute)});
    }
    return combine_(words);
  }

  template <NodeId Id>
  std::uint64_t declare(Id id) {
    const std::uint64_t word = record((*program_)[id], &fixed_memo_);
    bind(id);
    return word;
  }

  std::unordered_map<VarId, std::uint64_t>& names_like(VarId /*id*/) { return vars_; }
  std::unordered_map<BufferId, std::uint64_t>& names_like(BufferId /*id*/) { return buffers_; }

  /// A name is the number of bindings around its own.
  template <NodeId Id>
  void bind(Id id) {
    names_like(id)[id] = 2 * level_++;
  }

  template <NodeId Id>
  std::uint64_t name(Id id) {
    const std::uint64_t number =
        free_names_ == FreeNames::identity ? static_cast<std::uint64_t>(id) : free_count_;
    const auto [entry, is_new] = names_like(id).try_emplace(id, (2 * number) + 1);
    free_count_ += is_new && free_names_ == FreeNames::order ? 1 : 0;
    return entry->second;
  }

  std::uint64_t statement(StmtId id) {
    const std::uint64_t outside = level_;
    const std::uint64_t word = record(record_of((*program_)[id]), nullptr);
    level_ = outside;
    return word;
  }

  std::uint64_t root(ExprId id) {
    Memo memo;
    return expression(id, memo);
  }

  /// The recursion stays here, in a small frame.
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
      const std::uint64_t word = summarise(node, memo);
      level_ = outside;
      found_.push_back(word);
      memo.set(id, found_.size());
    }
    return found_[memo.get(id) - 1];
  }

  /// Requires: the operands are in `memo`.
  WEFT_NOINLINE std::uint64_t summarise(ExprNode node, Memo& memo) {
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

/// Both sides number their nodes in one table, so no two different ones can get one word.
template <class Public>
bool summaries_match(const Public& a, const Public& b, bool one_family) {
  const auto free_names = one_family ? Summary::FreeNames::identity : Summary::FreeNames::order;
  std::map<Summary::Words, std::uint64_t> numbers;
  const auto number = [&](const Summary::Words& words) {
    return numbers.try_emplace(words, numbers.size() + 1).first->second;
  };
  return Summary(number, free_names).of(a) == Summary(number, free_names).of(b);
}

template <class Public>
Hash hashed_summary(const Public& handle) {
  const auto hash = [](const Summary::Words& words) {
    Hash seed = words.size();
    for (const std::uint64_t word : words) {
      seed = mix(seed, word);
    }
    return seed;
  };
  return Summary(hash, Summary::FreeNames::nothing).of(handle);
}

}  // namespace weft::detail

namespace weft {
namespace ir {

WEFT_API bool structural_equal(const Expr& a, const Expr& b) {
  return detail::summaries_match(a, b,
                                 detail::Inside::of(a).program == detail::Inside::of(b).program);
}

WEFT_API bool structural_equal(const Stmt& a, const Stmt& b) {
  return detail::summaries_match(a, b,
                                 detail::Inside::of(a).program == detail::Inside::of(b).program);
}

WEFT_API bool structural_equal(const Function& a, const Function& b) {
  return detail::summaries_match(a, b, false);
}

WEFT_API std::uint64_t structural_hash(const Expr& expr) { return detail::hashed_summary(expr); }
WEFT_API std::uint64_t structural_hash(const Stmt& stmt) { return detail::hashed_summary(stmt); }

WEFT_API std::uint64_t structural_hash(const Function& function) {
  return detail::hashed_summary(function);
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
