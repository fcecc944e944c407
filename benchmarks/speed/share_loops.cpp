// Substitutes a stage into its reader, where one would write both as one loop.
#include <algorithm>
#include <vector>

#include "speed/draft.hpp"
#include "speed/loops.hpp"

namespace speed {
namespace {

void find_reads(const Expr& x, int id, Exprs& reads) {
  if (x.op == Op::read && x.id == id && std::ranges::find(reads, x) == reads.end()) {
    reads.push_back(x);
  }
  for (const Expr& operand : x.operands) {
    find_reads(operand, id, reads);
  }
}

Expr at(Expr x, const Exprs& indices) {
  if (x.op == Op::axis) {
    return indices[x.id];
  }
  for (Expr& operand : x.operands) {
    operand = at(operand, indices);
  }
  return x;
}

void substitute(Expr& x, int id, const Expr& value) {
  for (Expr& operand : x.operands) {
    substitute(operand, id, value);
  }
  if (x.op == Op::read && x.id == id) {
    x = at(value, x.operands);
  }
}

bool is_elementwise(const Expr& x) {
  if (x.op == Op::axis) {
    return false;
  }
  if (x.op == Op::read) {
    return std::ranges::is_sorted(x.operands, {}, &Expr::id) &&
           std::ranges::all_of(x.operands, [](const Expr& i) { return i.op == Op::axis; });
  }
  return std::ranges::all_of(x.operands, is_elementwise);
}

/// The position of the one stage that reads `id`, or -1.
int only_reader(const Pipeline& pipeline, int id, Exprs& reads) {
  int reader = -1;
  for (int i = id + 1; i < std::ssize(pipeline.stages); ++i) {
    Exprs own;
    find_reads(pipeline.stages[i].value, id, own);
    if (!own.empty() && reader >= 0) {
      return -1;
    }
    if (!own.empty()) {
      reader = i;
      reads = own;
    }
  }
  return reader;
}

}  // namespace

Pipeline with_shared_loops(Pipeline pipeline) {
  for (int id = 0; id < std::ssize(pipeline.stages); ++id) {
    Stage& stage = pipeline.stages[id];
    Exprs reads;
    const int position = only_reader(pipeline, id, reads);
    if (position < 0 || stage.kind == Kind::input || stage.scans()) {
      continue;
    }
    Stage& reader = pipeline.stages[position];
    const bool is_epilogue =
        reader.kind == Kind::map && reader.shape == stage.shape &&
        reads ==
            Exprs{{Op::read, stage.type, 0, id, {}, axes(static_cast<int>(stage.shape.size()))}} &&
        is_elementwise(reader.value);
    const std::int64_t uses =
        pipeline.count_of(reader.shape) * pipeline.count_of(reader.terms) * std::ssize(reads);
    if (is_epilogue) {
      Expr last = reader.value;
      substitute(last, id, stage.reduces() ? stage.result : stage.value);
      const DataType type = reader.type;
      reader = stage;
      reader.type = type;
      (stage.reduces() ? reader.result : reader.value) = last;
    } else if (stage.kind == Kind::map && is_elementwise(stage.value) && !reads[0].border &&
               uses <= pipeline.count_of(stage.shape)) {
      substitute(reader.value, id, stage.value);
    } else {
      continue;
    }
    stage = {.shape = {index(0)}};
  }
  return pipeline;
}

}  // namespace speed
