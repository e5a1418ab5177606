#include "engine/flows/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <charconv>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

using prometheus::MetricType;

class FlowCollector final : public prometheus::Collectable {
 public:
  explicit FlowCollector(std::function<std::vector<FlowMetrics>()> flows) : flows_(std::move(flows)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> all;
    for (const FlowMetrics& flow : flows_()) add(flow, all);
    return all;
  }

 private:
  static void add(const FlowMetrics& flow, std::vector<prometheus::MetricFamily>& all) {
    const WatchState& state = flow.state;
    const LoadSummary& total = state.total;
    const auto series = [&](std::string_view name, MetricType type, double value, const char* help) -> auto& {
      const std::string whole_name = formatted("freshet_{}", name);
      auto family = std::ranges::find(all, whole_name, &prometheus::MetricFamily::name);
      if (family == all.end()) family = all.insert(all.end(), {.name = whole_name, .help = help, .type = type});
      family->metric.push_back({.label = {{"source", flow.source_id}}, .counter = {value}, .gauge = {value}});
      if (!flow.flow.empty()) family->metric.back().label.push_back({"flow", flow.flow});
      return family->metric.back();
    };
    const auto counter = [&](std::string_view name, auto value, const char* help) {
      series(name, MetricType::Counter, static_cast<double>(value), help);
    };
    const auto gauge = [&](std::string_view name, auto value, const char* help) {
      series(name, MetricType::Gauge, static_cast<double>(value), help);
    };
    const auto seconds = [](int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; };
    counter("batches_total", total.batches, "Batches committed.");
    counter("batch_seconds_total", total.seconds, "Time spent reading and committing batches.");
    counter("failures_total", state.failures, "Failures that were followed by a retry.");
    counter("files_loaded_total", total.files_loaded, "Files loaded.");
    counter("rows_written_total", total.rows_written, "Rows written.");
    counter("rows_rescued_total", total.rows_rescued, "Rows with rescued values.");
    counter("bad_records_total", total.bad_records, "Records that could not become rows.");
    for (const auto& [name, count] : kRowFates) {
      counter(formatted("rows_{}_total", name), total.fates.*count, "Rows of a sync or a stream, by their fate.");
    }
    counter("read_bytes_total", total.bytes_read, "Bytes of source files loaded.");
    counter("written_bytes_total", total.bytes_written, "Bytes of data files written by batches.");
    counter("messages_set_aside_total", state.messages_set_aside, "Messages in the queue that were not events.");
    gauge("backlog_files", state.backlog, "Files found and not loaded yet.");
    gauge("held_files", total.files_held, "Files held back.");
    gauge("waiting_files", total.files_waiting, "Files that will load by themselves.");
    gauge("lag_seconds", seconds(state.lag_ms(now_ms())), "How long the oldest file in the backlog has been known.");
    gauge("last_commit_timestamp_seconds", seconds(state.last_commit_ms), "When the last batch was committed.");
    gauge("failing", !state.failure.empty(), "1 while a batch or a flow is being retried.");
    series("discovery_info", MetricType::Gauge, 1, "How news is found.").label.push_back({"mode", state.discovery});
    if (!flow.flow.empty()) {
      gauge("last_success_timestamp_seconds", seconds(flow.last_success_ms), "When the flow last ran well.");
    }

    const Gauges& gauges = state.gauges;
    if (gauges.watermark_ms) gauge("watermark_timestamp_seconds", seconds(*gauges.watermark_ms), "The watermark.");
    if (gauges.state_keys) gauge("state_keys", *gauges.state_keys, "Keys in a stream's state.");
    if (gauges.state_bytes) gauge("state_bytes", *gauges.state_bytes, "The size of a stream's state.");
    if (gauges.late_rows) counter("late_rows_total", *gauges.late_rows, "Late rows since the stream began.");
    if (const auto& bytes = gauges.retained_log_bytes) gauge("retained_log_bytes", *bytes, "Log that is kept for us.");
  }

  std::function<std::vector<FlowMetrics>()> flows_;
};

/// The server gives other characters meanings of its own, such as a second address after a comma.
bool is_host(std::string_view host) {
  const bool bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  return std::ranges::all_of(
      host, [&](char letter) { return is_alphanumeric(letter) || letter == '.' || letter == (bracketed ? ':' : '-'); });
}

}  // namespace

std::string metrics_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::string_view host = colon == std::string_view::npos ? std::string_view() : text.substr(0, colon);
  const std::string digits(text.substr(colon + 1));
  uint16_t port = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (problem != std::errc() || end != digits.data() + digits.size() || !is_host(host)) {
    fail(Exit::usage, "'{}' is no address: give PORT, HOST:PORT or [IPV6]:PORT", excerpt(text));
  }
  return formatted("{}:{}", host.empty() ? "127.0.0.1" : host, port);
}

struct MetricsServer::Parts {
  std::shared_ptr<FlowCollector> metrics;
  std::optional<prometheus::Exposer> exposer;
};

MetricsServer::MetricsServer(const std::string& address, std::function<std::vector<FlowMetrics>()> flows)
    : parts_(std::make_unique<Parts>(std::make_shared<FlowCollector>(std::move(flows)))) {
  try {
    parts_->exposer.emplace(address);
  } catch (const std::exception&) {
    fail(
        "cannot serve metrics on {}: the port is taken or not permitted, or the host is not this machine; give "
        "--metrics another address",
        address);
  }
  parts_->exposer->RegisterCollectable(parts_->metrics);
  url_ = formatted("http://{}:{}/metrics", address.substr(0, address.rfind(':')),
                   parts_->exposer->GetListeningPorts().at(0));
}

MetricsServer::~MetricsServer() = default;

}  // namespace freshet
