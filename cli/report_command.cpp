#include "cli/commands.h"
#include "datasets/plain_file.h"
#include "reports/report_file.h"

namespace freshet {
namespace {

Exit run_report(const Arguments& arguments, Front& front) {
  const ReportSettings settings = {arguments.all("RESULTS"), arguments.text("-o"), arguments.text("--format")};
  const RenderedReport report = render_report(settings);
  if (settings.output.empty()) {
    front.print(report.text);
  } else {
    write_plain_file(settings.output, report.text);
    for (const std::string& caution : report.cautions) front.say(caution);
  }
  return Exit::done;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Turn benchmark results into one offline page with findings and charts, or Markdown, or CSV.",
          .examples = {"freshet report results.json -o report.html", "freshet report load.json listing.json",
                       "freshet report reports/results --format csv"},
          .parameters = {{.name = "RESULTS",
                          .help = "Files that `freshet bench -o` wrote, or folders of them.",
                          .repeats = true},
                         {"-o", "FILE", "Write to this file, which ends in .html, .md or .csv. Default: stdout."},
                         {"--format", "FORMAT", "html, markdown or csv. Default: by the name of -o, or markdown."}},
          .run = run_report,
          .read_only = true};
}

}  // namespace freshet
