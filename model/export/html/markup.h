#pragma once

#include <string>
#include <string_view>

#include "model/reports/table.h"

namespace kernlane::html {

/// Text that stays text in an element or a quoted attribute, cut after `most` bytes.
std::string escaped(std::string_view text, std::size_t most = 2000);

/// A whole page, which may load nothing and run nothing. `title` is text, and `body` markup.
std::string page(std::string_view title, std::string_view body);

/// A heading and a table's first rows. Empty if it has none.
std::string section(std::string_view heading, const Table& table);

}  // namespace kernlane::html
