// Interprets the statements of a lowered function on one thread, with every access checked by
// checked_memory.hpp.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include <weft/abi/workspace.hpp>
#include <weft/runtime/interpret/checked_memory.hpp>
#include <weft/runtime/registry/bound_externals.hpp>

namespace weft::detail {

class Interpreter : public CheckedMemory {
 public:
  Interpreter(const Program& program, const Function& function, const c::Tensor* arguments)
      : CheckedMemory(program, function, arguments) {}

  void execute(StmtId id) {
    const StmtNode& node = program()[id];
    switch (node.kind) {
      case StmtKind::block:
        for (const StmtId child : node.children) {
          execute(child);
        }
        break;
      case StmtKind::loop:
        if (is_launched(node.loop_kind)) {
          launch(id);
        } else {
          loop(node);
        }
        break;
      case StmtKind::branch:
        execute(evaluate(node.condition()) != 0 ? node.body() : node.otherwise());
        break;
      case StmtKind::let:
        bind(node.var, node.value());
        execute(node.body());
        break;
      case StmtKind::allocate:
        std::ranges::for_each(node.buffers, [&](BufferId buffer) { allocate(buffer); });
        execute(node.body());
        std::ranges::for_each(node.buffers, [&](BufferId buffer) { release(buffer); });
        break;
      case StmtKind::store:
        store(node);
        break;
      case StmtKind::call:
        call(node);
        break;
      case StmtKind::annotation:
        execute(node.body());
        break;
      case StmtKind::argument:
      case StmtKind::text:
      case StmtKind::prefetch:
      case StmtKind::fence:
      case StmtKind::barrier:
        break;
    }
  }

 protected:
  virtual void launch(StmtId /*id*/) { fault({"a CPU cannot launch a kernel"}); }

 private:
  /// A dense copy of one argument of a call.
  struct Copy {
    Type type = Type::index;
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> strides;
    std::vector<exact::Wide> offsets;  ///< Of a view: where each element is in its buffer
    std::vector<std::byte> bytes;

    std::byte* element(std::size_t position) {
      return align_scratch(bytes.data()) + (position * static_cast<std::size_t>(size_of(type)));
    }
  };

  void loop(const StmtNode& node) {
    const std::int64_t extent = evaluate(node.extent());
    if (node.loop_kind != LoopKind::parallel) {
      for (std::int64_t i = 0; i < extent; ++i) {
        set(node.var, i);
        execute(node.body());
      }
      return;
    }
    races().begin_parallel();
    // A parallel loop promises no order. Running it backwards exposes code that relies on one.
    for (std::int64_t i = extent; i > 0; --i) {
      races().begin_block();
      set(node.var, i - 1);
      execute(node.body());
    }
    races().end_parallel();
  }

  WEFT_NOINLINE void store(const StmtNode& node) {
    const ExprNode& target = program()[node.target];
    const std::vector<std::int64_t> values = all_lanes(node.value());
    const exact::Wide first = evaluate(target.index(0));
    const std::int64_t count = target.is_masked() ? evaluate(target.index(1)) : target.lanes;
    for (std::int64_t lane = 0; lane < lesser(count, target.lanes); ++lane) {
      write_at(node.target, first + lane, values[static_cast<std::size_t>(lane)], node.flag());
    }
  }

  /// The function works on copies, so that every element that it may touch is checked.
  WEFT_NOINLINE void call(const StmtNode& node) {
    std::vector<Copy> copies;
    std::vector<c::Tensor> tensors;
    copies.reserve(static_cast<std::size_t>(node.children.count));
    for (const StmtId child : node.children) {
      Copy& copy = copies.emplace_back(copy_in(program()[child]));
      tensors.push_back({copy.element(0), c::code_of(copy.type),
                         static_cast<std::int32_t>(copy.extents.size()), copy.extents.data(),
                         copy.strides.data()});
    }
    tensors.emplace_back();
    const Callable& callable = callable_of(program()[node.external()]);
    callable.invoke()(callable.object(), tensors.data());
    for (int position = 0; Copy & copy : copies) {
      const StmtNode& argument = program()[node.children[position++]];
      for (std::size_t i = 0; argument.flag() != StmtFlag::plain && i < copy.offsets.size(); ++i) {
        write_at(argument.target, copy.offsets[i], load_bits(copy.type, copy.element(i)));
      }
    }
  }

  static Copy copy_of(const Text& text) {
    Copy copy{Type::uint8, {text.size()}, {1}, {}, {}};
    copy.bytes.resize(text.view().size() + scratch_alignment);
    std::memcpy(copy.element(0), text.data(), text.view().size());
    return copy;
  }

  Copy copy_in(const StmtNode& argument) {
    if (argument.kind == StmtKind::text) {
      return copy_of(program()[argument.label()]);
    }
    const bool is_view = argument.target != ExprId::none;
    Copy copy;
    copy.type = program()[is_view ? argument.target : argument.value()].type;
    if (is_view) {
      lay_out(argument, copy);
    }
    copy.bytes.resize(((copy.offsets.size() + 1) * sizeof(std::int64_t)) + scratch_alignment);
    if (!is_view) {
      store_bits(copy.type, copy.element(0), evaluate(argument.value()));
    }
    for (std::size_t i = 0; argument.flag() != StmtFlag::writes && i < copy.offsets.size(); ++i) {
      store_bits(copy.type, copy.element(i), read_at(argument.target, copy.offsets[i]));
    }
    return copy;
  }

  void lay_out(const StmtNode& view, Copy& copy) {
    const int rank = view.children.count / 2;
    const auto layout_value = [&](int i) { return evaluate(program()[view.children[i]].value()); };
    std::int64_t count = 1;
    for (int i = rank - 1; i >= 0; --i) {
      copy.extents.insert(copy.extents.begin(), layout_value(i));
      copy.strides.insert(copy.strides.begin(), count);
      count = saturating_mul(count, greater(layout_value(i), 0));
    }
    if (count > max_extent) {
      fault({describe(program(), view.target), " starts a view with too many elements"});
    }
    for (std::int64_t position = 0; position < count; ++position) {
      exact::Wide offset = evaluate(program()[view.target].index(0));
      for (int i = 0; const std::int64_t dense_stride : copy.strides) {
        offset += exact::Wide{position / dense_stride % layout_value(i)} * layout_value(rank + i);
        ++i;
      }
      copy.offsets.push_back(offset);
    }
  }
};

}  // namespace weft::detail
