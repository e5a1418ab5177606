// A source's status as JSON and as text.

#include "engine/base/text.h"
#include "engine/flows/status.h"
#include "engine/flows/summary.h"

namespace freshet {
namespace {

constexpr size_t kMostHeldShown = 5;

std::string_view activity_name(Activity activity) {
  if (activity == Activity::watching) return "watching";
  return activity == Activity::busy ? "busy" : "idle";
}

std::string totals_json(const BatchTotals& totals) {
  return JsonLine()
      .number("batches", totals.batches)
      .number("rows", totals.rows)
      .number("rows_rescued", totals.rows_rescued)
      .number("bad_records", totals.bad_records)
      .str();
}

std::string run_text(const SourceStatus& status) {
  if (status.activity == Activity::idle) return "none";
  if (status.activity == Activity::busy) return status.kind == SourceKind::files ? "a load or a repair" : "catching up";
  return formatted("watching by {}, process {}", status.heartbeat->discovery, status.heartbeat->process);
}

std::string commit_text(const BatchNote& note, SourceKind kind) {
  const std::string what = kind == SourceKind::files && note.kind != BatchKind::stream
                               ? formatted("{}, {}", counted(note.files, "file"), counted(note.rows, "row"))
                               : counted(note.fates.read, "row") + " read";
  return formatted("{} ({} ago): batch {}, {}{}", instant_text(note.time_ms * 1000),
                   format_duration(time_since(note.time_ms)), note.batch, what, fates_text(note.fates));
}

std::string progress_text(const SourceStatus& status) {
  const Gauges& gauges = status.gauges;
  std::string text = status.position.empty() ? "" : status_line("position", status.position);
  if (gauges.watermark_ms) text += status_line("watermark", instant_text(*gauges.watermark_ms * 1000));
  if (gauges.state_keys) {
    text += status_line(
        "state", formatted("{}, {}", counted(*gauges.state_keys, "key"), format_bytes(gauges.state_bytes.value_or(0))));
  }
  if (gauges.late_rows) text += status_line("late rows", format_count(*gauges.late_rows));
  if (gauges.retained_log_bytes) return text + status_line("retained log", format_bytes(*gauges.retained_log_bytes));
  if (status.retained_log_doubt.empty()) return text;
  return text + status_line("retained log", "unknown: " + status.retained_log_doubt);
}

std::string trend_text(const SourceStatus& status, uint64_t BatchTotals::* count) {
  const auto share = [&](const BatchTotals& totals) {
    return 100 * static_cast<double>(totals.*count) / static_cast<double>(totals.records());
  };
  const BatchTotals& recent = status.recent;
  if (recent.batches == 0) return "0";
  std::string text = formatted("{} ({:.2f}%) in the last {}", format_count(recent.*count), share(recent),
                               recent.batches == 1 ? "batch" : formatted("{} batches", recent.batches));
  if (status.earlier.batches > 0) {
    text += formatted("; {:.2f}% in the {} before", share(status.earlier), status.earlier.batches);
  }
  return text;
}

}  // namespace

void add_health(JsonLine& json, const std::vector<std::string>& problems) {
  std::vector<std::string> causes;
  for (const std::string& problem : problems) append_json_string(causes.emplace_back(), printable(problem));
  json.json("healthy", problems.empty() ? "true" : "false").array("problems", causes);
}

std::string status_line(std::string_view name, std::string_view value) {
  return formatted("  {:<13}{}\n", name, printable(value));
}

JsonLine status_json(const SourceStatus& status, const std::vector<std::string>& problems) {
  const bool watching = status.activity == Activity::watching;
  JsonLine json;
  json.text("source", status.id)
      .path("root", status.root)
      .text("run", activity_name(status.activity))
      .text_or_null("discovery", watching ? status.heartbeat->discovery : "")
      .json("backlog", status.backlog ? std::to_string(*status.backlog) : "null")
      .json("lag_seconds",
            status.backlog || watching ? formatted("{:.3f}", static_cast<double>(status.lag_ms) / 1000) : "null")
      .text_or_null("last_commit", status.last_batch ? instant_text(status.last_batch->time_ms * 1000) : "")
      .number("batches", status.last_batch ? status.last_batch->batch : 0)
      .number("files_held", status.held.size())
      .number("files_waiting", status.files_waiting)
      .number("messages_set_aside", status.messages_set_aside)
      .json("recent", totals_json(status.recent))
      .json("earlier", totals_json(status.earlier))
      .text_or_null("position", status.position);
  add_gauges(json, status.gauges);
  add_health(json, problems);
  return json;
}

std::string status_text(const SourceStatus& status, const std::vector<std::string>& problems) {
  std::string text = formatted("{} (source {})\n", printable(status.root), printable(status.id));
  const auto line = [&](std::string_view name, std::string_view value) { text += status_line(name, value); };
  line("run", run_text(status));
  if (status.kind != SourceKind::connector) {
    line("backlog",
         status.backlog ? counted(*status.backlog, status.kind == SourceKind::files ? "file" : "commit") : "unknown");
    line("lag", status.backlog ? format_duration(std::chrono::milliseconds(status.lag_ms)) : "unknown");
  }
  line("last commit", status.last_batch ? commit_text(*status.last_batch, status.kind) : "none");
  text += progress_text(status);
  if (status.kind == SourceKind::files) {
    line("waiting", counted(status.files_waiting, "file"));
    line("held back", counted(status.held.size(), "file"));
  }
  for (size_t index = 0; index < std::min(status.held.size(), kMostHeldShown); ++index) {
    line("", formatted("{}: {}", status.held[index].path, status.held[index].reason));
  }
  if (status.messages_set_aside > 0) line("set aside", counted(status.messages_set_aside, "message"));
  line("rescued rows", trend_text(status, &BatchTotals::rows_rescued));
  line("bad records", trend_text(status, &BatchTotals::bad_records));
  if (problems.empty()) line("health", "good");
  for (const std::string& problem : problems) line("problem", problem);
  return text;
}

}  // namespace freshet
