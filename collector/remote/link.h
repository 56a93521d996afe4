#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/posix.h"

/// A remote session: `kernlane record --host` here talks to `kernlane serve` there, over ssh's own input and output.
namespace kernlane::remote {

enum class Packet : char {
  // From the host.
  Output = 'o',
  Errors = 'e',
  File = 'f',  ///< The path there of the trace that the next bytes belong to.
  Bytes = 'b',
  Status = 's',
  // To the host.
  Input = 'i',  ///< Empty for its end.
  Stop = 't',
  Received = 'r',  ///< The host may delete its copy.
};

/// Comes before the first packet, since a login script may print things of its own.
constexpr std::string_view kGreeting = "\nKERNLANE SERVES 1\n";

using recorder::writeAll;

/// False if the other end has gone.
bool send(int to, Packet type, std::string_view bytes = {});
/// Empty at the end.
std::string readSome(int from);

class PacketReader {
 public:
  explicit PacketReader(bool awaitsGreeting) : awaitsGreeting_(awaitsGreeting) {}

  /// Reads once. False at the end.
  bool fill(int from);
  std::optional<std::pair<Packet, std::string>> next();

 private:
  bool awaitsGreeting_;
  std::string pending_;
};

/// A child with a pipe for each of its standard streams.
struct PipedChild {
  PipedChild(const std::vector<std::string>& command, bool sharesErrors);

  int pid = 0;
  recorder::FileDescriptor input;
  recorder::FileDescriptor output;
  recorder::FileDescriptor errors;

  /// Its exit status, or 128 plus its signal.
  int wait() const;
};

struct Session {
  std::string host;
  std::vector<std::string> prefix;     ///< A launcher such as srun.
  std::vector<std::string> arguments;  ///< For `kernlane record` there, without -o.
  std::string output;
  bool overwrite = false;
};

/// Installs this Kernlane on the host if it is not there, records, and writes the trace here as it arrives.
/// Returns the program's status. Throws an Error that says how to fetch the rest if the connection breaks.
int recordOn(const Session& session, const std::filesystem::path& installation);

/// The host's end. It goes on recording if the connection breaks.
int serve(const std::vector<std::string>& prefix, const std::filesystem::path& program,
          const std::vector<std::string>& arguments);

}  // namespace kernlane::remote
