// A session saved by the Visual Profiler: XML, with an nvprof database inside it in zipped pieces.
#include <absl/strings/escaping.h>
#include <zlib.h>

#include <iomanip>
#include <pugixml.hpp>
#include <sstream>

#include "model/import/importer.h"
#include "model/import/nvprof_database.h"
#include "model/import/text_file.h"
#include "model/records/error.h"

namespace kernlane {
namespace {

constexpr std::size_t kLargestDatabase = std::size_t{4} << 30;

/// A small file can unzip to any size, so that is measured before any of it is kept.
void checkSize(std::size_t size) {
  if (size > kLargestDatabase)
    throw Error("it unzips to over 4 GiB, which is the limit: open nvprof's own file instead");
}

void unzipPiece(const char* base64, const std::function<void(std::string_view)>& take) {
  std::string zipped;
  z_stream stream{};
  int status = absl::Base64Unescape(base64, &zipped) ? inflateInit2(&stream, 16 + MAX_WBITS) : Z_DATA_ERROR;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ended(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(zipped.data());
  stream.avail_in = zipped.size();
  while (status == Z_OK) {
    char block[InputFile::kBlock];
    stream.next_out = reinterpret_cast<Bytef*>(block);
    stream.avail_out = sizeof block;
    status = inflate(&stream, Z_NO_FLUSH);
    take({block, sizeof block - stream.avail_out});
  }
  if (status != Z_STREAM_END) throw Error("the timeline inside this session is damaged: copy the file again");
}

std::string databaseOf(pugi::xml_node timeline, const Progress& progress) {
  const auto unzip = [&](const std::function<void(std::string_view)>& take) {
    if (!timeline.child("split")) unzipPiece(timeline.child_value(), take);
    for (const pugi::xml_node piece : timeline.children("split")) {
      progress(0);
      unzipPiece(piece.child_value(), take);
    }
  };
  std::size_t size = 0;
  unzip([&](std::string_view bytes) { checkSize(size += bytes.size()); });
  std::string database;
  database.reserve(size);
  unzip([&](std::string_view bytes) { database += bytes; });
  return database;
}

std::string textOf(const std::filesystem::path& path) {
  InputFile file(path);
  std::vector<char> block(InputFile::kBlock);
  for (std::size_t size = 0, count = 1; count > 0; checkSize(size += count)) count = file.read(block);
  return TextFile(path).read(SIZE_MAX);
}

void readLaunchSettings(pugi::xml_node executable, RunInfo& run) {
  if (!executable.attribute("file")) return;
  run.command = {executable.attribute("file").value()};
  run.directory = executable.attribute("cwd").value();
  std::istringstream arguments(executable.attribute("args").value());
  for (std::string word; arguments >> std::quoted(word);) run.command.push_back(word);
}

bool recogniseSession(const std::filesystem::path& path, std::string_view /*head*/) {
  const std::string text = TextFile(path).read(1024);
  return text.find("<session ") != std::string::npos && text[text.find_first_not_of(" \t\r\n")] == '<';
}

void readSession(const Import& import) {
  std::string text = textOf(import.path);
  pugi::xml_document document;
  if (const auto parsed =
          document.load_buffer_inplace(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
      !parsed) {
    throw Error("this Visual Profiler session is damaged or cut short ({}): copy the file again", parsed.description());
  }
  const pugi::xml_node session = document.child("session");
  RunInfo& run = import.builder.run();
  readLaunchSettings(session.child("executable"), run);
  const pugi::xpath_node_set timelines = session.select_nodes("timelinepdm/pdm | pdm");
  if (timelines.empty()) {
    throw Error("it is a Visual Profiler session with settings but no timeline: record {} with 'kernlane record'",
                run.command.empty() ? "the program" : run.command.front());
  }
  for (const pugi::xpath_node& timeline : timelines) {
    std::string database = databaseOf(timeline.node(), import.progress);
    if (!database.starts_with(SqliteFile::kSignature)) {
      throw Error(
          "it is a Visual Profiler session from before CUDA 6.5, in an undocumented binary form: record the program "
          "again");
    }
    SqliteFile file(std::move(database), import.progress);
    readNvprofDatabase(file, import.builder);
  }
}

}  // namespace

extern const Importer kNvvpSessionImporter{"nvvp-session", recogniseSession, readSession};

}  // namespace kernlane
