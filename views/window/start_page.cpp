#include "views/window/start_page.h"

#include <QCoreApplication>
#include <QDir>
#include <QPushButton>
#include <QToolButton>

#include "views/text.h"

namespace kernlane {

QString sampleTrace() {
  return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../share/kernlane/planted.klane");
}

StartPage::StartPage() {
  setProperty("role", "page");
  auto* newSession = new QPushButton("New Session…");
  auto* open = new QPushButton("Open…");
  auto* sample = new QPushButton("Open the Sample");
  newSession->setDefault(true);
  connect(newSession, &QPushButton::clicked, this, &StartPage::newSessionWanted);
  connect(open, &QPushButton::clicked, this, &StartPage::openWanted);
  connect(sample, &QPushButton::clicked, this, [this] { emit fileWanted(sampleTrace()); });
  auto* buttons = new QHBoxLayout;
  for (QPushButton* button : {newSession, open, sample}) buttons->addWidget(button);
  buttons->addStretch();
  auto* column = new QWidget;
  column->setFixedWidth(560);
  auto* layout = new QVBoxLayout(column);
  layout->setSpacing(12);
  layout->addWidget(plainLabel("Kernlane", "hero"));
  layout->addWidget(
      plainLabel("Find the thread that holds your GPU back. Run a program, or drop a trace here from Kernlane, nvprof, "
                 "Nsight Systems or PyTorch.",
                 "quiet"));
  layout->addLayout(buttons);
  layout->addSpacing(8);
  layout->addLayout(recent_);
  recent_->setSpacing(0);
  (new QVBoxLayout(this))->addWidget(column, 0, Qt::AlignCenter);
}

void StartPage::setRecentFiles(const QStringList& files) {
  while (const std::unique_ptr<QLayoutItem> item{recent_->takeAt(0)}) item->widget()->deleteLater();
  if (!files.isEmpty()) recent_->addWidget(plainLabel("Recent", "title"));
  for (const QString& file : files) {
    auto* entry = new QToolButton;
    entry->setText(fontMetrics().elidedText(file, Qt::ElideLeft, 500).replace('&', "&&"));
    connect(entry, &QToolButton::clicked, this, [this, file] { emit fileWanted(file); });
    recent_->addWidget(entry);
  }
}

}  // namespace kernlane
