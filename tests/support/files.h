#pragma once

#include <gmock/gmock.h>

#include "model/reports/reports.h"
#include "model/system/temporary_folder.h"

namespace kernlane::test {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

const fs::path kSample = SOURCE_FOLDER "/resources/planted.klane";
const std::string kKernlane = BUILD_FOLDER "/bin/kernlane";
/// Other tools' real files. They are public data, and are kept outside the project.
const fs::path kPublicTraces = SOURCE_FOLDER "/../shared/traces";

#define NEEDS_PUBLIC_TRACES() \
  if (!std::filesystem::exists(kernlane::test::kPublicTraces)) GTEST_SKIP() << "the public traces are not here"

std::string readFile(const fs::path& path);

/// The number of the first line of a file that holds `text`.
std::string lineOf(const fs::path& path, std::string_view text);

struct Outcome {
  int status = 0;
  std::string out;
  std::string errors;
};

/// A folder for one test. Its name has a space and an accent, as users' do.
class Scratch {
 public:
  Scratch() { fs::create_directory(path()); }

  fs::path path() const { return folder_.path() / "mes données"; }
  fs::path operator/(const std::string& name) const { return path() / name; }
  fs::path write(const std::string& name, std::string_view bytes) const;
  fs::path writeDatabase(const std::string& name, const std::string& sql) const;

  /// Runs a line of bash in the folder, with kernlane and the test programs on the PATH.
  Outcome shell(const std::string& line) const;

 private:
  TemporaryFolder folder_;
};

TracePtr load(const fs::path& path);
/// The message that opening it gives.
std::string refusalOf(const fs::path& path);
std::string warningsOf(const Trace& trace);

/// A report's rows, with each cell as programs read it.
using Rows = std::vector<std::map<std::string, std::string>>;
Rows rowsOf(const Table& table);
Rows report(const char* name, const TracePtr& trace, const Scope& scope = {});
/// The rows in which `key` holds `part`.
Rows where(Rows rows, const std::string& key, const std::string& part);
/// Adds up `column` over those rows, and fails the test if there are none.
std::int64_t sum(const Rows& rows, const std::string& column, const std::string& key = "kind",
                 const std::string& part = "");

}  // namespace kernlane::test
