#include "views/session/shell_words.h"

#include <QRegularExpression>

namespace kernlane {

std::optional<QStringList> splitWords(const QString& line) {
  QStringList words;
  QChar quote;
  bool isInWord = false;
  for (qsizetype i = 0; i < line.size(); ++i) {
    const QChar c = line[i];
    if (quote.isNull() && c.isSpace()) {
      isInWord = false;
      continue;
    }
    if (!std::exchange(isInWord, true)) words << "";
    if (c == '\\' && i + 1 < line.size() &&
        (quote.isNull() || (quote == '"' && QString("\"\\").contains(line[i + 1])))) {
      words.back() += line[++i];
    } else if (quote.isNull() ? c == '"' || c == '\'' : c == quote) {
      quote = quote.isNull() ? c : QChar();
    } else {
      words.back() += c;
    }
  }
  return quote.isNull() ? std::optional(words) : std::nullopt;
}

QString joinWords(QStringList words) {
  static const QRegularExpression special(R"(^$|[\s'"\\])", QRegularExpression::UseUnicodePropertiesOption);
  for (QString& word : words) {
    if (word.contains(special)) word = '\'' + word.replace('\'', R"('\'')") + '\'';
  }
  return words.join(' ');
}

}  // namespace kernlane
