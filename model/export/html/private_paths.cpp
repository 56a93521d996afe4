#include "model/export/html/private_paths.h"

#include <fmt/ranges.h>

namespace kernlane::html {

Analysis withoutDataFolders(const Analysis& analysis) {
  const Catalog& whole = analysis.trace().catalog;
  const auto namesAPath = [&](const Descriptor& wait) {
    return wait.kind == EventKind::SystemCall && whole.strings[wait.detail].find('/') != std::string::npos;
  };
  if (std::ranges::none_of(whole.descriptors, namesAPath)) return {analysis, analysis.scope(), analysis.stopToken()};

  const auto trace = std::make_shared<Trace>(analysis.trace());
  std::map<StringId, StringId> names;
  for (Descriptor& wait : trace->catalog.descriptors.toChange()) {
    if (!namesAPath(wait)) continue;
    const auto [name, isNew] = names.try_emplace(wait.detail);
    if (isNew) name->second = trace->catalog.strings.add(std::filesystem::path(whole.strings[wait.detail]).filename());
    wait.detail = name->second;
  }
  return Analysis(trace, analysis.scope(), analysis.stopToken());
}

std::string commandWithoutFolders(std::vector<std::string> command) {
  for (std::string& word : command) {
    const std::size_t firstSlash = word.find('/');
    if (firstSlash == std::string::npos) continue;
    // What comes before a path stays, such as "--data=" or "s3:".
    const std::size_t start = word.find_last_of("=:", firstSlash) + 1;
    const std::size_t lastSlash = word.rfind('/', word.find_last_not_of('/'));
    const bool isHere = std::string_view(word).substr(start, lastSlash - start) == ".";
    if (lastSlash != std::string::npos && lastSlash > start && !isHere) word.replace(start, lastSlash - start, "…");
  }
  return fmt::to_string(fmt::join(command, " "));
}

}  // namespace kernlane::html
