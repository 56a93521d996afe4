#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/system/posix.h"

/// How `kernlane control` talks to a recorder: over a local socket that has no file, and only within one user.
namespace kernlane::control {

enum class Verb : char { Ask = '?', Start = '>', Stop = '|', Save = 's', Replace = 'r' };

struct Request {
  Verb verb{};
  std::string path;                     ///< To save to; empty for the recorder's choice.
  recorder::FileDescriptor sender{-1};  ///< None for a trigger.

  void answer(bool succeeded, const std::string& text) const;
};

class Server {
 public:
  Server();

  /// Never waits. Turns away other users.
  std::optional<Request> next();

 private:
  recorder::FileDescriptor socket_;
  std::vector<recorder::FileDescriptor> silent_;  ///< Connected, but not heard yet.
};

/// `pid` is a recorder's, or that of a process that it records. Returns the answer, or throws it as an Error.
std::string ask(int pid, Verb verb, const std::string& path = {});

/// The pids of every user's recorders.
std::vector<int> findRecorders();

}  // namespace kernlane::control
