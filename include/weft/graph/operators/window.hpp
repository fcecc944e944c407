// What the attributes of convolutions and of pooling share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/operators/use.hpp>
#include <weft/ops/rearrange.hpp>
#include <weft/ops/window.hpp>

namespace weft::graph::detail {

/// The attributes of a window over images of `rank` spatial dimensions.
class Window {
 public:
  Window(const Use& use, int rank, const char* layout_name)
      : use_(use), rank_(static_cast<std::size_t>(rank)), axes_(axes_for(rank)) {
    use.check_rank(use.input(), rank + 2, rank + 2);
    const std::string& given = use[layout_name].text();
    const std::string& result = use["out_layout"].text();
    is_channels_last_ = given == 'N' + axes_ + 'C';
    use.check(is_channels_last_ || given == "NC" + axes_,
              {"the layout ", given, " is not supported; use NC", axes_, " or N", axes_, "C"});
    use.check(result.empty() || result == given, {"out_layout must be that of the image"});
  }

  static std::string axes_for(int rank) {
    return std::string("DHW").substr(static_cast<std::size_t>(3 - rank));
  }

  ops::ImageLayout layout() const {
    return is_channels_last_ ? ops::ImageLayout::channels_last : ops::ImageLayout::channels_first;
  }
  int first_spatial_axis() const { return is_channels_last_ ? 1 : 2; }

  /// One number for all dimensions, or one for each.
  std::vector<int> each(std::string_view name) const {
    std::vector<int> numbers = use_.integers(name);
    use_.check(numbers.size() == 1 || numbers.size() == rank_,
               {name, " needs 1 or ", rank_, " numbers"});
    numbers.resize(rank_, numbers[0]);
    return numbers;
  }

  /// The padding on one side. The attribute is symmetric, or lists all leading and then all
  /// trailing amounts.
  std::vector<int> padding(bool is_after) const {
    const std::vector<int> all = use_.integers("padding");
    if (all.size() != 2 * rank_) {
      return each("padding");
    }
    const auto middle = all.begin() + static_cast<std::ptrdiff_t>(rank_);
    return is_after ? std::vector(middle, all.end()) : std::vector(all.begin(), middle);
  }

  static ops::PerDimension packed(const std::vector<int>& n) {
    if (std::ranges::count(n, n[0]) == std::ssize(n)) {
      return n[0];
    }
    return n.size() == 2 ? ops::PerDimension(n[0], n[1]) : ops::PerDimension(n[0], n[1], n[2]);
  }

  /// `weights`, in the layout that the library takes with this image.
  te::Tensor arranged(const te::Tensor& weights) const {
    const std::string& given = use_["kernel_layout"].text();
    const std::string wanted = is_channels_last_ ? axes_ + "IO" : "OI" + axes_;
    use_.check(std::ranges::is_permutation(given, wanted),
               {"kernel_layout must be some order of ", wanted});
    const auto place = [&](char axis) { return static_cast<int>(given.find(axis)); };
    return given == wanted ? weights : ops::transpose(weights, mapped(wanted, place));
  }

 private:
  const Use& use_;
  std::size_t rank_;
  std::string axes_;
  bool is_channels_last_ = false;
};

}  // namespace weft::graph::detail
