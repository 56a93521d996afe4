#pragma once

#include <QVariantMap>

#include <QHash>
#include <QSet>
#include <QStringList>
#include <vector>

#include "model/records/time.h"

namespace kernlane {

/// Stored in settings: append, never renumber.
/// Stored in saved views: append, never renumber.
enum class ColourBy { Name, Stream, Thread, Process, Last = Process };

struct Bookmark {
  QString name;
  Time time = 0;
};

/// What the user has made of a trace. It is kept in the user's data folder, never in or beside the trace.
struct ViewState {
  QSet<QString> toggledRows;  ///< Groups that are open though they start closed, or the other way round.
  QSet<QString> hiddenRows;
  QStringList pinnedRows;
  QHash<QString, int> rowOrder;
  std::vector<TimeRange> rulers;
  std::vector<Bookmark> bookmarks;
  ColourBy colourBy = ColourBy::Name;
  TimeRange viewport;
  QByteArray docks;
  QVariantMap launch;
  QStringList analyses;  ///< Later recordings, whose kernels are joined to the trace.

  /// The defaults if these files have not been open before.
  static ViewState load(const QStringList& files);
  void save(const QStringList& files) const;
};

/// Where recordings and view states are kept.
QString dataFolder(const QString& purpose);

/// Makes a folder if need be, and closes it to other users. What Run Again remembers of a launch includes credentials.
void makePrivateFolder(const QString& folder);

}  // namespace kernlane
