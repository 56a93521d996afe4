#include "views/session/view_state.h"

#include <QCborArray>
#include <QCborMap>
#include <QCryptographicHash>
#include <QDir>
#include <QSaveFile>
#include <QStandardPaths>

namespace kernlane {
namespace {

QString fileFor(const QStringList& files) {
  return dataFolder("views") + '/' +
         QCryptographicHash::hash(files.join('\n').toUtf8(), QCryptographicHash::Sha1).toHex() + ".cbor";
}

QCborArray encode(TimeRange range) { return {qint64{range.begin}, qint64{range.end}}; }

Time decodeTime(const QCborValue& value) { return isValidTime(value.toInteger()) ? value.toInteger() : 0; }
TimeRange decodeRange(const QCborValue& pair) { return {decodeTime(pair[0]), decodeTime(pair[1])}; }

}  // namespace

void makePrivateFolder(const QString& folder) {
  QDir().mkpath(folder);
  QFile::setPermissions(folder, QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
}

QString dataFolder(const QString& purpose) {
  const QString folder = QStandardPaths::writableLocation(QStandardPaths::AppDataLocation) + '/' + purpose;
  makePrivateFolder(folder);
  return folder;
}

ViewState ViewState::load(const QStringList& files) {
  QFile file(fileFor(files));
  if (!file.open(QIODevice::ReadOnly)) return {};
  const QCborValue saved = QCborValue::fromCbor(file.readAll());
  const auto strings = [&](const char* key) { return saved[key].toVariant().toStringList(); };
  ViewState state{.pinnedRows = strings("pinned"),
                  .colourBy = static_cast<ColourBy>(
                      std::clamp<qint64>(saved["colourBy"].toInteger(), 0, static_cast<qint64>(ColourBy::Last))),
                  .viewport = decodeRange(saved["viewport"]),
                  .docks = saved["docks"].toByteArray(),
                  .launch = saved["launch"].toMap().toVariantMap(),
                  .analyses = strings("analyses")};
  for (const QString& key : strings("toggled")) state.toggledRows.insert(key);
  for (const QString& key : strings("hidden")) state.hiddenRows.insert(key);
  for (const auto& [key, rank] : saved["order"].toMap())
    state.rowOrder[key.toString()] = static_cast<int>(rank.toInteger());
  for (const QCborValue ruler : saved["rulers"].toArray()) state.rulers.push_back(decodeRange(ruler));
  for (const QCborValue mark : saved["bookmarks"].toArray())
    state.bookmarks.push_back({mark[0].toString(), decodeTime(mark[1])});
  return state;
}

void ViewState::save(const QStringList& files) const {
  QCborMap order;
  for (const auto& [key, rank] : rowOrder.asKeyValueRange()) order[key] = rank;
  QCborArray savedRulers;
  for (const TimeRange ruler : rulers) savedRulers.append(encode(ruler));
  QCborArray savedBookmarks;
  for (const Bookmark& mark : bookmarks) savedBookmarks.append(QCborArray{mark.name, qint64{mark.time}});
  const QCborMap saved{{"toggled", QCborArray::fromStringList(toggledRows.values())},
                       {"hidden", QCborArray::fromStringList(hiddenRows.values())},
                       {"pinned", QCborArray::fromStringList(pinnedRows)},
                       {"order", order},
                       {"rulers", savedRulers},
                       {"bookmarks", savedBookmarks},
                       {"colourBy", static_cast<int>(colourBy)},
                       {"viewport", encode(viewport)},
                       {"docks", docks},
                       {"analyses", QCborArray::fromStringList(analyses)},
                       {"launch", QCborMap::fromVariantMap(launch)}};
  QSaveFile file(fileFor(files));
  if (file.open(QIODevice::WriteOnly) && file.write(saved.toCborValue().toCbor()) > 0) file.commit();
}

}  // namespace kernlane
