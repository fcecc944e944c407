// A pipeline while it is drawn, and the steps that add to it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "speed/pipeline.hpp"

namespace speed {

/// The same on every system, which the standard distributions are not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next() { return engine_(); }
  int below(std::int64_t end) { return static_cast<int>(next() % static_cast<std::uint64_t>(end)); }
  bool one_in(int count) { return below(count) == 0; }

  /// Each order of magnitude is as likely as any other, and round numbers are common.
  std::int64_t size_between(std::int64_t least, std::int64_t most);

  template <class T>
  T one_of(const std::vector<T>& all) {
    return all[below(std::ssize(all))];
  }

  template <class T>
  T one_of(std::initializer_list<T> all) {
    return one_of(std::vector<T>(all));
  }

 private:
  std::mt19937_64 engine_;
};

enum class Role : std::uint8_t {
  batch,
  space,  ///< Neighbours along it are related, as those of an image or a signal are.
  channel,
};

/// Each step reads the last stage, and adds a few more.
struct Draft {
  Pipeline pipeline;
  std::vector<Role> roles;  ///< Of the last stage's axes
  bool has_dims = false;
  bool is_finished = false;  ///< Its last stage has positions, on which no step makes sense.

  const Stage& last() const { return pipeline.stages.back(); }
  int last_id() const { return static_cast<int>(pipeline.stages.size()) - 1; }
  int rank() const { return static_cast<int>(roles.size()); }
  std::int64_t size_of(int dimension) const { return pipeline.value_of(last().shape[dimension]); }

  /// Those that have at least `least` elements.
  std::vector<int> axes_with(Role role, std::int64_t least) const;

  /// A dim, or a constant.
  Expr extent(std::int64_t size, bool is_dim);

  /// These two return the new stage's position.
  int add(const Stage& stage);
  int add_input(DataType type, const Exprs& shape);
  void add_map(const Exprs& shape, const Expr& value);

  Expr read(int id, const Exprs& indices) const;

  /// The same, in the type for arithmetic.
  Expr widened(int id, const Exprs& indices) const;
};

Exprs axes(int rank);

/// A copy of `list` with another element at `position`.
Exprs with(Exprs list, int position, const Expr& element);

/// The type in which a user would do arithmetic on such elements.
DataType arithmetic_type(DataType element);

/// Divides a sum by its `weight`, so that it fits the elements again.
Expr normalized(const Expr& sum, std::int64_t weight);

// Each of these returns whether it suits the last stage. If not, it leaves the draft unusable.

bool add_arithmetic(Draft& draft, Dice& dice);
bool add_combination(Draft& draft, Dice& dice);
bool add_conversion(Draft& draft, Dice& dice);
bool add_lookup(Draft& draft, Dice& dice);
bool add_channel_mix(Draft& draft, Dice& dice);
bool add_rearrangement(Draft& draft, Dice& dice);

bool add_stencil(Draft& draft, Dice& dice);
bool add_pooling(Draft& draft, Dice& dice);
bool add_upsampling(Draft& draft, Dice& dice);
bool add_resize(Draft& draft, Dice& dice);

bool add_reduction(Draft& draft, Dice& dice);
bool add_normalization(Draft& draft, Dice& dice);
bool add_scan(Draft& draft, Dice& dice);
bool add_contraction(Draft& draft, Dice& dice);
bool add_small_products(Draft& draft, Dice& dice);

/// Rounds floats to bytes, or thresholds integers. Nothing may follow, since the two sides of the
/// race may round differently.
bool add_ending(Draft& draft, Dice& dice);

}  // namespace speed
