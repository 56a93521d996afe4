#include "model/import/chrome/json_records.h"

#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif
#include <absl/strings/ascii.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <mutex>
#include <span>
#include <utility>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

constexpr std::size_t kMostMembers = 256;
constexpr std::size_t kLongestValue = 1 << 20;
constexpr std::size_t kLongestRecord = 64 << 20;
constexpr int kDeepestNesting = 1000;
/// So much is parsed at a time. It should stay in a core's cache.
constexpr std::size_t kPiece = 256 << 10;
/// RapidJSON reads whole vectors, and may blame the start of a token that is only cut short.
constexpr std::size_t kMargin = 64;

/// What one piece holds. The records beyond `count` are kept for their memory.
struct Batch {
  std::vector<std::pair<std::string, JsonRecord>> records;
  std::size_t count = 0;

  JsonRecord& next() {
    if (count == records.size()) records.emplace_back();
    records[count].second.clear();
    return records[count].second;
  }
};

/// A place from which parsing can begin again, after `opening`.
struct Restart {
  std::size_t offset = 0;
  std::size_t records = 0;
  std::string opening;
};

// RapidJSON dictates the names of these methods.
// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
class Flattener : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Flattener> {
 public:
  Flattener(Batch& batch, rapidjson::InsituStringStream& text) : batch_(batch), text_(text) {}

  Restart restart;  ///< At the last record of a list.

  bool StartArray() {
    if (record_ != nullptr && ++arrays_ > 1) record_->append("[");
    if (record_ == nullptr && depth_ <= 1) {
      listOpening_ = depth_ == 0 ? "["
                                 : fmt::format(R"({{"{}":[)",
                                               section_.find_first_of("\\\"") == std::string::npos ? section_ : "?");
      listDepth_ = depth_ + 1;
    }
    return descend();
  }
  bool EndArray(rapidjson::SizeType /*count*/) {
    if (record_ != nullptr && arrays_-- > 1) record_->append("]");
    if (depth_ == listDepth_) listDepth_ = 0;
    return --depth_ >= 0;
  }
  bool StartObject() {
    if (depth_ > 0 && record_ == nullptr) {
      recordDepth_ = depth_ + 1;
      record_ = &batch_.next();
      if (depth_ == listDepth_) {
        restart.offset = text_.Tell() - 1;
        restart.records = batch_.count;
        restart.opening = listOpening_;
      }
    }
    return descend();
  }
  bool EndObject(rapidjson::SizeType /*count*/) {
    if (depth_-- == recordDepth_ && record_ != nullptr) finish();
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    record_ == nullptr ? void(section_.assign(text, size)) : record_->beginMember({text, size}, depth_ > recordDepth_);
    return true;
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (record_ != nullptr) {
      record_->append({text, size});
    } else if (depth_ == 1) {
      JsonRecord& plain = batch_.next();
      plain.beginMember("value", false);
      plain.append({text, size});
      finish();
    }
    return true;
  }

 private:
  bool descend() {
    if (++depth_ > kDeepestNesting) throw Error("its JSON is nested over {} deep, which is the limit", kDeepestNesting);
    return true;
  }
  void finish() {
    batch_.records[batch_.count++].first = section_;
    record_ = nullptr;
  }

  Batch& batch_;
  rapidjson::InsituStringStream& text_;
  JsonRecord* record_ = nullptr;
  std::string section_;
  std::string listOpening_;
  int depth_ = 0;
  int listDepth_ = 0;
  int recordDepth_ = 0;
  int arrays_ = 0;  ///< Open within the record.
};
// NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

/// Parses a piece at a time. Where a piece ends, or the text is broken, it begins again as though a list had just
/// opened.
class Parser {
 public:
  explicit Parser(TextFile& file) : file_(file) {
    readMore();
    const std::size_t first = text_.find_first_not_of(" \t\r\n");
    opening_ = first != std::string::npos && text_[first] == '[' ? "[" : R"({"":[)";
  }

  /// False once all has been read.
  bool fill(Batch& batch) {
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
    batch.count = 0;
    parsed_.assign(text_).append(kMargin, '\0');
    rapidjson::InsituStringStream stream(parsed_.data());
    Flattener flattener(batch, stream);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, flattener);
    if (!isAllRead_ && (result || result.Offset() + kMargin >= text_.size())) {
      batch.count = flattener.restart.records;
      restartAt(flattener.restart.offset, flattener.restart.opening);
      readMore();
      return true;
    }
    faults.isCut = !result && std::max(result.Offset(), stream.Tell()) >= text_.size();
    if (result || faults.isCut) return false;
    if (++faults.breaks == 1)
      faults.firstBreak =
          fmt::format("byte {}: {}", passed_ + result.Offset(), rapidjson::GetParseError_En(result.Code()));
    if (skipRecord(result.Offset())) return true;
    faults.isCut = result.Code() != rapidjson::kParseErrorDocumentRootNotSingular;
    return false;
  }

  JsonFaults faults;

 private:
  void readMore() {
    if (text_.size() > kLongestRecord)
      throw Error("one JSON record is over {} MiB, which is the limit", kLongestRecord >> 20);
    const std::size_t wanted = std::max(kPiece, std::min(text_.size(), kLongestRecord - text_.size()));
    const std::string more = file_.read(wanted);
    isAllRead_ = more.size() < wanted;
    text_ += more;
  }

  void restartAt(std::size_t offset, std::string_view opening) {
    text_.replace(0, offset, opening);
    passed_ += offset - opening.size();
  }

  /// Passes over the rest of a broken record, up to the next one's brace or the bracket that ends their list.
  bool skipRecord(std::size_t at) {
    char last = '\0';
    char beforeLast = '\0';
    for (;; ++at) {
      if (at >= text_.size() && !isAllRead_) {
        restartAt(std::exchange(at, 0), "");
        readMore();
      }
      if (at >= text_.size()) return false;
      const char c = text_[at];
      if ((c == '{' && last == ',' && beforeLast == '}') || (c == ']' && last == '}'))
        return restartAt(at, opening_), true;
      if (!absl::ascii_isspace(c)) beforeLast = std::exchange(last, c);
    }
  }

  TextFile& file_;
  std::string text_;
  std::string parsed_;      ///< A copy, which parsing spoils.
  std::string opening_;     ///< Of the list of events.
  std::size_t passed_ = 0;  ///< The file's offset less that in the text.
  bool isAllRead_ = false;
};

/// Tells nearly all keys apart without a look at their text. Its lowest bit is `nested`.
std::uint32_t markOf(std::string_view key, bool nested) {
  const auto letter = [&](std::size_t at) { return key.empty() ? 0U : static_cast<std::uint8_t>(key[at]); };
  return letter(0) << 24 | letter(key.size() - 1) << 16 | static_cast<std::uint8_t>(key.size()) << 8 | (nested ? 1 : 0);
}

std::uint64_t bitOf(std::uint32_t mark) { return std::uint64_t{1} << (mark * 0x9e3779b1U >> 26); }

}  // namespace

std::string_view JsonRecord::text(std::string_view key, bool nested) const {
  for (const Change& change : changes_) {
    if (change.nested == nested && change.key == key) return change.value;
  }
  const std::uint32_t mark = markOf(key, nested);
  if ((marksSeen_ & bitOf(mark)) == 0) return {};
  for (const Member& member : members_) {
    if (member.mark == mark && keyOf(member) == key) return valueOf(member);
  }
  return {};
}

std::optional<std::int64_t> JsonRecord::number(std::string_view key, bool nested, int scale) const {
  const std::string_view digits = text(key, nested);
  std::int64_t value = 0;
  return !digits.empty() && parseScaled(digits, scale, value) ? std::optional(value) : std::nullopt;
}

void JsonRecord::set(std::string_view key, std::string value, bool nested) {
  changes_.push_front({std::string(key), std::move(value), nested});
}

void JsonRecord::clear() {
  used_ = 0;
  marksSeen_ = 0;
  members_.clear();
  changes_.clear();
}

void JsonRecord::put(std::string_view text) {
  if (used_ + text.size() >= text_.size()) text_.resize(2 * (used_ + text.size()) + 1);
  std::memcpy(&text_[used_], text.data(), text.size());
  used_ += static_cast<std::uint32_t>(text.size());
}

void JsonRecord::beginMember(std::string_view key, bool nested) {
  if (members_.size() == kMostMembers) {
    used_ = members_.back().at;
    members_.pop_back();
  }
  members_.push_back({used_, static_cast<std::uint32_t>(key.size()), 0, markOf(key, nested)});
  marksSeen_ |= bitOf(members_.back().mark);
  put(key);
}

void JsonRecord::append(std::string_view value) {
  Member& member = members_.back();
  if (member.valueSize >= kLongestValue) return;
  if (member.valueSize > 0) put(",");
  put(value);
  member.valueSize = used_ - member.at - member.keySize;
}

JsonFaults readJsonRecords(TextFile& file, const std::function<void(std::string_view, const JsonRecord&)>& visit,
                           const Progress& progress) {
  Parser parser(file);
  std::mutex parsing;
  std::mutex visiting;
  std::atomic<bool> isOver = false;
  // Two threads take turns, each visiting what it has parsed, so that no record crosses to another core's cache.
  const auto takeTurn = [&](Batch& batch) {
    std::unique_lock parse(parsing);
    if (isOver) return false;
    try {
      if (!parser.fill(batch)) isOver = true;
      const double done = file.done();
      const std::scoped_lock inOrder(visiting);
      parse.unlock();
      progress(done);
      for (const auto& [section, record] : std::span(batch.records).first(batch.count)) visit(section, record);
    } catch (...) {
      isOver = true;
      throw;
    }
    return !isOver;
  };
  const auto work = [&](Batch batch) {
    while (takeTurn(batch)) {
    }
  };
  if (Batch first; takeTurn(first)) {
    std::future<void> helper = std::async(std::launch::async, work, Batch());
    work(std::move(first));
    helper.get();
  }
  return parser.faults;
}

}  // namespace kernlane
