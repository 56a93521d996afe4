#include "model/records/operator_inputs.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace kernlane {
namespace {

using Numbers = std::vector<double>;
using Flops = std::optional<double>;

struct Inputs {
  std::vector<Numbers> tensors;
  std::vector<Numbers> settings;
};

bool isTensor(std::string_view word) { return word.ends_with(']'); }

double product(std::span<const double> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

/// `First` tensors, such as one to add, come before the two factors.
template <std::size_t First>
Flops matrixProduct(const Inputs& in) {
  if (in.tensors.size() < First + 2 || in.tensors[First + 1].empty()) return std::nullopt;
  return 2 * product(in.tensors[First]) * in.tensors[First + 1].back();
}

/// Every weight is used once at each position of `sliding`, which is the output unless the convolution is transposed.
Flops slide(const Numbers& sliding, const Numbers& weight) {
  if (sliding.size() < 2) return std::nullopt;
  return 2 * sliding[0] * product(std::span(sliding).subspan(2)) * product(weight);
}

Flops convolution(const Inputs& in) {
  enum : std::uint8_t { Stride, Padding, Dilation, IsTransposed, Count };
  if (in.tensors.size() < 2 || in.settings.size() < Count || in.tensors[0].size() != in.tensors[1].size() ||
      std::ranges::any_of(std::span(in.settings).first(Count), &Numbers::empty))
    return std::nullopt;
  Numbers sliding = in.tensors[0];
  for (std::size_t axis = 2; in.settings[IsTransposed][0] == 0 && axis < sliding.size(); ++axis) {
    const auto setting = [&](int which) {
      return in.settings[which][std::min(axis - 2, in.settings[which].size() - 1)];
    };
    const double reach = setting(Dilation) * (in.tensors[1][axis] - 1) + 1;
    sliding[axis] = std::floor((sliding[axis] + 2 * setting(Padding) - reach) / std::max(setting(Stride), 1.0)) + 1;
  }
  return slide(sliding, in.tensors[1]);
}

Flops convolutionBackward(const Inputs& in) {
  constexpr std::size_t kTransposedFromEnd = 4;
  if (in.tensors.size() < 3 || in.settings.size() < kTransposedFromEnd || in.settings.back().size() < 2)
    return std::nullopt;
  const bool isTransposed = in.settings[in.settings.size() - kTransposedFromEnd] == Numbers{1};
  const Flops each = slide(in.tensors[isTransposed ? 1 : 0], in.tensors[2]);
  // The last setting says which gradients are wanted: the input's, the weight's and the bias's.
  return each ? Flops(*each * (in.settings.back()[0] + in.settings.back()[1])) : std::nullopt;
}

/// Going back, a gradient comes first, the scores are made again, and each product has two gradients.
template <bool IsBackward>
Flops attention(const Inputs& in) {
  const auto tensors = std::span(in.tensors).subspan(IsBackward && !in.tensors.empty() ? 1 : 0);
  if (tensors.size() < 3 ||
      std::ranges::any_of(tensors.first(3), [](const Numbers& sizes) { return sizes.size() < 2; }))
    return std::nullopt;
  const Numbers& query = tensors[0];
  const double scores = product(std::span(query).first(query.size() - 1)) * tensors[1][tensors[1].size() - 2];
  return 2 * scores * (IsBackward ? 3 * query.back() + 2 * tensors[2].back() : query.back() + tensors[2].back());
}

struct Arithmetic {
  std::string_view name;
  Flops (*count)(const Inputs&);
  bool needsSettings = false;
};

constexpr Arithmetic kArithmetic[] = {
    {"aten::mm", matrixProduct<0>},
    {"aten::bmm", matrixProduct<0>},
    {"aten::_scaled_mm", matrixProduct<0>},
    {"aten::addmm", matrixProduct<1>},
    {"aten::_addmm_activation", matrixProduct<1>},
    {"aten::baddbmm", matrixProduct<1>},
    {"aten::convolution", convolution, true},
    {"aten::convolution_backward", convolutionBackward, true},
    {"aten::_scaled_dot_product_flash_attention", attention<false>},
    {"aten::_scaled_dot_product_efficient_attention", attention<false>},
    {"aten::_scaled_dot_product_cudnn_attention", attention<false>},
    {"aten::_scaled_dot_product_flash_attention_backward", attention<true>},
    {"aten::_scaled_dot_product_efficient_attention_backward", attention<true>},
    {"aten::_scaled_dot_product_cudnn_attention_backward", attention<true>},
};

const Arithmetic* arithmeticOf(std::string_view name) {
  const auto* found = std::ranges::find(kArithmetic, name, &Arithmetic::name);
  return found != std::end(kArithmetic) ? found : nullptr;
}

}  // namespace

std::string inputsWorthKeeping(std::string_view name, std::string_view inputs) {
  std::string kept;
  const auto keep = [&](bool tensors) {
    for (const std::string_view word : absl::StrSplit(inputs, ' ', absl::SkipEmpty())) {
      if (isTensor(word) == tensors) kept.append(kept.empty() ? "" : " ").append(word);
    }
  };
  keep(true);
  if (const Arithmetic* arithmetic = arithmeticOf(name); arithmetic != nullptr && arithmetic->needsSettings)
    keep(false);
  return kept;
}

std::optional<double> flopsOf(std::string_view name, std::string_view inputs) {
  const Arithmetic* arithmetic = arithmeticOf(name);
  if (arithmetic == nullptr) return std::nullopt;
  Inputs parsed;
  for (const std::string_view word : absl::StrSplit(inputs, ' ', absl::SkipEmpty())) {
    Numbers& numbers = (isTensor(word) ? parsed.tensors : parsed.settings).emplace_back();
    for (const std::string_view item :
         absl::StrSplit(word.substr(word.find('[') + 1), absl::ByAnyChar("(,)]"), absl::SkipEmpty())) {
      std::int64_t number = 0;
      if (!absl::SimpleAtoi(item, &number)) return std::nullopt;
      numbers.push_back(static_cast<double>(number));
    }
  }
  return arithmetic->count(parsed);
}

}  // namespace kernlane
