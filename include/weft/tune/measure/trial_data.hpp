// The test data for one sample of a task: its inputs, its expected outputs, and the comparison of a
// candidate's outputs with those.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weft/ir/literal.hpp>
#include <weft/lower/checks/signature.hpp>
#include <weft/pass/applied_plan.hpp>
#include <weft/runtime/arithmetic.hpp>
#include <weft/text/quote.hpp>
#include <weft/tune/precomputed.hpp>
#include <weft/tune/sample_values.hpp>
#include <weft/tune/search.hpp>
#include <weft/tune/task.hpp>

namespace weft::detail::tuning {

/// Calls `visit(indices)` for each element, in row-major order.
template <std::invocable<const std::vector<std::int64_t>&> Visit>
void for_each_index(const std::vector<std::int64_t>& extents, const Visit& visit) {
  std::vector<std::int64_t> indices(extents.size());
  for (bool has_more = std::ranges::count(extents, 0) == 0; has_more;) {
    visit(indices);
    std::size_t i = indices.size();
    for (; i > 0 && ++indices[i - 1] == extents[i - 1]; --i) {
      indices[i - 1] = 0;
    }
    has_more = i > 0;
  }
}

class HostTensor {
 public:
  /// A stride that is not given is dense.
  HostTensor(Type type, std::vector<std::int64_t> shape,
             const std::map<std::size_t, std::int64_t>& given_strides = {}, std::int64_t offset = 0)
      : type(type), extents(std::move(shape)), strides(extents.size()) {
    std::int64_t span = 1;
    for (std::size_t i = extents.size(); i > 0; --i) {
      strides[i - 1] = given_strides.contains(i - 1) ? given_strides.at(i - 1) : span;
      const std::int64_t reach =
          saturating_mul(greater(extents[i - 1] - 1, 0), std::abs(strides[i - 1]));
      span = lesser(span + lesser(reach, max_extent), max_extent);
      pointer_ += strides[i - 1] < 0 ? reach : 0;
    }
    if (span == max_extent) {
      throw_error({"a sample's tensors are too large to hold; give smaller extents"});
    }
    pointer_ = (pointer_ * size_of(type) + page - 1) / page * page;
    first_ = pointer_ + (offset * size_of(type));
    pages_.resize(static_cast<std::size_t>(((first_ + (span * size_of(type))) / page) + 1));
  }

  Type type;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides;

  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(pages_)); }

  /// Of a copy of `bytes()` that starts at `base`.
  DynamicView view_at(std::byte* base) const {
    return {type, base + pointer_, true, extents, strides};
  }

  std::int64_t get(const std::vector<std::int64_t>& indices) const {
    return load_bits(type, std::as_bytes(std::span(pages_)).data() + place_of(indices));
  }

  void set(const std::vector<std::int64_t>& indices, std::int64_t bits) {
    store_bits(type, bytes().data() + place_of(indices), bits);
  }

  template <std::invocable<const std::vector<std::int64_t>&> Bits>
  void fill(const Bits& bits) {
    for_each_index(extents,
                   [&](const std::vector<std::int64_t>& indices) { set(indices, bits(indices)); });
  }

 private:
  static constexpr std::int64_t page = 4096;

  struct alignas(page) Page {
    std::byte bytes[page];
  };

  std::int64_t place_of(const std::vector<std::int64_t>& indices) const {
    return first_ +
           (std::inner_product(indices.begin(), indices.end(), strides.begin(), std::int64_t{0}) *
            size_of(type));
  }

  std::int64_t pointer_ = 0;  ///< Of the view, in bytes
  std::int64_t first_ = 0;    ///< Of its first element
  std::vector<Page> pages_;
};

/// As `change_layout` computes it.
inline HostTensor in_layout(const HostTensor& source, const std::vector<LayoutPart>& parts) {
  std::vector<std::int64_t> extents;
  extents.reserve(parts.size());
  for (const LayoutPart& part : parts) {
    extents.push_back(extent_in_layout(part, source.extents));
  }
  HostTensor copy(source.type, extents);
  std::vector<std::int64_t> from(source.extents.size());
  copy.fill([&](const std::vector<std::int64_t>& indices) {
    std::ranges::fill(from, 0);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto dimension = static_cast<std::size_t>(parts[i].dimension);
      const std::int64_t step = parts[i].kind == LayoutPart::Kind::blocks ? parts[i].block_size : 1;
      from[dimension] =
          std::min(from[dimension] + (indices[i] * step), source.extents[dimension] - 1);
    }
    return source.get(from);
  });
  return copy;
}

struct TrialArgument {
  std::string name;
  ParameterKind kind;
  std::optional<HostTensor> tensor{};
  AnyArgument number = 1;
  std::optional<HostTensor> expected{};  ///< Of a tensor that is written
};

class TrialData {
 public:
  TrialData(const tune::SearchTask& task, const tune::Sample& sample) {
    const AppliedPlan applied(task.definition(), task.options().target);
    ScheduleState& state = applied.state();
    IndexEstimate value = at_sample(state, sample.dims);
    std::map<std::string, AnyArgument> unused = sample.inputs;
    for (const KernelArgument& each : state.arguments) {
      TrialArgument& argument = arguments.emplace_back(
          each.tensor == BufferId::none ? number_for(state.program[each.value], sample)
                                        : tensor_for(state, each, value));
      if (const auto given = unused.extract(argument.name)) {
        take(argument, given.mapped());
      }
    }
    if (!unused.empty()) {
      throw_error({"a sample has an input ", word_or_quoted(unused.begin()->first),
                   ", which is no argument of the definition"});
    }
  }

  std::vector<TrialArgument> arguments;

  /// Fills each output with values that differ from the expected ones, so that an element which the
  /// kernel never writes is caught.
  void poison_outputs() {
    for (TrialArgument& argument : arguments) {
      if (argument.kind == ParameterKind::output && argument.tensor && argument.expected) {
        const HostTensor& expected = *argument.expected;
        const std::int64_t nan = is_float(expected.type) ? nan_bits(expected.type) : 0;
        argument.tensor->fill([&](const std::vector<std::int64_t>& at) {
          const std::int64_t bits = expected.get(at);
          if (!is_float(expected.type)) {
            return bits ^ 1;
          }
          return is_nan(real_of(expected.type, bits)) ? 0 : nan;
        });
      }
    }
  }

  bool expects_nan() const {
    bool found = false;
    for (const TrialArgument& argument : arguments) {
      if (argument.expected && is_float(argument.expected->type)) {
        const HostTensor& expected = *argument.expected;
        for_each_index(expected.extents, [&](const std::vector<std::int64_t>& at) {
          found = found || is_nan(number_at(expected, at));
        });
      }
    }
    return found;
  }

  /// Empty if the outputs are as expected.
  std::string first_mismatch(const tune::Agreement& agrees) const {
    std::string mismatch;
    for (const TrialArgument& argument : arguments) {
      if (mismatch.empty() && argument.tensor && argument.expected) {
        mismatch = compare(argument.name, *argument.tensor, *argument.expected, agrees);
      }
    }
    return mismatch;
  }

 private:
  static std::int64_t bits_of(Type type, double number) {
    return exact::convert(type, Type::float64, to_bits(number));
  }

  static double number_at(const HostTensor& tensor, const std::vector<std::int64_t>& at) {
    return is_float(tensor.type) ? real_of(tensor.type, tensor.get(at))
                                 : static_cast<double>(tensor.get(at));
  }

  static TrialArgument number_for(const Var& var, const tune::Sample& sample) {
    const std::string name = join({var.name});
    if (var.type == Type::index) {
      return {name, ParameterKind::extent, {}, sample.dims.at(name)};
    }
    return {name,
            ParameterKind::scalar,
            {},
            var.type == Type::boolean ? AnyArgument(true) : AnyArgument(1)};
  }

  /// Fills the tensor with small whole numbers, whose sums are exact in any order.
  static TrialArgument tensor_for(ScheduleState& state, const KernelArgument& argument,
                                  IndexEstimate& value) {
    const Buffer& buffer = state.program[argument.tensor];
    std::vector<std::int64_t> extents;
    for (const ExprId extent : buffer.shape) {
      extents.push_back(greater(value(extent), 0));
    }
    std::map<std::size_t, std::int64_t> strides;
    const int position = find_promise(state, argument);
    const BufferPromise promise = position < 0 ? BufferPromise{} : state.promises[position];
    for (int i = 0; i < promise.strides.size(); ++i) {
      if (promise.strides[i] != ExprId::none) {
        strides[static_cast<std::size_t>(i)] = value(promise.strides[i]);
      }
    }
    HostTensor tensor(buffer.type, extents, strides, promise.offset);
    const bool is_input = state[state.producer(argument.tensor)].kind == OperationKind::placeholder;
    const bool is_inout = argument.replaces != BufferId::none;
    const std::string name = join({(is_inout ? state.program[argument.replaces] : buffer).name});
    std::vector<std::int64_t> numbers;
    constexpr std::array signed_numbers{0, 1, 2, 3, -1, -2, 1};
    constexpr std::array unsigned_numbers{0, 1, 2, 3, 0, 4, 1};
    for (const int number : is_unsigned(buffer.type) ? unsigned_numbers : signed_numbers) {
      numbers.push_back(bits_of(buffer.type, number));
    }
    Hash hash = hash_text(name);
    tensor.fill([&](const std::vector<std::int64_t>& /*at*/) {
      return numbers[(hash = mix(hash, 1)) % numbers.size()];
    });
    const ParameterKind written = is_inout ? ParameterKind::inout : ParameterKind::output;
    return {name, is_input ? ParameterKind::input : written, std::move(tensor)};
  }

  static void take(TrialArgument& argument, const AnyArgument& given) {
    const Argument view = given.passed().view;
    if (!argument.tensor && !view.is_view && argument.kind == ParameterKind::scalar) {
      argument.number = given;
      return;
    }
    if (!argument.tensor || !view.is_view || argument.kind == ParameterKind::output ||
        view.type != argument.tensor->type ||
        !std::ranges::equal(std::span(view.extents, static_cast<std::size_t>(view.rank)),
                            argument.tensor->extents)) {
      throw_error({"a sample's input ", word_or_quoted(argument.name),
                   " does not fit; give a number for a scalar, and for an input a view of its type "
                   "and of its shape at that sample"});
    }
    std::int64_t last = 0;
    for (int i = 0; i < view.rank; ++i) {
      last += (view.extents[i] - 1) * view.strides[i];
    }
    if (view.available >= 0 && last >= view.available &&
        std::ranges::count(argument.tensor->extents, 0) == 0) {
      throw_error({"a sample's input ", word_or_quoted(argument.name),
                   " has fewer elements than its shape"});
    }
    argument.tensor->fill([&](const std::vector<std::int64_t>& at) {
      const std::int64_t offset =
          std::inner_product(at.begin(), at.end(), view.strides, std::int64_t{0});
      return load_bits(view.type,
                       static_cast<const std::byte*>(view.data) + (offset * size_of(view.type)));
    });
  }

  /// Describes the first element that differs by more than the tolerance. A schedule may reorder a
  /// float sum, whose error scales with its terms and not its value. So the tolerance is relative
  /// to the element plus the mean magnitude of the output.
  static std::string compare(const std::string& name, const HostTensor& got,
                             const HostTensor& expected, const tune::Agreement& agrees) {
    const Type type = got.type;
    double sum = 0;
    double count = 1e-30;
    for_each_index(got.extents, [&](const std::vector<std::int64_t>& at) {
      const double size = std::abs(number_at(expected, at));
      sum += is_finite(size) ? size : 0;
      ++count;
    });
    const double of_whole = type == Type::float32 ? 1e-3 : 1e-9;
    const double tolerance = is_half(type) ? 2e-2 : of_whole;
    const auto is_near = [&](double a, double b) {
      if (agrees) {
        return agrees(name, a, b);
      }
      return is_float(type) && is_finite(b) &&
             std::abs(a - b) <= tolerance * (std::abs(b) + (sum / count));
    };
    std::int64_t position = 0;
    std::string mismatch;
    for_each_index(got.extents, [&](const std::vector<std::int64_t>& at) {
      if (mismatch.empty() && got.get(at) != expected.get(at)) {
        const double a = number_at(got, at);
        const double b = number_at(expected, at);
        if ((!is_nan(a) || !is_nan(b)) && !is_near(a, b)) {
          mismatch = join({"element ", position, " of ", word_or_quoted(name), " is ",
                           shortest_decimal(a), ", and not ", shortest_decimal(b)});
        }
      }
      ++position;
    });
    return mismatch;
  }
};

}  // namespace weft::detail::tuning
