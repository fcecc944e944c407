// Gives each tensor the buffer that its schedule asks for, and rewrites its accesses to match:
//
//   storage folded to 4 rows:   T[y, x]  →  T[y % 4, x]
//   transform_layout(1, 0):     T[y, x]  →  T[x, y]
//   double_buffer, at loop k:   T[y, x]  →  T[y, x, k % 2], where the last stride is the greatest
//   storage_align:              the same indices, with a padded stride
//
// Loads and stores go through one mapping, which keeps apart any two elements that are live at the
// same time.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/nest.hpp>
#include <weft/schedule/cache.hpp>

namespace weft::detail {

/// Makes the strides dense and row-major.
constexpr void lay_out_densely(Program& program, Buffer& buffer) {
  buffer.size = program.index(1);
  for (int i = buffer.extents.size() - 1; i >= 0; --i) {
    buffer.strides.insert(0, buffer.size);
    buffer.size = mul(program, buffer.size, buffer.extents[i]);
  }
}

class StorageArrangement {
 public:
  /// With `is_variant`, every tensor gets a new buffer, since another schedule will size its own.
  constexpr StorageArrangement(ScheduleState& state, const Vector<OperationId>& operations,
                               const Nests& nests, bool is_variant)
      : state_(state), program_(state.program) {
    for (const OperationId id : operations) {
      const bool is_special = is_variant || !state.stage(id).settings.empty() ||
                              !nests[id].folds.empty() || nests[id].scope != MemoryScope::global;
      for (const BufferId output : state[id].outputs) {
        has_homes_ = has_homes_ || program_[output].home != BufferId::none;
        if (is_special && nests[id].computed && is_scratch(output)) {
          arrange(id, nests, output);
        }
      }
    }
  }

  constexpr bool is_scratch(BufferId tensor) const {
    return program_[tensor].storage != Storage::argument && program_[tensor].home == BufferId::none;
  }

  /// What to allocate for a tensor.
  constexpr BufferId buffer_for(BufferId tensor) const {
    return positions_.get(tensor) == 0 ? tensor : plans_[positions_.get(tensor) - 1].buffer;
  }

  /// Sends the accesses of `tensor` to the same indices of `buffer`.
  constexpr void redirect(BufferId tensor, BufferId buffer) { add(tensor, {.buffer = buffer}); }

  constexpr StmtId apply(StmtId body) {
    if (plans_.empty() && !has_homes_) {
      return body;
    }
    body = program_.has_externals() ? renumber_views(body) : body;
    LoadRewriter relocate(program_, [&](ExprId access) { return relocated(program_[access]); });
    return map_expressions(program_, body, relocate);
  }

 private:
  /// Which of several copies of the tensor is meant: a half of a double buffer, or that of a warp.
  struct Copy {
    ExprId index;
    std::int64_t count;
  };

  struct Plan {
    BufferId buffer = BufferId::none;
    Vector<ExprId> origin{};      ///< Empty if the indices stay as they are
    Vector<LayoutPart> layout{};  ///< A part for each dimension of the buffer, but for the copies
    Fold fold{BufferId::none, -1, 0};
    Vector<Copy> copies{};  ///< The last indices, with the greatest strides
  };

  constexpr void add(BufferId tensor, const Plan& plan) {
    plans_.push_back(plan);
    positions_.set(tensor, plans_.size());
  }

  constexpr BufferId owner_of(BufferId tensor) const {
    return program_[tensor].home == BufferId::none ? tensor : program_[tensor].home;
  }

  constexpr void arrange(OperationId id, const Nests& nests, BufferId tensor) {
    Buffer buffer = program_[tensor];
    Plan plan;
    for (const Fold& fold : nests[id].folds) {
      if (fold.buffer == tensor) {
        plan.fold = fold;
        buffer.extents[fold.dimension] = program_.index(fold.size);
      }
    }
    const int transform = state_.setting(id, Primitive::transform_layout);
    for (int i = 0; transform < 0 && i < buffer.extents.size(); ++i) {
      plan.layout.push_back(i);
    }
    if (transform >= 0) {
      plan.layout = primitives::with_block_sizes(state_.trace[transform].layout);
    }
    if (nests[id].next_iteration_runs != ExprId::none) {
      const Site site = site_of(state_, id);
      const NestLoop& loop = nests[site.stage].loops[site.depth - 1];
      const ExprId stages = program_.index(loop.pipeline_stages);
      plan.copies.push_back(
          {binary(program_, Op::floor_mod, program_.use(loop.var), stages), loop.pipeline_stages});
    }
    if (nests[id].scope == MemoryScope::warp) {
      const Grid& grid = nests[nests[id].launch].grid;
      plan.copies.push_back({grid.number_from(program_, LoopKind::thread_y),
                             grid.threads_from(program_, LoopKind::thread_y)});
    }
    if (transform >= 0 || plan.fold.size > 0 || !plan.copies.empty()) {
      plan.origin = buffer.origin;
      buffer.origin = {};
    }
    lay_out(id, plan, buffer);
    buffer.storage = storage_of(id, nests[id]);
    plan.buffer = program_.add_buffer(std::move(buffer));
    add(tensor, plan);
  }

  constexpr Storage storage_of(OperationId id, const LoopNest& nest) const {
    constexpr Storage on_gpu[] = {Storage::undecided, Storage::shared, Storage::warp,
                                  Storage::stack};
    constexpr Storage on_cpu[] = {Storage::workspace, Storage::undecided, Storage::undecided,
                                  Storage::stack};
    if (state_.target.is_gpu()) {
      return on_gpu[static_cast<int>(nest.scope)];
    }
    const int setting = state_.setting(id, Primitive::set_scope);
    return setting < 0 ? Storage::undecided : on_cpu[state_.trace[setting].factors[0]];
  }

  constexpr void lay_out(OperationId id, const Plan& plan, Buffer& buffer) {
    const Vector<ExprId> extents = buffer.extents;
    buffer.extents = {};
    buffer.size = program_.index(1);
    for (int i = plan.layout.size() - 1; i >= 0; --i) {
      const LayoutPart& part = plan.layout[i];
      const ExprId stride = part.kind == LayoutPart::Kind::in_block
                                ? buffer.size
                                : aligned(id, part.dimension, buffer.size);
      buffer.extents.insert(0, primitives::extent_in_layout(
                                   program_, part, extents[static_cast<int>(part.dimension)]));
      buffer.strides.insert(0, stride);
      buffer.size = mul(program_, stride, buffer.extents[0]);
    }
    for (const Copy& copy : plan.copies) {
      buffer.extents.push_back(program_.index(copy.count));
      buffer.strides.push_back(buffer.size);
      buffer.size = affine(program_, buffer.size, copy.count, 0);
    }
  }

  /// The least stride from `dense` on that the stage's last `storage_align` of `dimension` allows.
  constexpr ExprId aligned(OperationId id, std::int64_t dimension, ExprId dense) {
    ExprId stride = dense;
    for (const int position : state_.stage(id).settings) {
      const Call& call = state_.trace[position];
      if (call.primitive == Primitive::storage_align &&
          state_.axes[call.loops[0]].position == dimension) {
        const ExprId multiples =
            divide_up(program_, plus(program_, dense, -call.factors[1]), call.factors[0]);
        stride = affine(program_, multiples, call.factors[0], call.factors[1]);
      }
    }
    return stride;
  }

  constexpr ExprId relocated(const ExprNode& access) {
    const BufferId tensor = owner_of(access.buffer());
    Vector<ExprId> indices;
    for (const Operand& index : access.operands) {
      indices.push_back(index.expr);
    }
    if (positions_.get(tensor) == 0) {
      return program_.load(tensor, indices);
    }
    const Plan& plan = plans_[positions_.get(tensor) - 1];
    Vector<ExprId> placed = indices;
    if (!plan.origin.empty()) {
      for (int i = 0; i < indices.size(); ++i) {
        if (i == plan.fold.dimension) {
          indices[i] = binary(program_, Op::floor_mod, plus(program_, indices[i], -plan.fold.first),
                              program_.index(plan.fold.size));
        } else {
          indices[i] = sub(program_, indices[i], plan.origin[i]);
        }
      }
      placed = {};
      for (const LayoutPart& part : plan.layout) {
        placed.push_back(
            primitives::index_in_layout(program_, part, indices[static_cast<int>(part.dimension)]));
      }
    }
    for (const Copy& copy : plan.copies) {
      placed.push_back(copy.index);
    }
    return program_.load(plan.buffer, placed);
  }

  /// A view names dimensions of its tensor, each of which must keep one stride.
  constexpr StmtId renumber_views(StmtId id) {
    const StmtNode& view = program_[id];
    if (view.kind != StmtKind::argument) {
      return map_children(program_, id, [&](StmtId child) { return renumber_views(child); });
    }
    const BufferId tensor = owner_of(program_[view.target].buffer());
    if (view.target == ExprId::none || positions_.get(tensor) == 0 ||
        plans_[positions_.get(tensor) - 1].origin.empty()) {
      return id;
    }
    const Plan& plan = plans_[positions_.get(tensor) - 1];
    return map_children(program_, id, [&](StmtId child) {
      const StmtNode& field = program_[child];
      if (field.operand != ExprId::none) {
        return child;
      }
      const int dimension = plan.layout.find(field.payload);
      if (dimension < 0 || field.payload == plan.fold.dimension) {
        program_.fail({program_[tensor].name,
                       " is given to a function as a view, but its dimension ", field.payload,
                       " is in blocks or wraps around; drop its transform_layout or store_at"});
      }
      return program_.statement(StmtKind::argument, ExprId::none, ExprId::none, {}, dimension);
    });
  }

  ScheduleState& state_;
  Program& program_;
  bool has_homes_ = false;
  Vector<Plan> plans_;
  IdMap<BufferId, int> positions_;  ///< In `plans_`, counting from 1
};

}  // namespace weft::detail
