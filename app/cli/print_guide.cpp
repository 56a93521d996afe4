#include "app/cli/print_guide.h"

#include <iostream>

#include "app/cli/commands.h"
#include "model/analysis/kernels/guide.h"
#include "model/export/export_trace.h"
#include "model/export/overview.h"
#include "model/export/table_output.h"
#include "model/reports/reports.h"

namespace kernlane::cli {

void printGuide(const std::string& file, const TracePtr& earlier) {
  const TracePtr later = openTraces({file});
  const Analysis analysis(earlier ? withKernelsOf(*earlier, *later) : later);
  if (earlier) exportTrace(analysis, exporterFor("klane", file), file, true);
  writeRecords(guideReport(analysis), std::cout);
  std::cout << '\n';
  writeFindings(analysis, std::cout);
}

}  // namespace kernlane::cli
