// Structural equality and hashing: one summary of a program, combined exactly or by hashing.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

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
    const LoweredFunction& lowered = *Inside::of(function);
    program_ = lowered.program.get();
    const Target& target = lowered.target;
    Words words{word(target.vector_bytes),  word(target.vector_registers), word(target.has_fma),
                word(target.has_dot_quads), word(target.l1_bytes),         word(target.l2_bytes),
                word(target.l3_bytes)};
    words.push_back(attributes(lowered.attributes));
    words.push_back(signature(lowered.code));
    words.push_back(statement(lowered.code.body));
    return combine_(words);
  }

 private:
  using Memo = IdMap<ExprId, int>;  // Positions in `found_`, counting from 1

  static std::uint64_t word(auto value) { return static_cast<std::uint64_t>(value); }
  std::uint64_t text(std::string_view bytes) { return combine_({bytes.begin(), bytes.end()}); }

  std::uint64_t attributes(const ir::Attributes& all) {
    Words words;
    for (const auto& [key, attribute] : all) {
      const auto summarise = [&]<class T>(const T& value) {
        if constexpr (Element<T>) {
          return word(to_bits(value));
        } else {
          return text(value);
        }
      };
      words.insert(words.end(), {text(key), attribute.index(), std::visit(summarise, attribute)});
    }
    return combine_(words);
  }

  std::uint64_t signature(const Function& code) {
    Words words;
    for (const Parameter& each : code.parameters) {
      words.push_back(
          combine_({word(each.kind), word(each.type), word(each.extents.size()),
                    word(each.strides.size()), word(each.alignment), word(each.offset)}));
      is_tensor(each.kind) ? bind(buffers_, each.buffer) : bind(vars_, each.var);
      for (const Vector<VarId>* vars : {&each.extents, &each.strides}) {
        std::ranges::for_each(*vars, [&](VarId var) { bind(vars_, var); });
      }
    }
    for (const Binding& each : code.bindings) {
      words.push_back(fixed(each.value));
      bind(vars_, each.var);
    }
    for (const Requirement& each : code.requirements) {
      words.push_back(fixed(each.condition));
    }
    words.insert(words.end(), {fixed(code.shared_bytes), fixed(code.task_bytes)});
    return combine_(words);
  }

  /// A name is the number of bindings around its own.
  template <Handle Id>
  void bind(std::unordered_map<Id, std::uint64_t>& names, Id id) {
    names[id] = 2 * level_++;
  }

  template <Handle Id>
  std::uint64_t name(std::unordered_map<Id, std::uint64_t>& names, Id id) {
    const std::uint64_t number = free_names_ == FreeNames::identity ? word(id) : free_count_;
    const auto [entry, is_new] = names.try_emplace(id, (2 * number) + 1);
    free_count_ += is_new && free_names_ == FreeNames::order ? 1 : 0;
    return entry->second;
  }

  std::uint64_t statement(StmtId id) {
    const StmtNode& node = (*program_)[id];
    Words words{word(node.kind),    word(node.loop_kind),      root(node.target),
                root(node.operand), word(node.buffers.size()), payload(node)};
    const std::uint64_t outside = level_;
    if (node.var != VarId::none) {
      bind(vars_, node.var);
    }
    for (const BufferId each : node.buffers) {
      const Buffer& buffer = (*program_)[each];
      words.insert(words.end(), {word(buffer.type), word(buffer.storage), fixed(buffer.size),
                                 fixed(buffer.offset)});
      bind(buffers_, each);
    }
    for (const StmtId child : node.children) {
      words.push_back(statement(child));
    }
    level_ = outside;
    return combine_(words);
  }

  std::uint64_t root(ExprId id) {
    Memo memo;
    return expression(id, memo);
  }

  /// An expression in the parameters, which means the same everywhere.
  std::uint64_t fixed(ExprId id) { return expression(id, fixed_memo_); }

  std::uint64_t expression(ExprId id, Memo& memo) {
    if (id == ExprId::none) {
      return 0;
    }
    if (memo.get(id) == 0) {
      const ExprNode& node = (*program_)[id];
      const std::uint64_t outside = level_;
      for (int i = 0; i < node.operands.size(); ++i) {
        if (is_binder(node.op) && i + 1 == node.operands.size()) {
          bind(vars_, node.var());
        }
        expression(node.operands[i].expr, memo);
      }
      level_ = outside;
      found_.push_back(summarise(node, memo));
      memo.set(id, found_.size());
    }
    return found_[memo.get(id) - 1];
  }

  /// Requires: the operands are in `memo`.
  WEFT_NOINLINE std::uint64_t summarise(const ExprNode& node, const Memo& memo) {
    std::vector<std::pair<std::uint64_t, std::int64_t>> operands;
    for (const Operand& operand : node.operands) {
      operands.emplace_back(found_[memo.get(operand.expr) - 1], operand.scale);
    }
    const bool commutes = node.op == Op::mul || node.op == Op::min || node.op == Op::max;
    if (node.op == Op::affine || (commutes && node.type == Type::index)) {
      std::ranges::sort(operands);
    }
    Words words{word(node.op), word(node.type), word(node.lanes),
                is_binder(node.op) ? 0 : payload(node)};
    for (const auto& [operand, scale] : operands) {
      words.insert(words.end(), {operand, word(scale)});
    }
    return combine_(words);
  }

  std::uint64_t payload(const StmtNode& node) {
    switch (node.kind) {
      case StmtKind::call:
        return text((*program_)[node.external()].name.view());
      case StmtKind::annotation:
        return text((*program_)[node.label()].view());
      default:
        return node.kind == StmtKind::loop ? 0 : word(node.manner());
    }
  }

  std::uint64_t payload(const ExprNode& node) {
    if (node.op == Op::checked) {
      return text((*program_)[node.label()].view());
    }
    if (node.op == Op::variable) {
      return name(vars_, node.var());
    }
    return node.op == Op::load ? name(buffers_, node.buffer()) : word(node.payload);
  }

  Combine combine_;
  FreeNames free_names_;
  const Program* program_ = nullptr;
  std::unordered_map<VarId, std::uint64_t> vars_;
  std::unordered_map<BufferId, std::uint64_t> buffers_;
  std::uint64_t level_ = 0;
  std::uint64_t free_count_ = 0;
  Memo fixed_memo_;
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
