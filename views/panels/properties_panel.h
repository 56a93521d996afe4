#pragma once

#include <QScrollArea>

#include "views/session/session.h"

namespace kernlane {

/// The selected event or, with none, the trace itself.
class PropertiesPanel : public QScrollArea {
 public:
  explicit PropertiesPanel(Session& session);

 protected:
  void showEvent(QShowEvent* /*event*/) override { refresh(); }

 private:
  void refresh();

  Session& session_;
  Job histogram_;
};

}  // namespace kernlane
