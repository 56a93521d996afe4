#pragma once

#include <QComboBox>
#include <QTabBar>

#include "views/charts/kernel_picture.h"
#include "views/panels/analysis_panel.h"
#include "views/panels/code_listing.h"

namespace kernlane {

/// The inside of one kernel: what bounds it, its source beside its machine code, and the way to find those out.
class InsidePanel : public AnalysisPanel {
 public:
  /// `analyse` is given a kernel's whole name, or nothing for all.
  InsidePanel(Session& session, const std::function<void(const QString& kernel)>& analyse);

  /// For "file:line". Returns whether that lies in a sampled kernel.
  bool showPlace(const std::string& place);

 protected:
  void refresh() override;

 private:
  void followSelection();
  void showKernel(int index);
  void listSource(const SampledKernel& kernel);
  void markLine(CodeLine line, bool inSourceToo);

  std::vector<KernelGuide> guides_;
  std::string chosen_;  ///< A kernel's whole name.
  std::optional<CodeLine> wantedLine_;
  std::vector<CodeLine> sourceRows_;
  std::vector<CodeLine> instructionRows_;
  QComboBox* kernels_ = new QComboBox;
  QLabel* verdict_;
  QPushButton* analyse_ = new QPushButton;
  QTabBar* choice_ = new QTabBar;
  QStackedWidget* details_ = new QStackedWidget;
  CodeListing* source_ = new CodeListing("Line", "Source");
  CodeListing* instructions_ = new CodeListing("At", "SASS");
  KernelPicture* picture_ = new KernelPicture;
};

}  // namespace kernlane
