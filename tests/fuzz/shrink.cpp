// Makes a failing program smaller, one step at a time.
#include <cstddef>
#include <utility>

#include "fuzz/check.hpp"

namespace fuzz {
namespace {

using Kind = Node::Kind;

class Shrinker {
 public:
  Shrinker(Program program, const std::function<bool(const Program&)>& still_fails)
      : program_(std::move(program)), still_fails_(still_fails) {}

  Program run() {
    do {
      shrank_ = false;
      shrink_attempts();
      shrink_settings();
      for (int number = static_cast<int>(program_.tensors.size()) - 1; number >= 0; --number) {
        if (std::ranges::count(program_.live_tensors(), number) > 0) {
          shrink_tensor(program_.tensors[number]);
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
    }
  }

  void shrink_settings() {
    clear(program_.has_special_values);
    lower_number(program_.gap);
    for (Dim& dim : program_.dims) {
      lower_number(dim.value);
    }
  }

  static bool uses_reduce_axis(const Node& node, int position) {
    return (node.kind == Kind::reduce_axis && node.number == position) ||
           std::ranges::any_of(node.operands,
                               [&](const Node& each) { return uses_reduce_axis(each, position); });
  }

  void shrink_tensor(Tensor& tensor) {
    if (&tensor != &program_.tensors.back()) {
      clear(tensor.is_output);
    }
    if (!tensor.value) {
      return;
    }
    shrink_node(*tensor.value);
    const int last = static_cast<int>(tensor.ranges.size()) - 1;
    if (last >= 0 && !uses_reduce_axis(*tensor.value, last)) {
      attempt(tensor.ranges, {tensor.ranges.begin(), tensor.ranges.end() - 1});
    }
  }

  /// Tries a constant in its place, then each part of it that has its type.
  void shrink_node(Node& node) {
    if (node.kind == Kind::constant ||
        attempt(node, {Kind::constant, node.type, node.type == DataType::index ? 0 : 1})) {
      return;
    }
    for (const Node& part : nearest_of_type(node, node.type)) {
      if (attempt(node, part)) {
        shrink_node(node);
        return;
      }
    }
    for (Node& operand : node.operands) {
      shrink_node(operand);
    }
  }

  static std::vector<Node> nearest_of_type(const Node& node, DataType type) {
    std::vector<Node> found;
    for (const Node& operand : node.operands) {
      const std::vector<Node> inside =
          operand.type == type ? std::vector{operand} : nearest_of_type(operand, type);
      found.insert(found.end(), inside.begin(), inside.end());
    }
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
