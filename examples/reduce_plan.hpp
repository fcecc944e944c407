// Sums a tensor along one dimension. The element type, rank and dimension can be run-time values.
#pragma once

#include <weft/plan.hpp>

constexpr void reduce_plan(weft::Schedule& s, weft::DataType type, int rank, int dimension) {
  using namespace weft;
  const te::Builder b = s.builder();

  // The definition.
  List<te::Value> whole;
  List<te::Value> kept;
  Name name = "n";
  for (int i = 0; i < rank; ++i, name = name + "'") {
    whole.push_back(b.dim(name));
    if (i != dimension) {
      kept.push_back(whole.back());
    }
  }
  const te::Tensor input = b.placeholder("input", type, whole);
  const te::ReduceAxis k = b.reduce_axis("k", whole[dimension]);
  const te::Tensor total = b.compute("total", kept, [&](const List<te::Value>& axes) {
    List<te::Value> indices;
    for (int i = 0, next = 0; i < rank; ++i) {
      indices.push_back(i == dimension ? te::Value(k) : axes[next++]);
    }
    return sum(input(indices), k);
  });
  s.args(input, total);

  // The schedule. If the last dimension is not the reduced one, vectorize along it.
  if (dimension < rank - 1) {
    const Axis last = s[total].axis(rank - 2);
    s[total].reorder(k, last).vectorize(last);
  }
}
