#include "speed/draw.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "speed/draft.hpp"

namespace speed {
namespace {

constexpr int most_stages = 10;
constexpr std::int64_t fewest_elements = 1 << 14;
constexpr std::int64_t most_elements = 1 << 22;
constexpr std::int64_t most_terms = 1 << 26;

using Step = bool (*)(Draft&, Dice&);

/// The common ones stand twice or more.
const std::vector<Step> steps{
    add_arithmetic,  add_arithmetic,  add_combination,    add_combination,   add_conversion,
    add_lookup,      add_channel_mix, add_channel_mix,    add_rearrangement, add_stencil,
    add_stencil,     add_stencil,     add_stencil,        add_pooling,       add_pooling,
    add_upsampling,  add_resize,      add_reduction,      add_normalization, add_scan,
    add_contraction, add_contraction, add_small_products, add_small_products};

struct Dimension {
  Role role;
  std::int64_t size;
};

std::vector<Dimension> draw_image(std::int64_t pixels, Dice& dice) {
  const auto side = static_cast<std::int64_t>(std::sqrt(static_cast<double>(pixels)));
  const std::int64_t width = dice.size_between(std::max<std::int64_t>(side / 2, 8), 2 * side + 8);
  return {{Role::space, pixels / width + 2}, {Role::space, width}};
}

std::vector<Dimension> draw_dimensions(Dice& dice) {
  const std::int64_t all = dice.size_between(fewest_elements, most_elements);
  const int family = dice.below(12);
  if (family < 2) {
    return draw_image(all, dice);
  }
  if (family < 7) {  // With channels, which are interleaved or planar
    const std::int64_t channels =
        family == 2 ? dice.size_between(8, 64) : dice.one_of({2, 3, 3, 4});
    std::vector<Dimension> image = draw_image(all / channels, dice);
    image.insert(dice.one_in(4) ? image.begin() : image.end(), {Role::channel, channels});
    return image;
  }
  if (family == 7) {  // A signal, in mono or in stereo
    return dice.one_in(2) ? std::vector<Dimension>{{Role::space, all}}
                          : std::vector<Dimension>{{Role::space, all / 2}, {Role::channel, 2}};
  }
  const std::int64_t row = family < 10 ? dice.size_between(2, 16) : dice.size_between(16, 2048);
  if (family == 8 && row <= 8) {
    return {{Role::batch, all / row / row}, {Role::channel, row}, {Role::channel, row}};
  }
  return {{Role::batch, all / row}, {family == 11 ? Role::space : Role::channel, row}};
}

DataType draw_type(Dice& dice) {
  if (dice.one_in(4)) {
    return dice.one_of({DataType::int8, DataType::uint16, DataType::int16, DataType::int16,
                        DataType::int32, DataType::uint32, DataType::int64, DataType::uint64,
                        DataType::float16, DataType::bfloat16, DataType::float64,
                        DataType::float64});
  }
  return dice.one_of({DataType::uint8, DataType::float32, DataType::float32});
}

Draft draw_input(Dice& dice) {
  Draft draft{.pipeline = {}, .roles = {}, .has_dims = !dice.one_in(3)};
  Exprs shape;
  for (const auto [role, size] : draw_dimensions(dice)) {
    const bool is_small = role == Role::channel && size <= 16;
    shape.push_back(draft.extent(size, draft.has_dims && (!is_small || dice.one_in(6))));
    draft.roles.push_back(role);
  }
  draft.add_input(draw_type(dice), shape);
  return draft;
}

bool is_within_limits(const Pipeline& pipeline) {
  int stages = 0;
  std::int64_t terms = 0;
  for (const Stage& stage : pipeline.stages) {
    stages += stage.kind == Kind::input ? 0 : 1;
    terms += pipeline.count_of(stage.shape) * pipeline.count_of(stage.terms);
    if (pipeline.count_of(stage.shape) > 2 * most_elements) {
      return false;
    }
  }
  return stages <= most_stages && terms <= most_terms;
}

/// Leaves the draft as it is if the step does not suit it.
bool try_step(Draft& draft, Step step, Dice& dice) {
  Draft longer = draft;
  if (draft.rank() == 0 || draft.is_finished || !step(longer, dice) ||
      !is_within_limits(longer.pipeline)) {
    return false;
  }
  draft = std::move(longer);
  return true;
}

}  // namespace

Recipe recipe_for(std::uint64_t seed) {
  Dice dice(seed);
  Recipe recipe{.input = dice.next(), .steps = {}, .has_ending = dice.one_in(8)};
  recipe.steps.resize(dice.one_of({1, 1, 1, 2, 2, 2, 3, 3, 4, 6}));
  std::ranges::generate(recipe.steps, [&] { return dice.next(); });
  return recipe;
}

Pipeline draw(const Recipe& recipe) {
  constexpr int most_tries = 100;
  Dice first(recipe.input);
  Draft draft = draw_input(first);
  for (const std::uint64_t seed : recipe.steps) {
    Dice dice(seed);
    for (int i = 0; i < most_tries && !try_step(draft, dice.one_of(steps), dice);) {
      ++i;
    }
  }
  if (recipe.has_ending) {
    try_step(draft, add_ending, first);
  }
  return draft.pipeline;
}

}  // namespace speed
