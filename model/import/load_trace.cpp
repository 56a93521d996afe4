#include "model/import/load_trace.h"

#include <array>
#include <chrono>

#include "model/import/importer.h"
#include "model/import/input_file.h"
#include "model/records/error.h"

namespace kernlane {

extern const Importer kKlaneImporter;

namespace {

constexpr std::array kImporters{&kKlaneImporter};

const Importer& importerFor(const std::filesystem::path& path) {
  const std::string head = InputFile(path).read(64 << 10);
  if (head.empty()) throw Error("it is empty");
  for (const Importer* importer : kImporters) {
    if (importer->recognises(path, head)) return *importer;
  }
  throw Error("it is not a trace that Kernlane knows");
}

}  // namespace

TracePtr loadTrace(const std::vector<std::filesystem::path>& files, const LoadOptions& options) {
  using Clock = std::chrono::steady_clock;
  using std::chrono_literals::operator""ms;
  TraceBuilder builder;
  Clock::time_point nextPreview = Clock::now() + 300ms;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto progress = [&](double done) {
      options.progress((static_cast<double>(i) + done) / static_cast<double>(files.size()));
      if (!options.preview || Clock::now() < nextPreview) return;
      const Clock::time_point began = Clock::now();
      options.preview(builder.snapshot());
      // A snapshot sorts what arrived out of order. Where that is slow, previews get rarer.
      nextPreview = Clock::now() + std::max<Clock::duration>(500ms, 20 * (Clock::now() - began));
    };
    try {
      const Importer& importer = importerFor(files[i]);
      builder.beginSource(files[i].string(), importer.format);
      importer.read({files[i], builder, progress});
    } catch (const std::runtime_error& error) {
      throw Error("cannot open {}: {}", files[i].string(), error.what());
    }
  }
  return builder.snapshot();
}

}  // namespace kernlane
