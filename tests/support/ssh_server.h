#pragma once

#include "tests/support/files.h"

namespace kernlane::test {

/// A real sshd on a loopback port of its own. While this lives, `ssh` on the PATH knows it as "box", and as
/// "behind" by way of itself as a jump host.
class SshServer {
 public:
  explicit SshServer(const Scratch& scratch);
  ~SshServer();

  static bool isInstalled(const Scratch& scratch) { return scratch.shell("command -v sshd").status == 0; }
  /// Ends the latest ssh that was started through here, as a broken network would.
  void dropConnection() const;

 private:
  const Scratch& scratch_;
  std::string oldPath_;
};

}  // namespace kernlane::test
