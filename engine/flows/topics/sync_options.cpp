// The options of `sync`.

#include "engine/flows/topics/topics.h"

namespace freshet::topics {
namespace {

std::vector<Option> connector_options() {
  return {
      {.flag = "from",
       .value = "NAME",
       .help = "The source's table, such as `public.orders`, or the application's resource.",
       .apply = [](S s, V v) { s.sync.from = v.text; }},
      {.flag = "mode",
       .kind = choice,
       .value = "query|cdc",
       .otherwise = "query",
       .help = "Ask for rows by a cursor, or read the database's log of changes.",
       .apply = [](S s, V v) { s.sync.mode = static_cast<SyncMode>(v.number); }},
      {.flag = "slot",
       .value = "NAME",
       .otherwise = "made from the table's place",
       .help = "The name of PostgreSQL's replication slot.",
       .apply = [](S s, V v) { s.sync.slot = v.text; }},
      {.flag = "publication",
       .value = "NAME",
       .otherwise = "as the slot",
       .help = "A publication that exists in PostgreSQL, for a user who may not create one.",
       .apply = [](S s, V v) { s.sync.publication = v.text; }},
      {.flag = "api",
       .value = "NAME|FILE",
       .help = "The application's description: `salesforce`, `hubspot`, `jira`, `workday`, or a TOML file.",
       .apply = [](S s, V v) { s.sync.api = v.text; }},
      {.flag = "set",
       .value = "NAME=VALUE",
       .repeats = true,
       .help = "A variable of the description. It is stored, so it is no place for a secret. May be repeated.",
       .apply =
           [](S s, V v) {
             const size_t equals = v.text.find('=');
             if (equals == std::string::npos) fail("it takes NAME=VALUE");
             s.sync.variables[v.text.substr(0, equals)] = v.text.substr(equals + 1);
           }},
  };
}

/// Not stored, so that a table never says where a secret is.
std::vector<Option> secret_options() {
  return {
      {.flag = "password-env",
       .value = "VARIABLE",
       .help = "The environment variable that holds the password or token.",
       .apply = [](S s, V v) { s.sync.password_variable = v.text; }},
      {.flag = "password-file",
       .value = "FILE",
       .help = "The file that holds it.",
       .apply = [](S s, V v) { s.sync.password_file = v.text; }},
  };
}

std::vector<Option> change_options() {
  return {
      {.flag = "key",
       .names = {"primary_keys"},
       .value = "COLUMNS",
       .otherwise = "the source's primary key",
       .help = "The columns that identify a row, with commas between them.",
       .apply = [](S s, V v) { s.sync.key = split_list(v.text); }},
      {.flag = "scd",
       .kind = choice,
       .value = "1|2|append",
       .otherwise = "1, or append without a key",
       .help = "Keep each key's current row, keep its history too, or only add rows.",
       .apply = [](S s, V v) { s.sync.keeping = static_cast<Keeping>(v.number + 1); }},
      {.flag = "track",
       .value = "COLUMNS",
       .otherwise = "all",
       .help = "With `--scd 2`, the columns whose changes start a version. Others are updated in place.",
       .apply = [](S s, V v) { s.sync.tracked = split_list(v.text); }},
      {.flag = "cursor",
       .names = {"cursor_column"},
       .value = "COLUMN",
       .help = "A column that rises whenever a row changes. Without one, query mode compares the whole table.",
       .apply = [](S s, V v) { s.sync.cursor = v.text; }},
      {.flag = "lookback",
       .value = "DURATION|N",
       .otherwise = "5m for a time with a zone, 65m without, 1d for a date, 0 for a number",
       .help = "How far below the highest cursor to read again, for rows that are written with an older one.",
       .apply = [](S s, V v) { s.sync.lookback = v.text; }},
      {.flag = "deleted-when",
       .names = {"deletion_condition"},
       .value = "CONDITION",
       .help = "A row for which this [expression](sql.md) is true counts as deleted.",
       .apply = [](S s, V v) { s.sync.deleted_when = v.text; }},
      {.flag = "key-scan",
       .kind = duration,
       .value = "DURATION",
       .help = "Find deleted rows by reading all keys, at most this often. 0 is on every run.",
       .apply = [](S s, V v) { s.sync.key_scan = Duration(v.number); }},
      {.flag = "poll",
       .kind = duration,
       .value = "DURATION",
       .otherwise = "10s, or as an application's description says",
       .help = "The pause between queries with `--follow`.",
       .apply = [](S s, V v) { s.sync.poll = Duration(v.within(1)); }},
      {.flag = "full-refresh",
       .kind = boolean,
       .help = "Read the whole source anew, and replace the table's rows and types in one commit.",
       .apply = [](S s, V v) { s.sync.full_refresh = v.on(); }},
  };
}

}  // namespace

std::vector<Topic> sync_topics() {
  return {{"Databases and applications", OptionScope::connecting, connector_options()},
          {"Passwords", OptionScope::syncing, secret_options()},
          {"Changes", OptionScope::syncing, change_options()}};
}

}  // namespace freshet::topics
