// What object stores add to the command line: the flags that reach them, and `notifications`.

#include "cli/cloud_commands.h"

#include <algorithm>

#include "cli/parameters.h"
#include "engine/base/text.h"
#include "engine/discovery/listing.h"
#include "engine/flows/printing.h"
#include "engine/io/cloud/cloud_settings.h"
#include "engine/io/cloud/notifications.h"

namespace freshet {
namespace {

/// The folder that a watch of the same SOURCE has for its root.
ObjectLocation source_of(const Arguments& arguments) {
  const std::string source = arguments.text("SOURCE");
  if (!is_remote(source)) fail(Exit::usage, "notifications are for a bucket: give s3://BUCKET/PREFIX");
  return object_location(resolve_source(source, {}).root).value();
}

/// Says each change as it comes.
class ChangeLog {
 public:
  ChangeLog(const Arguments& arguments, const Front& front)
      : front_(front), dry_(arguments.has("--dry-run")), as_json_(arguments.has("--json")) {}

  ChangeGate gate() {
    return [this](std::string_view change) {
      front_.say(formatted("{} {}", dry_ ? "Would" : "Will", change));
      append_json_string(said_.emplace_back(), change);
      return !dry_;
    };
  }

  Exit finish(const std::string& queue_url) const {
    if (said_.empty()) front_.say("Nothing needs to change");
    if (as_json_) {
      front_.print(JsonLine()
                       .text_or_null("queue", queue_url)
                       .json("dry_run", dry_ ? "true" : "false")
                       .array("changes", said_)
                       .line());
    } else if (!queue_url.empty()) {
      front_.print(queue_url + '\n');
    }
    return Exit::done;
  }

 private:
  const Front& front_;
  bool dry_;
  bool as_json_;
  std::vector<std::string> said_;
};

Exit run_notifications_setup(const Arguments& arguments, Front& front) {
  ChangeLog changes(arguments, front);
  return changes.finish(set_up_notifications(source_of(arguments), changes.gate()));
}

Exit run_notifications_teardown(const Arguments& arguments, Front& front) {
  ChangeLog changes(arguments, front);
  tear_down_notifications(source_of(arguments), changes.gate());
  return changes.finish({});
}

Exit run_notifications_list(const Arguments& arguments, Front& front) {
  TextTable table({{"rule"}, {"prefix"}, {"suffix"}, {"made by"}, {"target"}}, front.print);
  const std::vector<ListedRule> listed = list_notifications(source_of(arguments));
  for (const auto& [rule, is_ours, queue_url] : listed) {
    if (!arguments.has("--json")) {
      table.add(
          {rule.id, rule.prefix, rule.suffix, is_ours ? "freshet" : "", queue_url.empty() ? rule.target : queue_url});
      continue;
    }
    front.print(JsonLine()
                    .text_or_null("rule", rule.id)
                    .text("prefix", rule.prefix)
                    .text("suffix", rule.suffix)
                    .text("target", rule.target)
                    .json("ours", is_ours ? "true" : "false")
                    .text_or_null("queue", queue_url)
                    .line());
  }
  table.finish();
  if (listed.empty()) front.say("The bucket has no rule for these objects");
  return Exit::done;
}

}  // namespace

Command notifications_command() {
  const Parameter source{.name = "SOURCE", .help = "s3://BUCKET/PREFIX"};
  const Parameter dry_run{.name = "--dry-run", .help = "Say what would change, and change nothing."};
  return {.name = "notifications",
          .summary = "Manage the SQS queue that tells a watch of new objects in S3.",
          .examples = {"freshet notifications setup s3://bucket/landing", "freshet notifications list s3://bucket"},
          .subcommands = {{.name = "setup",
                           .summary = "Make the queue and the bucket's rule, and print the queue's URL.",
                           .examples = {"freshet notifications setup s3://bucket/landing --dry-run"},
                           .parameters = {source, dry_run, kJsonParameter},
                           .run = run_notifications_setup},
                          {.name = "list",
                           .summary = "Show the bucket's rules for objects at or below the source.",
                           .examples = {"freshet notifications list s3://bucket"},
                           .parameters = {source, kJsonParameter},
                           .run = run_notifications_list,
                           .read_only = true},
                          {.name = "teardown",
                           .summary = "Remove the rule and the queue that setup made.",
                           .examples = {"freshet notifications teardown s3://bucket/landing"},
                           .parameters = {source, dry_run, kJsonParameter},
                           .run = run_notifications_teardown}}};
}

CloudSettings cloud_settings_of(const Arguments& arguments, const Front& front) {
  CloudSettings settings{.endpoints = arguments.all("--endpoint"), .stop = &front.progress.stop};
  settings.timeout = arguments.duration("--request-timeout").value_or(settings.timeout);
  if (settings.timeout < std::chrono::seconds(1)) fail(Exit::usage, "--request-timeout must be at least 1s");
  for (const std::string& variable : arguments.all(kStorageOptions)) {
    const size_t equals = variable.find('=');
    if (equals == std::string::npos) fail(Exit::usage, "{} takes NAME=VALUE", kStorageOptions);
    settings.variables[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return settings;
}

Command with_cloud_flags(Command command) {
  for (Command& subcommand : command.subcommands) subcommand = with_cloud_flags(std::move(subcommand));
  if (!command.run) return command;
  constexpr const char* kTopic = "OBJECT STORES";
  command.parameters.push_back({.name = "--endpoint",
                                .value = "[SERVICE=]URL",
                                .help =
                                    "Another server than the vendor's, for the stores or for one of s3, azure, gcs, "
                                    "sqs, azure-queue and pubsub. May be repeated.",
                                .repeats = true,
                                .topic = kTopic});
  command.parameters.push_back({.name = "--request-timeout",
                                .value = "DURATION",
                                .help = "How long a request may stall before it is made again. Default: 20s.",
                                .topic = kTopic});
  command.run = [run = std::move(command.run)](const Arguments& arguments, Front& front) {
    const CloudScope scope(cloud_settings_of(arguments, front));
    return run(arguments, front);
  };
  return command;
}

}  // namespace freshet
