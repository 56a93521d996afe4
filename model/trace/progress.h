#pragma once

#include <exception>
#include <functional>
#include <stop_token>

namespace kernlane {

/// Thrown out of long work when its caller has asked it to stop.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

inline void stopIfAsked(const std::stop_token& token) {
  if (token.stop_requested()) throw Cancelled();
}

/// Called now and then with the share that is done, from 0 to 1. It may throw Cancelled.
using Progress = std::function<void(double done)>;

}  // namespace kernlane
