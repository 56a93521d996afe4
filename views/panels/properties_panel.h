#pragma once

#include <QScrollArea>

#include "views/session/session.h"

namespace kernlane {

/// The selected event or idle gap or, with none, the trace itself.
class PropertiesPanel : public QScrollArea {
 public:
  explicit PropertiesPanel(Session& session);

 protected:
  void showEvent(QShowEvent* /*event*/) override { refresh(); }

 private:
  void refresh();
  void showGap(const Session::Gap& gap);

  Session& session_;
  Job job_;
};

}  // namespace kernlane
