#include "model/import/text_file.h"

#include <rapidjson/encodedstream.h>

#include <algorithm>
#include <utility>

#include "model/records/error.h"

// RapidJSON dictates the names of its streams' methods.
// NOLINTBEGIN(readability-identifier-naming)
namespace kernlane {
namespace {

constexpr std::size_t kBlock = InputFile::kBlock;

struct Appender {
  using Ch = char;

  std::string& text;

  void Put(char c) { text += c; }
};

}  // namespace

struct TextFile::Decoder {
  struct Bytes {
    using Ch = char;

    InputFile file;
    std::string block = file.read(kBlock);
    std::size_t at = 0;

    const char* Peek4() const { return block.size() >= 4 ? block.data() : nullptr; }
    char Take() {
      if (at == block.size()) {
        block = file.read(kBlock);
        at = 0;
      }
      return block.empty() ? '\0' : block[at++];
    }
  };

  explicit Decoder(const std::filesystem::path& path) : bytes{InputFile(path)}, units(bytes) {}

  Bytes bytes;
  rapidjson::AutoUTFInputStream<unsigned, Bytes> units;
};
// NOLINTEND(readability-identifier-naming)

TextFile::TextFile(const std::filesystem::path& path) : decoder_(std::make_unique<Decoder>(path)) {}
TextFile::~TextFile() = default;

bool TextFile::refill() {
  auto& units = decoder_->units;
  block_.clear();
  at_ = 0;
  Appender out{block_};
  // The decoder has read one byte ahead. All the others of UTF-8 go past it.
  if (Decoder::Bytes& bytes = decoder_->bytes; units.GetType() == rapidjson::kUTF8 && units.Peek() != 0) {
    block_.assign(1, static_cast<char>(units.Peek())).append(bytes.block, bytes.at);
    if (block_.find('\0') != std::string::npos) std::ranges::replace(block_, '\0', ' ');
    bytes.at = bytes.block.size();
    units.Take();
    return true;
  }
  while (block_.size() < kBlock && (units.Peek() != 0 || !decoder_->bytes.block.empty())) {
    if (units.Peek() == 0) {  // a stray NUL must not pass for the end
      units.Take();
      out.Put(' ');
    } else if (units.GetType() == rapidjson::kUTF8) {
      out.Put(static_cast<char>(units.Take()));  // names are bytes, and are checked when they are shown
    } else {
      rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(units, out);
    }
  }
  return !block_.empty();
}

std::string TextFile::read(std::size_t limit) {
  std::string text;
  while (text.size() < limit && peek() != '\0') {
    const std::size_t count = std::min(limit - text.size(), block_.size() - at_);
    text.append(block_, std::exchange(at_, at_ + count), count);
  }
  return text;
}

std::optional<std::string> TextFile::line() {
  if (peek() == '\0') return std::nullopt;
  ++lineNumber_;
  std::string text;
  char c = take();
  for (; c != '\n' && c != '\0'; c = take()) {
    if (text.size() == kLongestLine)
      throw Error("line {} is longer than {} MiB, which is the limit", lineNumber_, kLongestLine >> 20);
    if (c == '\r') {
      if (peek() == '\n') take();
      break;
    }
    text += c;
  }
  lineLacksEnding_ = c == '\0';
  return text;
}

double TextFile::done() const { return decoder_->bytes.file.done(); }

}  // namespace kernlane
