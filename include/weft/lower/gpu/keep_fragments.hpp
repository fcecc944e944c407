// Keeps a warp's stage in registers, if each lane touches only the elements that it would hold of a
// tensor core's tiles (isa/mma.hpp). One product can then feed another with no trip through shared
// memory, as the two of attention do.
//
//   P[lane / 4 + 8 * h, lane % 4 * 2 + 8 * g + e] = ..    →    P.own[h, 2 * g + e] = ..
//   load_rows(P[0 : 16, 0 : 16], fragment)                     fragment[..] = P.own[..], in pairs
//
// All accesses to an element are then made by one thread, so no other can miss it.
#pragma once

#include <cstdint>

#include <weft/lower/gpu/swizzle.hpp>
#include <weft/lower/gpu/tensor_cores.hpp>

namespace weft::detail {

/// Decides for one buffer. Its last three dimensions are the rows, the columns and the warp.
class FragmentKeeper {
 public:
  constexpr FragmentKeeper(Program& program, VarId lane, BufferId buffer)
      : program_(program),
        lane_(program.use(lane)),
        shared_(buffer),
        rows_(program[buffer].extents.size() - 3) {}

  /// `body`, with the buffer in registers if it can be.
  constexpr StmtId run(StmtId body) {
    if (rows_ < 0 || !has_room() || !is_touched_by_owners(body)) {
      return body;
    }
    const Buffer& buffer = program_[shared_];
    own_ = program_.add_buffer({.name = buffer.name,
                                .type = buffer.type,
                                .storage = Storage::stack,
                                .shape = own_extents(),
                                .extents = own_extents()});
    LoadRewriter to_registers(program_, [&](ExprId access) {
      return program_[access].buffer() == shared_ ? in_registers(program_[access]) : access;
    });
    return map_expressions(program_, without_shared(body), to_registers);
  }

 private:
  /// A thread has 255 registers.
  static constexpr std::int64_t most_elements = 128;

  constexpr Vector<ExprId> own_extents() const {
    Vector<ExprId> extents = program_[shared_].extents;
    extents[rows_] = divide_up(program_, extents[rows_], quarter_side);
    extents[rows_ + 1] =
        affine(program_, divide_up(program_, extents[rows_ + 1], quarter_side), 2, 0);
    extents.truncate(rows_ + 2);
    return extents;
  }

  constexpr bool has_room() const {
    ExprId size = program_.index(1);
    for (const ExprId extent : own_extents()) {
      size = mul(program_, size, extent);
    }
    return program_[size].op == Op::constant && program_[size].bits() <= most_elements;
  }

  constexpr ExprId modulo(ExprId id, std::int64_t count) const {
    return binary(program_, Op::floor_mod, id, program_.index(count));
  }

  constexpr bool is_owned(const ExprNode& access) const {
    const ExprId pair = divide_down(program_, access.index(rows_ + 1), 2);
    return modulo(access.index(rows_), quarter_side) == divide_down(program_, lane_, quad_lanes) &&
           modulo(pair, quad_lanes) == modulo(lane_, quad_lanes);
  }

  /// Whether it loads an A operand from the buffer, with the quarters where the lanes have them.
  constexpr bool loads_own_tile(const StmtNode& node) const {
    if (loaded_factor(program_, node) != 0) {
      return false;
    }
    const StmtNode& tile = program_[node.children[0]];
    const ExprNode& first = program_[tile.target];
    return first.buffer() == shared_ && program_[tile.children[2]].payload == rows_ &&
           program_[tile.children[3]].payload == rows_ + 1 &&
           is_multiple_of(program_, first.index(rows_), quarter_side) &&
           is_multiple_of(program_, first.index(rows_ + 1), quarter_side);
  }

  constexpr bool is_touched_by_owners(StmtId id) const {
    const StmtNode& node = program_[id];
    if (loads_own_tile(node)) {
      return true;
    }
    if (node.kind == StmtKind::argument && node.target != ExprId::none &&
        program_[node.target].buffer() == shared_) {
      return false;
    }
    LoadCollector accesses(program_);
    accesses.visit({node.operand, node.target});
    bool is = true;
    for (const ExprId access : accesses.loads()) {
      is = is && (program_[access].buffer() != shared_ || is_owned(program_[access]));
    }
    for (const StmtId child : node.children) {
      is = is && is_touched_by_owners(child);
    }
    return is;
  }

  constexpr ExprId in_registers(const ExprNode& access, TilePosition step = {}) const {
    Vector<ExprId> indices = indices_of(access);
    const ExprId column = plus(program_, indices[rows_ + 1], step.along);
    indices[rows_] =
        divide_down(program_, plus(program_, indices[rows_], step.across), quarter_side);
    indices[rows_ + 1] =
        add_scaled(program_, modulo(column, 2), divide_down(program_, column, quarter_side), 2);
    indices.truncate(rows_ + 2);
    return program_.load(own_, indices);
  }

  /// Replaces the buffer's allocation, and the loads of its tiles.
  constexpr StmtId without_shared(StmtId id) const {
    const StmtNode& node = program_[id];
    if (loads_own_tile(node)) {
      return pack_fragment(program_[program_[node.children[0]].target],
                           program_[program_[node.children[1]].target]);
    }
    Vector<BufferId> buffers;
    buffers.append(node.buffers.first, node.buffers.count);
    if (const int position = buffers.find(shared_); position >= 0) {
      buffers[position] = own_;
      return program_.allocate(buffers, without_shared(node.body()));
    }
    return map_children(program_, id, [&](StmtId child) { return without_shared(child); });
  }

  /// Lane 0 holds the corner of each quarter, and every lane keeps its pairs in the same places.
  constexpr StmtId pack_fragment(const ExprNode& corner, const ExprNode& fragment) const {
    Vector<StmtId> stores;
    Vector<ExprId> indices = indices_of(fragment);
    for (int word = 0; word < fragment_words; ++word) {
      const auto bits = [&](int i) {
        return bits_of(program_, in_registers(corner, position_of(0, 0, i)));
      };
      indices.back() = program_.index(word);
      stores.push_back(program_.store(program_.load(fragment.buffer(), indices),
                                      word_of(program_, bits(2 * word), bits((2 * word) + 1))));
    }
    return program_.block(stores);
  }

  Program& program_;
  ExprId lane_;
  BufferId shared_;
  BufferId own_ = BufferId::none;
  int rows_;  ///< The position of that dimension
};

constexpr StmtId keep_fragments(Program& program, StmtId body) {
  return map_launches(program, body, [&](StmtId id) {
    const Launch launch(program, id);
    // Virtual threads share a warp's stages, but would each get their own registers.
    const auto is_virtual = [](const StmtNode& node) {
      return node.loop_kind == LoopKind::virtual_thread;
    };
    if (launch.threads(LoopKind::thread_x) != warp_size || any_stmt(program, id, is_virtual)) {
      return id;
    }
    StmtId result = launch.body;
    for (const BufferId buffer : launch.shared_buffers()) {
      if (program[buffer].storage == Storage::warp) {
        result = FragmentKeeper(program, launch.var(LoopKind::thread_x), buffer).run(result);
      }
    }
    return with_body(program, launch, result);
  });
}

}  // namespace weft::detail
