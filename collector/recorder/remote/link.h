#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "collector/recorder/system/posix.h"

/// A remote session: `kernlane record --host` here talks to `kernlane serve` there, over ssh's own input and output.
namespace kernlane::remote {

enum class Packet : char {
  // From the host.
  Output = 'o',
  Errors = 'e',
  File = 'f',  ///< The path there of the trace that the next bytes belong to.
  Bytes = 'b',
  Status = 's',
  InputTaken = 'a',  ///< A number of bytes, for which there is room again.
  // To the host.
  Input = 'i',  ///< Empty for its end.
  Stop = 't',
  StopGroup = 'g',  ///< SIGTERM to the whole job, for Ctrl+C or a hang-up here.
  OutputClosed = 'O',
  ErrorsClosed = 'E',
  Received = 'r',  ///< The host may delete its copy.
};

/// Comes before the first packet, since a login script may print things of its own.
constexpr std::string_view kGreeting = "\nKERNLANE SERVES 1\n";

using recorder::writeAll;

std::string packed(Packet type, std::string_view bytes = {});
/// Writes what a pipe that does not block has room for, and removes that; or removes all, if its reader has gone.
void writeSome(int to, std::string& bytes);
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

/// A child with a pipe for its input, which never blocks, and one for its output.
struct PipedChild {
  /// One that does not share our terminal also has a pipe for its errors, and a process group of its own.
  PipedChild(const std::vector<std::string>& command, bool sharesTerminal);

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

struct Outcome {
  int status = 0;
  bool endedByCtrlC = false;
  bool hasTrace = false;
};

/// Installs this Kernlane on the host if it is not there, records, and writes the trace here as it arrives.
/// Throws an Error that says how to fetch the rest if the connection breaks.
Outcome recordOn(const Session& session, const std::filesystem::path& installation);

/// The host's end. It goes on recording if the connection breaks.
int serve(const std::vector<std::string>& prefix, const std::filesystem::path& program,
          const std::vector<std::string>& arguments);

}  // namespace kernlane::remote
