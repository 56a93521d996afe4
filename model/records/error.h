#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace kernlane {

/// A failure whose message is written for the user: it names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

}  // namespace kernlane
