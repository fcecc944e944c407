// Makes a failing program smaller, one step at a time.
#include <algorithm>
#include <cstddef>
#include <utility>

#include "fuzz/check.hpp"

namespace fuzz {
namespace {

class Shrinker {
 public:
  Shrinker(Program program, const std::function<bool(const Program&)>& still_fails)
      : program_(std::move(program)), still_fails_(still_fails) {}

  Program run() {
    do {
      shrank_ = false;
      shrink_attempts();
      shrink_settings();
      for (int number = static_cast<int>(program_.stages.size()) - 1; number >= 0; --number) {
        if (std::ranges::count(program_.live_stages(), number) > 0) {
          shrink_stage(program_.stages[number]);
        }
      }
    } while (shrank_);
    return program_;
  }

 private:
  /// Keeps the change only if the program still fails.
  template <class T>
  bool attempt(T& part, T smaller) {
    std::swap(part, smaller);
    if (still_fails_(program_)) {
      shrank_ = true;
      return true;
    }
    std::swap(part, smaller);
    return false;
  }

  void lower_number(int& number) {
    for (const int smaller : {0, 1, number / 2, number - 1}) {
      if (smaller >= 0 && smaller < number && attempt(number, smaller)) {
        return;
      }
    }
  }

  void clear(bool& flag) {
    if (flag) {
      attempt(flag, false);
    }
  }

  void shrink_attempts() {
    for (auto i = std::ssize(program_.attempts); i > 0; --i) {
      std::vector<Attempt> fewer = program_.attempts;
      fewer.erase(fewer.begin() + i - 1);
      attempt(program_.attempts, std::move(fewer));
    }
    for (Attempt& each : program_.attempts) {
      for (int& number : each.numbers) {
        lower_number(number);
      }
      if (each.tail != Tail::guard) {
        attempt(each.tail, Tail::guard);
      }
      clear(each.moves_group);
      clear(each.needs_previous);
    }
  }

  void shrink_settings() {
    clear(program_.has_special_values);
    for (const auto& each : weft::detail::lowering_switches) {
      if (const bool usual = weft::LoweringOptions{}.*each.field;
          program_.options.*each.field != usual) {
        attempt(program_.options.*each.field, usual);
      }
    }
    lower_number(program_.gap);
    for (Dim& dim : program_.dims) {
      lower_number(dim.value);
    }
  }

  void shrink_stage(Stage& stage) {
    clear(stage.fills_type);
    for (Tensor& tensor : stage.tensors) {
      if (&tensor != program_.stages.back().tensors.data()) {
        clear(tensor.is_output);
      }
      if (tensor.placement != Placement{}) {
        attempt(tensor.placement, {});
      }
      if (tensor.replaces >= 0) {
        attempt(tensor.replaces, -1);
      }
      if (tensor.value) {
        shrink_node(*tensor.value);
      }
    }
    shrink_code(stage.code);
  }

  /// Leaves the loops and the elements that are stored, so that the outputs are still filled.
  void shrink_code(std::vector<Statement>& code) {
    for (auto i = std::ssize(code); i > 0; --i) {
      if (code[i - 1].is_optional) {
        std::vector<Statement> fewer = code;
        fewer.erase(fewer.begin() + i - 1);
        attempt(code, std::move(fewer));
      }
    }
    for (Statement& statement : code) {
      if (statement.kind == Statement::Kind::store) {
        shrink_node(statement.nodes[1]);
      } else if (statement.kind != Statement::Kind::loop &&
                 (statement.body.empty() || !statement.otherwise.empty())) {
        shrink_node(statement.nodes[0]);
      }
      shrink_code(statement.body);
      shrink_code(statement.otherwise);
    }
  }

  /// Tries a constant in its place, then each part of it that has its type.
  void shrink_node(Node& node) {
    if (node.kind == Node::Kind::constant ||
        attempt(node, constant(node.type == DataType::index ? 0 : 1, node.type))) {
      return;
    }
    for (const Node& part : nearest_of_type(node, node.type)) {
      if (attempt(node, part)) {
        shrink_node(node);
        return;
      }
    }
    if (node.kind == Node::Kind::reduce && node.axes() > 1 && !uses(node, node.number + 1, 1)) {
      attempt(node.operands, {node.operands.begin(), node.operands.end() - 2});
    }
    for (Node& operand : node.operands) {
      shrink_node(operand);
    }
  }

  /// Whether it has one of `count` variables from `first` on.
  static bool uses(const Node& node, int first, int count) {
    bool found = false;
    for_each_node(node, [&](const Node& each) {
      found = found || (each.kind == Node::Kind::variable && each.number >= first &&
                        each.number < first + count);
    });
    return found;
  }

  /// Those that mean something outside it.
  static std::vector<Node> nearest_of_type(const Node& node, DataType type) {
    std::vector<Node> found;
    for (const Node& operand : node.operands) {
      const std::vector<Node> inside =
          operand.type == type ? std::vector{operand} : nearest_of_type(operand, type);
      found.insert(found.end(), inside.begin(), inside.end());
    }
    std::erase_if(found, [&](const Node& part) {
      return node.kind == Node::Kind::reduce && uses(part, node.number, node.axes());
    });
    return found;
  }

  Program program_;
  const std::function<bool(const Program&)>& still_fails_;
  bool shrank_ = false;
};

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& still_fails) {
  return Shrinker(std::move(program), still_fails).run();
}

}  // namespace fuzz
