// The options that say which files load, when, and with what.

#include "engine/flows/metrics.h"
#include "engine/flows/topics/topics.h"

namespace freshet::topics {
namespace {

using Meaning = std::pair<std::string_view, std::string_view>;

constexpr uint64_t kMostThreads = 1024;
constexpr uint64_t kMostReceivers = 128;
constexpr uint64_t kLeastMemory = 16'000'000;

std::vector<Option> selection_options() {
  return {
      {.flag = "glob",
       .names = {"pathGlobFilter", "fileNamePattern"},
       .value = "GLOB",
       .repeats = true,
       .help = "Only files that match: by name, or by path below the source if the glob has a `/`. May be repeated.",
       .apply = [](S s, V v) { s.selection.globs.push_back(v.text); }},
      {.flag = "follow-links",
       .kind = boolean,
       .otherwise = "false",
       .help = "Follow links that leave the source, which are otherwise held back.",
       .apply = [](S s, V v) { s.selection.follow_links = v.on(); }},
      {.flag = "wait-for",
       .value = "NAME",
       .help = "A folder's files wait until it, or a folder above it, has a file of this name, such as `_SUCCESS`.",
       .apply =
           [](S s, V v) {
             if (v.text.contains('/')) fail("it takes a file's name, not a path");
             s.plan.wait_for = v.text;
           }},
      {.flag = "settle",
       .kind = duration,
       .value = "DURATION",
       .otherwise = "2s",
       .help = "How old a file must be when it cannot be known whether it is still being written.",
       .apply = [](S s, V v) { s.read.settle = Duration(v.number); }},
      {.names = {"openFileWait"},
       .kind = duration,
       .value = "DURATION",
       .otherwise = "1 minute",
       .help = "How long a file that stays open for writing waits before it gives its finished records.",
       .apply = [](S s, V v) { s.read.open_file_wait = Duration(v.number); }},
      {.names = {"modifiedAfter"},
       .value = "TIME",
       .help = "Only files modified after this time, such as `2024-01-31` or `2024-01-31 12:00:00 UTC+1`.",
       .apply = [](S s, V v) { s.plan.modified_after_ns = parse_instant(v.text, s.read.values.time_zone); }},
      {.names = {"modifiedBefore"},
       .value = "TIME",
       .help = "Only files modified before this time.",
       .apply = [](S s, V v) { s.plan.modified_before_ns = parse_instant(v.text, s.read.values.time_zone); }},
      {.names = {"recursiveFileLookup"},
       .kind = boolean,
       .otherwise = "true",
       .help = "Enter the folders below the source.",
       .apply = [](S s, V v) { s.selection.recursive = v.on(); }},
      {.names = {"ignoredPathSegmentRegex"},
       .value = "REGEX",
       .help = "Skip the names that match, in place of those that start with `.` or `_`. Empty skips none.",
       .apply = [](S s, V v) { s.selection.ignored_segment_regex = v.text; }},
      {.names = {"cloudFiles.useStrictGlobber"},
       .kind = boolean,
       .help = "Globs are strict.",
       .refusal = "`*` never crosses a `/`; a glob without one matches names at any depth.",
       .refused = "false"},
      {.names = {"ignoreCorruptFiles"},
       .kind = boolean,
       .help = "With either value a damaged file gives no rows and is held back, the others load, and the exit status "
               "is 4."},
      {.names = {"ignoreMissingFiles"},
       .kind = boolean,
       .help = "A file that is deleted before it is read is passed over.",
       .refusal = "A file that is deleted before it is read never stops a load.",
       .refused = "false"},
  };
}

std::vector<Option> batch_options() {
  return {
      {.flag = "on-change",
       .kind = choice,
       .value = "hold|append|replace|ignore",
       .otherwise = "hold",
       .compat = {"ignore"},
       .help = "What becomes of a loaded file that was rewritten.",
       .apply = [](S s, V v) { s.plan.on_change = static_cast<OnChange>(v.number); }},
      {.names = {"cloudFiles.allowOverwrites"},
       .kind = boolean,
       .help = "True is `--on-change append`, and false is `--on-change ignore`.",
       .stands_for = [](V v) { return Meaning("on-change", v.on() ? "append" : "ignore"); }},
      {.flag = "immutable",
       .kind = boolean,
       .otherwise = "false",
       .help = "Promise that no loaded file changes, so that none is looked at again.",
       .apply = [](S s, V v) { s.plan.immutable = v.on(); }},
      {.names = {"cloudFiles.includeExistingFiles"},
       .kind = boolean,
       .otherwise = "true",
       .help = "False skips the files that are there on a source's first run.",
       .apply = [](S s, V v) { s.plan.include_existing = v.on(); }},
      {.flag = "max-files",
       .names = {"cloudFiles.maxFilesPerTrigger"},
       .kind = count,
       .value = "N",
       .otherwise = "250000",
       .compat = {"1000"},
       .help = "The most files in one batch. Unless it is raised, batches also shrink to fit the memory.",
       .apply = [](S s, V v) { s.plan.max_files = s.plan.max_cluster_files = v.within(1); }},
      {.flag = "max-bytes",
       .names = {"cloudFiles.maxBytesPerTrigger"},
       .kind = bytes,
       .value = "SIZE",
       .help = "A batch ends with the file that takes it past this size.",
       .apply = [](S s, V v) { s.plan.max_bytes = v.within(1); }},
      {.flag = "min-files",
       .kind = count,
       .value = "N",
       .help = "With fewer new files, `load` exits 5 and stores nothing, and `watch` waits for more.",
       .apply = [](S s, V v) { s.min_files = v.number; }},
      {.flag = "max-bad",
       .value = "N|SHARE",
       .help = "Exit 5, and store nothing of a batch, if it has more bad records: a count, or a share such as `1%`.",
       .apply = [](S s, V v) { s.max_bad = parse_limit(v.text); }},
      {.flag = "max-rescued",
       .value = "N|SHARE",
       .help = "The same for rows with rescued values.",
       .apply = [](S s, V v) { s.max_rescued = parse_limit(v.text); }},
      {.names = {"badRecordsPath"},
       .value = "DIR",
       .help = "Also write each batch's bad records below this folder, laid out as Auto Loader does.",
       .apply = [](S s, V v) { s.bad_records_path = v.text; }},
      {.flag = "compat",
       .kind = choice,
       .value = "autoloader",
       .help = "Take Auto Loader's defaults where Freshet's differ. Options that you give still win.",
       .apply = [](S, V) {}},
      {.names = {"cloudFiles.validateOptions"},
       .kind = boolean,
       .help = "Options are always checked.",
       .refusal = "An option that was passed over would change the rows without a word.",
       .refused = "false"},
      {.names = {"cloudFiles.maxFileAge"},
       .refusal = "The ledger forgets no file, since that could load it twice. `modifiedAfter` leaves out old files."},
  };
}

std::vector<Option> clean_options() {
  return {
      {.names = {"cloudFiles.cleanSource"},
       .kind = choice,
       .value = "OFF|MOVE|DELETE",
       .otherwise = "OFF",
       .help = "Move or delete a file once it is loaded, if it is unchanged.",
       .apply = [](S s, V v) { s.clean.mode = static_cast<CleanMode>(v.number); }},
      {.names = {"cloudFiles.cleanSource.retentionDuration"},
       .kind = duration,
       .value = "DURATION",
       .otherwise = "30 days",
       .help = "How long after its commit a file is left alone. It may be 0.",
       .apply = [](S s, V v) { s.clean.retention = Duration(v.number); }},
      {.names = {"cloudFiles.cleanSource.moveDestination"},
       .value = "DIR",
       .help = "Where `MOVE` puts files: a local folder, or one in a bucket if the source is.",
       .apply = [](S s, V v) { s.clean.destination = v.text; }},
  };
}

std::vector<Option> table_options() {
  return {
      {.flag = "source-id",
       .value = "ID",
       .otherwise = "the source's path",
       .help = "The source's name in the table. A known id takes over that source's files after a move.",
       .apply = [](S s, V v) { s.source_id = v.text; }},
      {.flag = "partition-by",
       .value = "COLUMNS",
       .help = "Partition a new table by these columns, with commas between them.",
       .apply = [](S s, V v) { s.partition_by = split_list(v.text); }},
      {.flag = "upkeep",
       .kind = choice,
       .value = "auto|on|off",
       .otherwise = "auto",
       .help = "Merge small data files, fold the ledger and remove what has expired. `auto` does so in tables that "
               "Freshet made.",
       .apply = [](S s, V v) { s.upkeep = static_cast<UpkeepMode>(v.number); }},
      {.flag = "on-alert",
       .value = "COMMAND",
       .help = "Run this shell command, with the event as JSON on its stdin, for held files, schema changes, bad and "
               "rescued records, and failures.",
       .apply = [](S s, V v) { s.on_alert = v.text; }},
  };
}

void use_notifications(FlowSettings& settings, const OptionValue& value) {
  DiscoveryMode& mode = settings.watch.discovery.mode;
  if (mode != DiscoveryMode::automatic && value.on() == (mode == DiscoveryMode::listing)) {
    fail("it disagrees with --discovery: give one of them");
  }
  if (!value.on()) mode = DiscoveryMode::listing;
  settings.watch.discovery.wants_events = value.on();
}

std::vector<Option> watch_options() {
  return {
      {.flag = "discovery",
       .kind = choice,
       .value = kDiscoveryModeNames,
       .otherwise = "auto",
       .help = "How `watch` finds files. `load` always lists the whole source.",
       .apply = [](S s, V v) { s.watch.discovery.mode = static_cast<DiscoveryMode>(v.number); }},
      {.flag = "queue",
       .names = {"cloudFiles.queueUrl", "cloudFiles.queueName", "cloudFiles.subscription"},
       .value = "QUEUE",
       .help = "Where a bucket's events come: an SQS queue's URL, an Azure storage queue's name, or a Pub/Sub "
               "subscription's full name.",
       .apply = [](S s, V v) { s.watch.discovery.queue = v.text; }},
      {.names = {"cloudFiles.region"},
       .value = "REGION",
       .otherwise = "as the queue's URL says",
       .help = "The SQS queue's region. A bucket's own is found.",
       .apply = [](S s, V v) { s.watch.discovery.region = v.text; }},
      {.names = {"cloudFiles.fetchParallelism"},
       .kind = count,
       .value = "N",
       .otherwise = "8",
       .help = "How many requests for messages run at once while the queue has some.",
       .apply = [](S s, V v) { s.watch.discovery.receivers = static_cast<unsigned>(v.within(1, kMostReceivers)); }},
      {.names = {"cloudFiles.backfillInterval"},
       .kind = duration,
       .value = "DURATION",
       .otherwise = "1 hour",
       .help = "How often a watch that follows events lists everything all the same.",
       .apply =
           [](S s, V v) {
             if (v.number == 0) fail("it must be longer than 0; `--discovery listing` lists all the time");
             s.watch.discovery.backfill_interval = Duration(v.number);
           }},
      {.names = {"cloudFiles.useNotifications"},
       .kind = boolean,
       .help = "True follows a bucket's queue, or the kernel's events where it can. False is `--discovery listing`.",
       .apply = use_notifications},
      {.names = {"cloudFiles.useIncrementalListing"},
       .kind = choice,
       .value = "false|auto",
       .help = "A listing covers the whole source.",
       .refusal = "Listing from the last name on misses files that arrive out of order. `--immutable` is safe.",
       .refused = "true"},
      {.names = {"cloudFiles.useManagedFileEvents"},
       .kind = boolean,
       .help = "Events come from the kernel or a queue.",
       .refusal = "Managed file events are a service of Databricks. `freshet notifications setup` makes a queue.",
       .refused = "true"},
      {.names = {"cloudFiles.awsAccessKey", "cloudFiles.awsSecretKey", "cloudFiles.roleArn",
                 "cloudFiles.connectionString", "cloudFiles.clientId", "cloudFiles.clientSecret", "cloudFiles.tenantId",
                 "cloudFiles.privateKey"},
       .refusal = "Credentials come from the environment, where each vendor's SDK looks for them."},
  };
}

std::vector<Option> follow_options() {
  return {
      {.flag = "trigger",
       .kind = duration,
       .value = "DURATION",
       .otherwise = "0",
       .help = "The least time between commits. 0 commits as soon as there is work.",
       .apply = [](S s, V v) { s.watch.trigger = Duration(v.number); }},
      {.flag = "metrics",
       .value = "ADDRESS",
       .help = "Serve Prometheus metrics on HOST:PORT. A port alone is on loopback.",
       .apply = [](S s, V v) { s.watch.metrics_address = metrics_address(v.text); }},
  };
}

std::vector<Option> resource_options() {
  return {
      {.flag = "state",
       .names = {"checkpointLocation"},
       .value = "DIR",
       .otherwise = "in the user's cache folder",
       .help = "The folder of the ledger's index. It is rebuilt from the table if it is lost.",
       .apply = [](S s, V v) { s.state = v.text; }},
      {.flag = "threads",
       .kind = count,
       .value = "N",
       .otherwise = "every core",
       .help = "Threads to work with.",
       .apply = [](S s, V v) { s.resources.threads = static_cast<unsigned>(v.within(0, kMostThreads)); }},
      {.flag = "memory",
       .kind = bytes,
       .value = "SIZE",
       .otherwise = "512MB",
       .help = "The memory to stay within.",
       .apply = [](S s, V v) { s.resources.memory_bytes = v.within(kLeastMemory); }},
      {.flag = "io",
       .kind = choice,
       .value = "auto|uring|sync",
       .otherwise = "auto",
       .help = "Use io_uring or plain system calls. `auto` takes plain calls where io_uring is forbidden.",
       .apply = [](S s, V v) { s.resources.io = static_cast<IoMode>(v.number); }},
  };
}

}  // namespace

std::vector<Topic> source_topics() {
  return {{"Choosing files", OptionScope::selection, selection_options()},
          {"Batches and limits", OptionScope::loading, batch_options()},
          {"Cleaning the source", OptionScope::loading, clean_options()},
          {"The table, upkeep and alerts", OptionScope::feeding, table_options()},
          {"Watching", OptionScope::watching, watch_options()},
          {"Following", OptionScope::following, follow_options()},
          {"Resources", OptionScope::running, resource_options()}};
}

}  // namespace freshet::topics
