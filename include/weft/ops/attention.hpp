// Scaled dot-product attention.
#pragma once

#include <weft/ops/apply.hpp>

namespace weft {
namespace ops {

struct AttentionOptions {
  bool causal = false;  ///< The last query sees all keys, and each before it one fewer.
  double scale = 0;     ///< 0 stands for one over the root of the queries' width.
};

}  // namespace ops

namespace detail::operators {

template <>
constexpr Name spell(const ops::AttentionOptions& given) {
  const bool has_both = given.causal && given.scale != 0;
  const char* separator = has_both ? ", " : "";
  return Name(given.causal ? "causal" : "") + separator + spell(Defaulted{given.scale, 0.0});
}

class Attention {
 public:
  constexpr Attention(const Expansion& op, const Tensor& queries, const Tensor& keys,
                      const Tensor& values, const ops::AttentionOptions& options,
                      const List<Tensor>& mask)
      : op_(op), queries_(queries), keys_(keys), values_(values), options_(options), mask_(mask) {}

  constexpr Tensor run() {
    if (!check()) {
      return queries_;
    }
    const Tensor scores = define_scores();
    const te::ReduceAxis key = op_.reduce_axis("key", from_end(keys_, 2));
    const Tensor greatest = op_.cancelling(op_.stage(".max", rows_, [&](const Values& at) {
      // A query that may see no key gets zeros, rather than NaN.
      const Value most = reduce_max(scores(joined(at, {key})), key);
      return select(most == op_.lowest(type_), 0, most);
    }));
    const Tensor powers = op_.stage(".exp", scores.shape(), [&](const Values& at) {
      const Value score = scores(at);
      return exp(score - greatest(row_of(at)));
    });
    const Tensor scale = op_.stage(".scale", rows_, [&](const Values& at) {
      const Value total = sum(powers(joined(at, {key})), key);
      return select(total == 0, 0, 1 / total);
    });
    const Tensor values = op_.converted(".values", values_, type_);
    return op_.stage("", joined(rows_, {from_end(values_, 1)}), [&](const Values& at) {
      const Value power = powers(joined(row_of(at), {key}));
      const Value total = sum(power * broadcast_read(values, batch_of(at), {key, at.back()}), key);
      return narrowed(total * scale(row_of(at)), queries_.type());
    });
  }

 private:
  static constexpr Value from_end(const Tensor& x, int position) {
    return x.shape()[rank_of(x) - position];
  }
  static constexpr Values row_of(const Values& at) { return part_of(at, 0, at.size() - 1); }
  static constexpr Values batch_of(const Values& at) { return part_of(at, 0, at.size() - 2); }

  constexpr bool check() {
    for (const Tensor& each : {queries_, keys_, values_}) {
      if (!op_.check_rank(each, 2) || !op_.check_floats(each) ||
          !op_.check_same_type(queries_, each)) {
        return false;
      }
      rows_ = op_.broadcast(rows_, batch_of(each.shape()));
    }
    rows_.push_back(from_end(queries_, 2));
    type_ = accumulator_for(queries_.type());
    const bool extents_agree = op_.require_equal(from_end(queries_, 1), from_end(keys_, 1),
                                                 {"the widths of the queries and the keys"}) &&
                               op_.require_equal(from_end(keys_, 2), from_end(values_, 2),
                                                 {"the numbers of keys and of values"});
    return extents_agree && check_mask() && !op_.failed();
  }

  constexpr bool check_mask() const {
    if (mask_.empty()) {
      return true;
    }
    const bool has_valid_type =
        mask_[0].type() == Type::boolean || op_.check_same_type(queries_, mask_[0]);
    return has_valid_type && op_.check_fills(mask_[0], joined(rows_, {from_end(keys_, 2)}));
  }

  constexpr Tensor define_scores() const {
    const Tensor queries = op_.converted(".queries", queries_, type_);
    const Tensor keys = op_.converted(".keys", keys_, type_);
    const Value width = from_end(queries_, 1);
    const te::ReduceAxis k = op_.reduce_axis("k", width);
    const Value scale =
        options_.scale == 0 ? rsqrt(cast(type_, max(width, 1))) : Value(options_.scale);
    return op_.stage(".scores", joined(rows_, {from_end(keys_, 2)}), [&](const Values& at) {
      const Value& row = at[at.size() - 2];
      const Value query = broadcast_read(queries, batch_of(at), {row, k});
      Value score = sum(query * broadcast_read(keys, batch_of(at), {at.back(), k}), k) * scale;
      if (!mask_.empty() && mask_[0].type() == Type::boolean) {
        score = op_.blend(broadcast_read(mask_[0], at), score, op_.lowest(type_));
      } else if (!mask_.empty()) {
        score = score + widened(broadcast_read(mask_[0], at));
      }
      const Value is_seen = at.back() <= row + from_end(keys_, 2) - from_end(queries_, 2);
      return options_.causal ? op_.blend(is_seen, score, op_.lowest(type_)) : score;
    });
  }

  const Expansion& op_;
  Tensor queries_;
  Tensor keys_;
  Tensor values_;
  ops::AttentionOptions options_;
  List<Tensor> mask_;  ///< Empty if there is none
  Values rows_;        ///< The batch dimensions, and then the queries
  Type type_ = Type::float32;
};

struct DefineAttention {
  template <class... Mask>
  constexpr Tensor operator()(const Expansion& op, const Tensor& queries, const Tensor& keys,
                              const Tensor& values, const ops::AttentionOptions& options,
                              const Mask&... mask) const {
    return Attention(op, queries, keys, values, options, {mask...}).run();
  }
};

template <class Q, class K, class V>
inline constexpr int attention_rank =
    static_cast<int>(greater(rank_v<Q>, greater(rank_v<K>, rank_v<V>)));

}  // namespace detail::operators

namespace ops {

/// `softmax(queries · keysᵀ · scale) · values`, of `[..., l, d]`, `[..., s, d]` and `[..., s, e]`.
template <Input Q, Input K, Input V>
constexpr auto attention(const Q& queries, const K& keys, const V& values,
                         const AttentionOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ElementOf<Q>, attention_rank<Q, K, V>>("attention", DefineAttention{},
                                                              queries, keys, values, options);
}

/// `mask` is broadcast to `[..., l, s]`. It says which keys each query sees, or is added to the
/// scores.
template <Input Q, Input K, Input V, Input Mask>
constexpr auto attention(const Q& queries, const K& keys, const V& values, const Mask& mask,
                         const AttentionOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ElementOf<Q>, attention_rank<Q, K, V>>("attention", DefineAttention{},
                                                              queries, keys, values, options, mask);
}

}  // namespace ops
}  // namespace weft
