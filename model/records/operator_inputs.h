#pragma once

#include <optional>
#include <string>
#include <string_view>

/// An operator's inputs are words: "float32[8,512]" for a tensor, "(2,2)" for a list, and "1" for a number or a flag.
namespace kernlane {

/// The tensors, and after them the rest if the operator's arithmetic depends on it. Other numbers, such as an index,
/// would make every call a shape of its own.
std::string inputsWorthKeeping(std::string_view name, std::string_view inputs);

/// Of a matrix product, a convolution or attention. A multiply-add is two, and a causal mask saves nothing.
std::optional<double> flopsOf(std::string_view name, std::string_view inputs);

}  // namespace kernlane
