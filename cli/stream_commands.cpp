// The commands that compute over event time: aggregate and join.

#include "cli/flow_command.h"
#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "cli/profile_flags.h"

namespace freshet {
namespace {

Exit run_aggregate(const Arguments& arguments, Front& front) {
  return run_flow_command(flow_settings_of(FlowKind::aggregate, arguments), arguments, front);
}

Exit run_join(const Arguments& arguments, Front& front) {
  FlowSettings settings = flow_settings_of(FlowKind::join, arguments, "LEFT");
  settings.stream.right = place_of(arguments, "RIGHT");
  return run_flow_command(settings, arguments, front);
}

std::vector<Parameter> with_stream_parameters(FlowKind kind, std::vector<Parameter> sources) {
  sources.append_range(
      std::vector<Parameter>{{.name = "TABLE", .help = "The Delta table's folder. The first batch makes it."},
                             kFollowParameter,
                             kJsonParameter});
  return with_options(with_profile_flags(std::move(sources)), scopes_of(kind));
}

}  // namespace

Command aggregate_command() {
  return {.name = "aggregate",
          .summary = "Compute over windows of event time, and append each once it has closed.",
          .examples = {"freshet aggregate trades/ bars/ --time ts --watermark 10m --window 5m --by symbol --agg "
                       "'avg(price) AS avg_price'",
                       "freshet aggregate clicks/ visits/ --time ts --watermark 1h --session 30m --by user --agg "
                       "'count(*) AS n' --follow"},
          .parameters = with_stream_parameters(FlowKind::aggregate,
                                               {{.name = "SOURCE", .help = "A folder of files, or a Delta table."}}),
          .run = run_aggregate};
}

Command join_command() {
  return {.name = "join",
          .summary = "Join two streams on keys, within a bound on event time.",
          .examples = {"freshet join impressions/ clicks/ joined/ --on ad_id --time ts --watermark 10m --within 0..1h",
                       "freshet join orders/ payments/ paid/ --on 'id = order_id' --time at --watermark 1m --within 1d "
                       "--type left"},
          .parameters =
              with_stream_parameters(FlowKind::join, {{.name = "LEFT", .help = "A folder of files, or a Delta table."},
                                                      {.name = "RIGHT", .help = "Another."}}),
          .run = run_join};
}

}  // namespace freshet
