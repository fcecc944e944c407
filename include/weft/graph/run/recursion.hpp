// Turns a recursion that never ends into an error, instead of a hang or exhausted memory. There are
// three tests, and the machine applies them at calls:
//
// - A function in which every path recurses, such as `def @f(%x) { @f(%x + 1) }`, cannot return.
//   This is found before the program runs.
// - A call with the same arguments as one that is still in progress will repeat for ever.
// - Anything else meets the limits on the depth of calls and on live bytes.
//
// The first two never refuse a program that would return.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <unordered_set>
#include <vector>

#include <weft/graph/run/program.hpp>

namespace weft::graph::detail {

/// Whether some path through `sequence` calls only routines that are known to return, and closures
/// whose routine is not known until run time.
inline bool has_returning_path(const Program& program, const Sequence& sequence) {
  return std::ranges::all_of(sequence.instructions, [&](const Instruction& each) {
    if (each.opcode == Opcode::call && each.operands[0] <= 0) {
      const bool is_itself = each.operands[0] == 0;
      return !is_itself &&
             program.routines[program.constant(each.operands[0]).node().routine].can_return;
    }
    return each.branches.empty() || std::ranges::any_of(each.branches, [&](const Sequence& branch) {
             return has_returning_path(program, branch);
           });
  });
}

inline void find_returning_routines(Program& program) {
  std::vector<Routine*> left;
  left.reserve(program.routines.size());
  for (Routine& each : program.routines) {
    left.push_back(&each);
  }
  const auto settles = [&](Routine* each) {
    return each->can_return = has_returning_path(program, each->body);
  };
  // Callees may come before or after their callers, so the sweeps go both ways.
  while (std::erase_if(left, settles) > 0) {
    std::ranges::reverse(left);
  }
}

/// Nothing has effects, so a call that comes again before it has returned will come for ever. As in
/// Brent's search for cycles, one call is watched at a time, and each twice as long as the last.
class CycleDetector {
 public:
  /// Only tensors in the host's memory are cheap to compare.
  explicit CycleDetector(bool compares_elements) : compares_elements_(compares_elements) {}

  /// `call` is a closure and its arguments, and `depth` the number of calls around it.
  bool is_repeat(const std::vector<Value>& call, std::size_t depth) {
    if (are_same(call, watched_)) {
      return true;
    }
    const bool is_due = ++calls_ == next_change_;
    if (is_due || watched_.empty()) {
      watched_ = call;
      depth_ = depth;
    }
    if (is_due) {
      next_change_ *= 2;
    }
    return false;
  }

  void note_return(std::size_t depth) {
    if (depth <= depth_) {
      forget();
    }
  }
  void forget() { watched_.clear(); }

 private:
  static constexpr std::size_t most_compared_bytes = 1024;

  bool are_same(const std::vector<Value>& a, const std::vector<Value>& b) const {
    return std::ranges::equal(a, b, [&](const Value& x, const Value& y) { return is_same(x, y); });
  }

  /// It may say no where comparing would be slow.
  bool is_same(const Value& a, const Value& b) const {
    if (&a.node() == &b.node() || a.kind() != b.kind()) {
      return a.kind() == b.kind();
    }
    switch (a.kind()) {
      case ValueKind::tensor:
        return compares_elements_ && bytes_of(a.tensor().type()) <= most_compared_bytes &&
               bytes_in(a.tensor()) == bytes_in(b.tensor()) && a.tensor() == b.tensor();
      case ValueKind::tuple:
        return are_same(a.fields(), b.fields());
      case ValueKind::data:
        return a.fields().empty() && a.constructor() == b.constructor();
      default:
        return false;
    }
  }

  bool compares_elements_;
  std::vector<Value> watched_;
  std::size_t depth_ = 0;
  std::size_t calls_ = 0;
  std::size_t next_change_ = 1;
};

/// An estimate, in which each field is a scalar of its own.
inline std::size_t bytes_of_node(const ValueNode& node) {
  return std::max<std::size_t>(node.fields.size(), 1) * sizeof(ValueNode);
}

/// Counts the bytes of the tensors and the nodes that it has been shown and that are still alive.
class LiveBytes {
 public:
  /// Counting those that have died since the last `sweep`.
  std::size_t bytes = 0;

  void add(const Tensor& tensor) {
    // A scalar is kept only by a call or a node, which are counted.
    if (const std::size_t size = bytes_of(tensor.type()); size > ScalarStorage::capacity) {
      add(Held{tensor.storage(), size});
    }
  }

  void add(const Value& value) { add(Held{value.shared_node(), bytes_of_node(value.node())}); }

  void sweep() {
    std::erase_if(held_, [](const Held& each) { return each.storage.expired(); });
    bytes = 0;
    for (const Held& each : held_) {
      bytes += each.bytes;
    }
    next_sweep_ = 2 * held_.size() + 64;
  }

 private:
  struct Held {
    std::weak_ptr<const void> storage;
    std::size_t bytes;
  };

  void add(Held held) {
    if (held_.size() >= next_sweep_) {
      sweep();
    }
    bytes += held.bytes;
    held_.push_back(std::move(held));
  }

  std::vector<Held> held_;
  std::size_t next_sweep_ = 0;
};

/// Those of all the tensors and nodes in these values.
inline std::size_t bytes_held_by(std::vector<const Value*> pending) {
  std::unordered_set<const ValueNode*> seen;
  std::size_t bytes = 0;
  while (!pending.empty()) {
    const ValueNode& node = pending.back()->node();
    pending.pop_back();
    if (seen.insert(&node).second) {
      bytes += node.tensor ? bytes_of(node.tensor->type()) : bytes_of_node(node);
      for (const Value& field : node.fields) {
        pending.push_back(&field);
      }
    }
  }
  return bytes;
}

}  // namespace weft::graph::detail
