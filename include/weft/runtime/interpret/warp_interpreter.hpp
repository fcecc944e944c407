// Interprets the instructions that the threads of a warp run together (isa/mma.hpp), for one thread
// after another.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include <weft/isa/mma.hpp>
#include <weft/runtime/interpret/interpreter.hpp>

namespace weft::detail {

class WarpInterpreter : public Interpreter {
 protected:
  using Interpreter::Interpreter;

  using Threads = std::vector<int>;  ///< In order

  /// A variable that has a value for each thread of the block.
  struct PerThreadVariable {
    VarId var;
    std::vector<std::int64_t> values;
  };

  void switch_to(int thread) {
    races().switch_to_thread(thread);
    for (const PerThreadVariable& each : per_thread_) {
      set(each.var, each.values[static_cast<std::size_t>(thread)]);
    }
    invalidate_memo();
  }

  /// For each thread of the block; 0 for those that are not among `active`.
  std::vector<std::int64_t> values_of(ExprId id, const Threads& active) {
    std::vector<std::int64_t> values(threads_.size());
    for (const int thread : active) {
      switch_to(thread);
      values[static_cast<std::size_t>(thread)] = evaluate(id);
    }
    return values;
  }

  std::int64_t lanes_from(int first) const {
    return lesser(std::ssize(threads_) - first, warp_size);
  }

  void require_whole_warps(const Threads& active) const {
    for (std::int64_t i = 0; i < std::ssize(active); i += warp_size) {
      const int first = active[static_cast<std::size_t>(i)];
      const std::int64_t last = i + lanes_from(first) - 1;
      if (first % warp_size != 0 || last >= std::ssize(active) ||
          active[static_cast<std::size_t>(last)] != first + last - i) {
        fault({"only a part of a warp reaches what its threads must do together"});
      }
    }
  }

  void warp_calls(const StmtNode& node, const Threads& active) {
    require_whole_warps(active);
    for (std::size_t i = 0; i < active.size(); i += warp_size) {
      Threads warp(static_cast<std::size_t>(lanes_from(active[i])));
      std::iota(warp.begin(), warp.end(), active[i]);
      const WarpOp op = instruction_of(program(), node).op;
      if (op == WarpOp::shuffle) {
        shuffle(node, warp);
      } else if (warp.size() != warp_size) {
        fault({"tensor cores need all 32 threads of a warp"});
      } else if (op == WarpOp::mma) {
        multiply(node, warp);
      } else if (loaded_factor(program(), node) >= 0) {
        load_fragment(node, warp);
      } else {
        load_matrices(node, warp, op == WarpOp::load_transposed_matrices);
      }
    }
  }

  Threads threads_;  ///< All of a block
  std::vector<PerThreadVariable> per_thread_;

 private:
  using Tile = std::array<std::array<float, tile_side>, tile_side>;

  const StmtNode& argument(const StmtNode& call, int position) const {
    return program()[call.children[position]];
  }

  exact::Wide start_of(const StmtNode& view) { return evaluate(program()[view.target].index(0)); }

  void shuffle(const StmtNode& node, const Threads& warp) {
    const std::vector<std::int64_t> given = values_of(argument(node, 1).value(), warp);
    for (const int thread : warp) {
      switch_to(thread);
      const std::int64_t lane = evaluate(argument(node, 2).value());
      if (lane < 0 || lane >= std::ssize(warp)) {
        fault({"a shuffle reads lane ", lane, ", which no thread has"});
      }
      write_at(argument(node, 0).target, start_of(argument(node, 0)),
               given[static_cast<std::size_t>(warp[0] + lane)]);
    }
  }

  struct Place {
    std::size_t row;
    std::size_t column;
  };

  /// Where element `i` of a thread's fragment lies in the tile.
  static Place place_of(int factor, int thread, int i) {
    const auto [across, along] = position_of(factor, thread % warp_size, i);
    return {static_cast<std::size_t>(across), static_cast<std::size_t>(along)};
  }

  template <std::invocable<int> Element>
  void fill_fragment(const StmtNode& fragment, const Element& element) {
    for (int word = 0; word < fragment_words; ++word) {
      const std::int64_t low = wrap(Type::uint16, element(2 * word));
      const std::int64_t high = wrap(Type::uint16, element((2 * word) + 1));
      write_at(fragment.target, start_of(fragment) + word, low | high << 16);
    }
  }

  void load_matrices(const StmtNode& node, const Threads& warp, bool transposes) {
    const StmtNode& view = argument(node, 0);
    const std::vector<std::int64_t> rows = values_of(program()[view.target].index(0), warp);
    for (const int thread : warp) {
      switch_to(thread);
      fill_fragment(argument(node, 1), [&](int i) {
        const auto [row, column] = position_of(0, thread % warp_size, i % 2);
        const int giver = warp[0] + (i / 2 * quarter_side) + (transposes ? column : row);
        const exact::Wide start = rows[static_cast<std::size_t>(giver)];
        if (start % quarter_side != 0) {
          fault({"a row of a matrix is not aligned to 16 bytes"});
        }
        return read_at(view.target, start + (transposes ? row : column));
      });
    }
  }

  void load_fragment(const StmtNode& node, const Threads& warp) {
    const StmtNode& tile = argument(node, 0);
    for (const int thread : warp) {
      switch_to(thread);
      fill_fragment(argument(node, 1), [&](int i) {
        const auto [row, column] = place_of(loaded_factor(program(), node), thread, i);
        const exact::Wide offset =
            start_of(tile) + (static_cast<exact::Wide>(row) * evaluate(argument(tile, 2).value())) +
            (static_cast<exact::Wide>(column) * evaluate(argument(tile, 3).value()));
        return read_at(tile.target, offset);
      });
    }
  }

  Tile tile_of(const StmtNode& product, int factor, Type type, const Threads& warp) {
    const StmtNode& fragment = argument(product, factor);
    Tile tile{};
    for (const int thread : warp) {
      switch_to(thread);
      for (int i = 0; i < fragment_elements; ++i) {
        const auto [row, column] = place_of(factor, thread, i);
        const std::int64_t word = read_at(fragment.target, start_of(fragment) + (i / 2));
        tile[row][column] = static_cast<float>(real_of(type, wrap(type, word >> (i % 2 * 16))));
      }
    }
    return tile;
  }

  void multiply(const StmtNode& node, const Threads& warp) {
    const Type type = instruction_of(program(), node).factor;
    const Tile a = tile_of(node, 0, type, warp);
    const Tile b = tile_of(node, 1, type, warp);
    const StmtNode& accumulators = argument(node, 2);
    for (const int thread : warp) {
      switch_to(thread);
      const exact::Wide start = start_of(accumulators);
      for (int i = 0; i < fragment_elements; ++i) {
        const auto [row, column] = place_of(1, thread, i);
        const auto before = from_bits<float>(read_at(accumulators.target, start + i));
        const float after =
            std::inner_product(a[row].begin(), a[row].end(), b[column].begin(), before);
        write_at(accumulators.target, start + i, to_bits(after));
      }
    }
  }
};

}  // namespace weft::detail
