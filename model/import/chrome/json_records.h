#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "model/import/text_file.h"
#include "model/trace/progress.h"

namespace kernlane {

/// One JSON object, flattened: nested objects' members are among its own, and an array is its items joined by commas.
/// An array within an array lies between the items "[" and "]". Numbers stay text, since a double would lose the
/// nanoseconds of an epoch time.
class JsonRecord {
 public:
  /// Empty if missing. `nested` says whether to look among the nested objects' members or the object's own.
  std::string_view text(std::string_view key, bool nested = false) const;
  /// Times 10^`scale`; nothing if it is missing or not a number.
  std::optional<std::int64_t> number(std::string_view key, bool nested = false, int scale = 0) const;

  /// Calls `visit(key, value)` for the nested objects' members.
  template <class Visit>
  void forEachNested(Visit visit) const {
    for (const Member& member : members_) {
      if ((member.mark & 1) != 0) visit(keyOf(member), valueOf(member));
    }
  }

  /// Adds the member, or replaces its value.
  void set(std::string_view key, std::string value, bool nested = false);
  void clear();
  void beginMember(std::string_view key, bool nested);
  void append(std::string_view value);

 private:
  /// Its key lies at `at` in the text, and its value follows.
  struct Member {
    std::uint32_t at = 0;
    std::uint32_t keySize = 0;
    std::uint32_t valueSize = 0;
    std::uint32_t mark = 0;  ///< Odd if it is nested.
  };
  struct Change {
    std::string key;
    std::string value;
    bool nested = false;
  };

  std::string_view keyOf(const Member& member) const { return {&text_[member.at], member.keySize}; }
  std::string_view valueOf(const Member& member) const {
    return {&text_[member.at + member.keySize], member.valueSize};
  }
  void put(std::string_view text);

  std::string text_;  ///< Kept between records, for its memory.
  std::uint32_t used_ = 0;
  std::uint64_t marksSeen_ = 0;  ///< Most keys that are asked for are missing.
  std::vector<Member> members_;
  std::list<Change> changes_;  ///< The last first.
};

struct JsonFaults {
  bool isCut = false;
  std::int64_t breaks = 0;  ///< Places where the text is not JSON. The record at each is lost.
  std::string firstBreak;   ///< Where and what, in words.
};

/// Streams a trace in JSON, in constant memory, while another core parses what follows. `visit(section, record)` gets
/// each object in the top-level array, with an empty section, or under a top-level key; a plain value there comes as a
/// record with the member "value". Calls come in order, though not always on the same thread.
JsonFaults readJsonRecords(TextFile& file, const std::function<void(std::string_view, const JsonRecord&)>& visit,
                           const Progress& progress);

}  // namespace kernlane
