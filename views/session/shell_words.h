#pragma once

#include <QStringList>
#include <optional>

namespace kernlane {

/// Splits as a shell does, with no expansion. Nothing if a quote is left open.
/// QProcess::splitCommand would drop empty words, and knows no single quotes.
std::optional<QStringList> splitWords(const QString& line);
QString joinWords(QStringList words);

}  // namespace kernlane
