// Emits one launch as a `__global__` function. A bound loop becomes a read of its index:
//
//   block_x for b < n:              const int64_t b = blockIdx.x;
//     thread_x for t < 128:    →    const int64_t t = threadIdx.x;
//       B[b * 128 + t] = 0          B[b * 128 + t] = 0;
//
// Code with vector accesses may be emitted twice, under a test of the arguments' alignment. Only
// code with no barrier or warp-level call is copied, so all threads still meet at the same
// instructions.
#pragma once

#include <string>
#include <vector>

#include <weft/emit/cpp_statements.hpp>
#include <weft/emit/cuda/operators.hpp>
#include <weft/ir/launch.hpp>
#include <weft/lower/nest/markers.hpp>

namespace weft::detail {

class DeviceCode : public CppStatements {
 public:
  DeviceCode(const Launch& launch, const Target& target, CudaOperators& operators,
             CudaPrelude& prelude)
      : CppStatements(operators, "#pragma unroll"),
        launch_(launch),
        target_(target),
        operators_(operators),
        prelude_(prelude) {}

  /// Its parameters are the buffers of `captures`, and then the variables.
  std::string define(const std::string& name, const Captures& captures) {
    operators_.read_only = {captures.buffers.begin(), captures.buffers.end()};
    for_each_stmt(program(), launch_.body, [&](const StmtNode& node) {
      if (writes_target(node)) {
        operators_.read_only.erase(program()[node.target].buffer());
      }
      has_async_copies_ = has_async_copies_ || is_async_copy(node);
    });
    operators_.alignment.parameters = captures.vars;
    std::vector<std::string> parameters;
    for (const BufferId buffer : captures.buffers) {
      parameters.push_back(
          join({operators_.read_only.contains(buffer) ? "const " : "",
                c_type(program()[buffer].type), "* __restrict__ ", names().use(buffer)}));
    }
    for (const VarId var : captures.vars) {
      parameters.push_back(join({c_type(program()[var].type), " ", names().use(var)}));
    }
    lines.add({"// Computes ", identifier_like(launch_.name().view()), "."});
    lines.add({"extern \"C\" __global__ void __launch_bounds__(", launch_bounds(), ")"});
    lines.open({name, "(", comma_separated(parameters), ")"});
    find_offsets(launch_.body, Storage::shared);
    find_offsets(launch_.body, Storage::warp);
    statement(launch_.id);
    lines.close();
    return lines.text();
  }

  /// Testing alignment at each access would keep loads from overlapping. So the largest statements
  /// that have no collective operation get a copy for aligned arguments, under one test.
  void statement(StmtId id) override {
    const auto is_collective = [](const StmtNode& node) {
      return node.kind == StmtKind::barrier || node.kind == StmtKind::call ||
             is_launched(node.loop_kind);
    };
    if (in_thread_code_ || any_stmt(program(), id, is_collective)) {
      CppStatements::statement(id);
      return;
    }
    in_thread_code_ = true;
    if (const AlignmentAnalysis::Facts facts = operators_.alignment.wanted_by(id); facts.empty()) {
      CppStatements::statement(id);
    } else {
      lines.open({"if (", test_of(facts), ")"});
      operators_.alignment.assumed = facts;
      CppStatements::statement(id);
      operators_.alignment.assumed = {};
      lines.otherwise();
      in_unaligned_copy_ = true;
      CppStatements::statement(id);
      in_unaligned_copy_ = false;
      lines.close();
    }
    in_thread_code_ = false;
  }

 private:
  /// In the unaligned copy, a loop that only starts asynchronous copies is not unrolled. It would
  /// take registers from the aligned copy, which is the one that usually runs.
  bool stays_rolled(const StmtNode& loop) const override {
    return in_unaligned_copy_ && !any_stmt(program(), loop.body(), [&](const StmtNode& node) {
             return node.kind == StmtKind::store && !is_async_copy(node);
           });
  }

  std::string launch_bounds() const {
    std::string blocks;
    for_each_stmt(program(), launch_.body, [&](const StmtNode& node) {
      if (has_label(program(), node, resident_blocks_pragma) &&
          program()[node.value()].op == Op::constant) {
        blocks = join({", ", program()[node.value()].bits()});
      }
    });
    return join({launch_.threads(), blocks});
  }

  std::string test_of(const AlignmentAnalysis::Facts& facts) {
    std::string test;
    for (const auto& [buffer, lanes] : facts) {
      test += join({test.empty() ? "" : " && ", prelude_.is_aligned(), "<", lanes, ">(",
                    names().use(buffer), ")"});
      for (const ExprId stride : program()[buffer].strides) {
        if (operators_.alignment.is_outer_stride(program()[buffer], stride)) {
          test += join({" && ", expression(stride), " % ", lanes, " == 0"});
        }
      }
    }
    return test;
  }

  void parallel_loop(StmtId id) override {
    constexpr const char* indices[] = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                       "threadIdx.x", "threadIdx.y", "threadIdx.z"};
    const StmtNode& node = program()[id];
    const int position = grid_position(node.loop_kind);
    lines.add({"const int64_t ", names().bind(node.var), " = ", indices[position], ";"});
    statement(node.body());
  }

  WEFT_NOINLINE void allocate(BufferId id) override {
    const Buffer& buffer = program()[id];
    const char* type = c_type(buffer.type);
    if (buffer.storage == Storage::stack) {
      // ptxas would keep the seldom-used carry of a long sum in registers, and spill the
      // accumulators to make room. `volatile` keeps a large carry in local memory.
      constexpr std::int64_t most_carried_in_registers = 16;
      const std::int64_t size = greater(program()[buffer.size].bits(), 1);
      const bool is_in_memory = buffer.is_carry && size > most_carried_in_registers;
      lines.add({is_in_memory ? "volatile " : "", type, " ", names().bind(id), "[", size, "];"});
    } else {
      lines.add({type, "* const ", names().bind(id), " = (", type, "*)&weft_shared[", offset_of(id),
                 "];"});
    }
  }

  /// Prefetches and fences concern a CPU's caches, and are dropped.
  WEFT_NOINLINE void leaf_statement(const StmtNode& node) override {
    if (is_async_copy(node)) {
      start_copy(node);
    } else if (node.kind == StmtKind::store) {
      lines.add({expressions().store(node), ";"});
    } else if (node.kind == StmtKind::barrier) {
      barrier(node.flag());
    } else if (calls(program(), node, shuffle_external)) {
      shuffle(node);
    } else if (loaded_factor(program(), node) >= 0) {
      load_fragment(node);
    } else if (node.kind == StmtKind::call) {
      const bool is_bfloat = calls(program(), node, bfloat16_mma_external);
      lines.add({prelude_.multiply_tiles(is_bfloat ? Type::bfloat16 : Type::float16), "(",
                 address(node, 2), ", ", address(node, 0), ", ", address(node, 1), ");"});
    }
  }

  /// `cp.async` copies from device memory to shared memory, and does nothing else.
  bool is_async_copy(const StmtNode& node) const {
    if (node.kind != StmtKind::store || node.flag() != StmtFlag::asynchronous ||
        !is_ampere_or_later(target_)) {
      return false;
    }
    const ExprNode& source = program()[node.value()];
    const Storage from =
        source.op == Op::load ? program()[source.buffer()].storage : Storage::stack;
    return (from == Storage::argument || from == Storage::workspace) &&
           is_in_block(program()[program()[node.target].buffer()].storage);
  }

  void start_copy(const StmtNode& node) {
    const auto promise = [&](ExprId access) {
      return operators_.alignment.is_known(program()[access]) ? "op::aligned" : "false";
    };
    const std::string to = expressions().address(node.target);
    const std::string from = expressions().address(node.value());
    lines.add({prelude_.start_copy(), "<", program()[node.target].lanes, ", ", promise(node.target),
               ", ", promise(node.value()), ">(", to, ", ", from, ");"});
  }

  std::string warp_mask() {
    return launch_.threads() % warp_size == 0 ? "0xffffffff" : prelude_.warp_mask() + "()";
  }

  void barrier(StmtFlag flag) {
    if (has_async_copies_) {
      lines.add({prelude_.finish_copies(), "();"});
    }
    lines.add({flag == StmtFlag::warp ? "__syncwarp(" + warp_mask() + ");" : "__syncthreads();"});
  }

  const StmtNode& argument(const StmtNode& call, int position) const {
    return program()[call.children[position]];
  }

  std::string address(const StmtNode& call, int position) {
    return expressions().address(argument(call, position).target);
  }

  /// CUDA shuffles nothing narrower than an `int`, to which such values are promoted.
  void shuffle(const StmtNode& node) {
    const ExprId target = argument(node, 0).target;
    const char* type = c_type(program()[target].type);
    const std::string element = expression(target);
    const std::string value = expression(argument(node, 1).value());
    const std::string lane = expression(argument(node, 2).value());
    lines.add({element, " = __shfl_sync(", warp_mask(), ", ",
               size_of(program()[target].type) < 4 ? "int" : type, "(", value, "), int(", lane,
               "));"});
  }

  /// `ldmatrix` needs rows of 16 aligned bytes in shared memory, along either dimension.
  void load_fragment(const StmtNode& node) {
    const int factor = loaded_factor(program(), node);
    const StmtNode& tile = argument(node, 0);
    const ExprNode& first = program()[tile.target];
    const ExprId across = argument(tile, 2).value();
    const ExprId along = argument(tile, 3).value();
    const bool transposes = program().is_constant(across, 1);
    const ExprId stride = transposes ? along : across;
    const bool has_rows = (transposes || program().is_constant(along, 1)) &&
                          operators_.alignment.is_multiple(stride, fragment_elements);
    std::vector<std::string> arguments{address(node, 1), address(node, 0)};
    if (has_rows && is_in_block(program()[first.buffer()].storage) &&
        operators_.alignment.is_known(first, device_vector_bytes)) {
      arguments.push_back(expression(stride));
      lines.add(
          {prelude_.load_fragment(factor, transposes), "(", comma_separated(arguments), ");"});
    } else {
      arguments.insert(arguments.end(), {expression(across), expression(along)});
      lines.add({prelude_.gather_fragment(factor), "(", comma_separated(arguments), ");"});
    }
  }

  const Launch& launch_;
  const Target& target_;
  CudaOperators& operators_;
  CudaPrelude& prelude_;
  bool has_async_copies_ = false;
  bool in_unaligned_copy_ = false;  ///< Inside the copy for unaligned arguments
  bool in_thread_code_ = false;     ///< Inside a statement with no barrier or call
};

}  // namespace weft::detail
