#pragma once

#include <optional>
#include <string>

#include "collector/recorder/posix.h"
#include "collector/wire/protocol.h"

namespace kernlane::recorder {

/// A segment that a traced process has shared. It has one of the mappings, or an obstacle.
struct Arrival {
  wire::Hello hello;
  int pid = 0;  ///< As we know it, which differs from its own idea inside a container.
  Mapping<wire::Ring> ring;
  Mapping<wire::Activity> activity;
  Mapping<wire::Samples> samples;
  std::optional<wire::Obstacle> obstacle;
};

/// The socket on which traced processes announce themselves. It has no file, so nothing is left behind.
class Listener {
 public:
  Listener();

  const std::string& name() const { return name_; }
  int descriptor() const { return socket_.get(); }

  /// Passes over whatever is malformed or comes from another user.
  std::optional<Arrival> next();

 private:
  std::string name_;
  FileDescriptor socket_;
};

}  // namespace kernlane::recorder
