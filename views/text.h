#pragma once

#include <QLabel>
#include <QRegularExpression>
#include <QString>
#include <filesystem>
#include <string_view>

#include "model/records/names.h"

namespace kernlane {

/// Text from a trace or the model, on one line.
inline QString shown(std::string_view text) { return QString::fromStdString(printable(text)); }

/// Lets lines break within a name that is too long for a side panel, which a label would otherwise cut off.
inline QString breakable(const QString& text) {
  static const QRegularExpression kPiece(R"(([^\s\x{200b}]{8,31}[_:./#<(]|[^\s\x{200b}]{32})(?=\S))");
  constexpr int kLongestWhole = 40;
  QStringList words = text.split(' ');
  for (QString& word : words) {
    if (word.size() > kLongestWhole) word.replace(kPiece, QStringLiteral("\\1\u200b"));
  }
  return words.join(' ');
}

inline std::filesystem::path pathOf(const QString& name) { return name.toStdString(); }

/// Tooltips are always read as HTML, so names have to be escaped.
inline QString tooltipOf(const QString& text) {
  constexpr int kLongest = 1500;
  return (text.size() > 80 ? "<p style='white-space:pre-wrap'>" : "<p style='white-space:pre'>") +
         text.left(kLongest).toHtmlEscaped() + "</p>";
}

/// A wrapping label that never reads its text as HTML. `role` selects a look from the style sheet.
inline QLabel* plainLabel(const QString& text = {}, const char* role = "") {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setWordWrap(true);
  label->setMinimumWidth(40);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setProperty("role", role);
  return label;
}

}  // namespace kernlane
