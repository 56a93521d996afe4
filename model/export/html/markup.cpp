#include "model/export/html/markup.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/records/names.h"
#include "model/records/units.h"
#include "model/reports/shown_table.h"

namespace kernlane::html {
namespace {

/// A page is for reading; the trace has the rest.
constexpr std::size_t kMostRows = 20;
constexpr std::size_t kLongestCell = 200;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --base: #fff; --band: #f1f3f6; --line: #d9dde3; --text: #1b2028; --quiet: #5f6875;
  --accent: #1f5fd1; --warning: #b54708; --box: #a9c6f5 }
@media (prefers-color-scheme: dark) { :root { --base: #16191e; --band: #22262d; --line: #363c46; --text: #e3e6eb;
  --quiet: #9aa3b0; --accent: #79a9ff; --warning: #ffb35c; --box: #33527f } }
body { background: var(--base); color: var(--text); font: 15px/1.45 system-ui, sans-serif; max-width: 1000px;
  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin-top: 2em } h3 { font-size: 1em; margin-bottom: .2em }
p { margin: .3em 0 } article { border-top: 1px solid var(--line); break-inside: avoid }
.verdict { background: var(--band); border-left: 4px solid var(--accent); padding: .7em 1em; margin: 1em 0; font-weight: 600 }
.accent { color: var(--accent) } .quiet { color: var(--quiet) } .warning { color: var(--warning) }
.table { overflow-x: auto } table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 2px 8px; text-align: left; white-space: nowrap; border-bottom: 1px solid var(--band) }
th { color: var(--quiet); font-weight: 400 } .figure { text-align: right }
.long { white-space: normal; min-width: 22em }
svg { display: block; width: 100%; margin: .6em 0 1em; font-size: 11px; fill: var(--text) }
svg .quiet { fill: var(--quiet) } svg .band { fill: var(--band) } svg .box { fill: var(--box); stroke: var(--base) }
svg .accent { fill: var(--accent) } svg .warning { fill: var(--warning) }
svg .mark { fill: none; stroke: var(--warning); stroke-width: 1.5 }
)";

}  // namespace

std::string escaped(std::string_view text, std::size_t most) {
  return absl::StrReplaceAll(printable(text.substr(0, most)) + (text.size() > most ? "…" : ""),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}<p class="quiet"><br>Made by Kernlane {3}.</p></body></html>
)",
                     escaped(title, kLongestCell), kStyle, body, KERNLANE_VERSION);
}

std::string section(std::string_view heading, const Table& table) {
  constexpr std::size_t kLongestOnOneLine = 44;
  if (table.rows == 0) return {};
  const ShownTable shown(table);
  std::string out = fmt::format("<h2>{}</h2>\n<div class=\"table\"><table>", escaped(heading));
  const auto addRow = [&](const char* tag, const auto& textOf) {
    out += "<tr>";
    for (std::size_t i = 0; i < shown.columns(); ++i) {
      const std::string text = textOf(i);
      const bool isLong = shown.column(i).unit == Unit::Text && text.size() > kLongestOnOneLine;
      const char* look = shown.column(i).isFigure() ? " class=\"figure\"" : isLong ? " class=\"long\"" : "";
      out += fmt::format("<{0}{1}>{2}</{0}>", tag, look, escaped(text, kLongestCell));
    }
    out += "</tr>\n";
  };
  addRow("th", [&](std::size_t i) { return shown.column(i).title; });
  for (std::size_t row = 0; row < std::min(table.rows, kMostRows); ++row)
    addRow("td", [&](std::size_t i) { return shown.text(i, row); });
  out += "</table></div>\n";
  if (table.rows <= kMostRows) return out;
  return out + fmt::format("<p class=\"quiet\">and {} more</p>\n",
                           formatCount(static_cast<std::int64_t>(table.rows - kMostRows)));
}

}  // namespace kernlane::html
