#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/system/posix.h"
#include "collector/shared/wire/protocol.h"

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

/// The sockets on which traced processes announce themselves. An abstract one serves processes that see other files
/// than we do, and one with a file serves those in another network namespace. A process never waits for us: its
/// connection holds its offer until we come to it.
class Listener {
 public:
  Listener();
  Listener(const Listener&) = delete;
  ~Listener();

  const std::string& name() const { return name_; }
  /// One of these is readable when there is something new.
  std::vector<int> descriptors() const;

  /// Passes over whatever is malformed or comes from another user.
  std::optional<Arrival> next();
  /// Whether so many were ever waiting at once that more may have been turned away.
  bool mayHaveOverflowed() const { return mayHaveOverflowed_; }

 private:
  std::optional<Arrival> receive(FileDescriptor link);

  std::string name_;
  FileDescriptor abstractSocket_;
  FileDescriptor fileSocket_;
  std::vector<FileDescriptor> silent_;  ///< Connected, but not heard yet.
  int acceptedInARow_ = 0;
  int backlog_ = SOMAXCONN;
  bool mayHaveOverflowed_ = false;
};

}  // namespace kernlane::recorder
