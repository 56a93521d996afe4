#include "tests/support/ssh_server.h"

namespace kernlane::test {

SshServer::SshServer(const Scratch& scratch) : scratch_(scratch), oldPath_(std::getenv("PATH")) {
  const Outcome started = scratch.shell(R"sh(
    set -e; mkdir ssh; cd ssh; here=$PWD
    trap 'cat log >&2' ERR
    # Started by root, sshd confines its children to this folder, which its system package would have made.
    ((EUID != 0)) || mkdir -p /var/empty
    for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    cat >sshd_config <<END
ListenAddress 127.0.0.1
HostKey "$here/host"
AuthorizedKeysFile "$here/user.pub"
PidFile "$here/pid"
StrictModes no
SetEnv "XDG_CACHE_HOME=$here/cache"
END
    for try in $(seq 20); do
      port=$((20000 + RANDOM % 12000))
      LD_PRELOAD=$2/tests/libsshd_user.so "$(command -v sshd)" -f "$here/sshd_config" -p $port -E "$here/log"
      for wait in $(seq 40); do [[ -s pid ]] && break 2; sleep 0.05; done
    done
    cat >config <<END
Host behind
ProxyCommand "$here/ssh" -W %h:%p box
Host box behind
HostName 127.0.0.1
Port $port
IdentityFile "$here/user"
UserKnownHostsFile "$here/known"
StrictHostKeyChecking accept-new
BatchMode yes
LogLevel ERROR
END
    printf '#!/bin/sh\necho $$ >"%s/client"\nexec "%s" -F "%s/config" "$@"\n' "$here" "$(command -v ssh)" "$here" >ssh
    chmod +x ssh; ./ssh box true)sh");
  // Without the wrapper, "box" would be looked up on the network.
  if (started.status != 0) throw std::runtime_error("sshd did not start: " + started.errors);
  setenv("PATH", ((scratch / "ssh").string() + ":" + oldPath_).c_str(), 1);
}

SshServer::~SshServer() {
  setenv("PATH", oldPath_.c_str(), 1);
  scratch_.shell("kill $(cat ssh/pid)");
}

void SshServer::dropConnection() const { scratch_.shell("kill -KILL $(cat ssh/client)"); }

}  // namespace kernlane::test
