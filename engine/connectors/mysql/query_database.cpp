#include "engine/connectors/mysql/query_database.h"

#include <algorithm>

#include "engine/base/random.h"
#include "engine/base/retry.h"
#include "engine/connectors/mysql/catalog.h"
#include "engine/connectors/mysql/select.h"

namespace freshet::mysql {
namespace {

/// InnoDB renews its list of transactions only when nobody has read it for 100 ms.
constexpr Duration kListPause = std::chrono::milliseconds(220);
constexpr int kListAttempts = 8;

class QueryDatabase final : public Database {
 public:
  explicit QueryDatabase(const ConnectorJob& job) : name_(TableName::of(job)), connection_(job), charsets_(job) {}

  ReadView begin() override {
    ReadView view{connection_.now_us()};
    // Only a cursor makes use of it.
    if (!connection_.job().settings.cursor.empty()) view.oldest_open_us = oldest_open_us(view.time_us);
    start_transaction();
    return view;
  }

  SourceShape describe() override {
    open_table(connection_, name_);
    table_ = read_table(connection_, name_);
    return table_.shape();
  }

  void read(const RowRequest& request, const std::function<void(Changes&)>& take) override {
    SourceTable wanted;
    for (const size_t index : request.columns) wanted.columns.push_back(table_.columns.at(index));
    RowWriter rows(request.columns.empty() ? table_ : wanted, charsets_);
    std::string query = select_all(rows, name_);
    if (!request.floor) return stream_rows(connection_, query, nullptr, rows, take);

    const BoundValue floor{table_.columns.at(request.floor->column), request.floor->value};
    const std::string name = backquoted(floor.column.name);
    query += formatted(" WHERE {0} >= ? OR {0} IS NULL", name);
    // A zero date is a null to us.
    const Form form = floor.column.form;
    if (form == Form::date || form == Form::datetime) query += formatted(" OR {} < '0001-01-01'", name);
    if (form == Form::timestamp) query += formatted(" OR {} = '0000-00-00 00:00:00'", name);
    stream_rows(connection_, query, &floor, rows, take);
  }

  Column highest(size_t column) override {
    RowWriter rows(SourceTable{{table_.columns.at(column)}}, charsets_);
    const std::string name = backquoted(rows.source(0).name);
    // MAX would change some types.
    const std::string query = formatted("{} ORDER BY {} DESC LIMIT 1", select_all(rows, name_), name);
    Column value(rows.source(0).type());
    stream_rows(connection_, query, nullptr, rows,
                [&](Changes& changes) { value.append_rows(changes.rows.children[0], std::array{0U}); });
    value.pad_to(1);
    value.seal();
    return value;
  }

  void end() override { connection_.ask("COMMIT"); }

 private:
  void start_transaction() { connection_.ask("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"); }

  /// A row's time is its statement's start, and InnoDB knows of a statement only once it touches a table. So running
  /// statements count too. Both lists are in whole seconds.
  std::optional<int64_t> oldest_open_us(int64_t now_us) try {
    int64_t oldest_us = now_us;
    const std::string running = connection_.ask_value(
        "SELECT MAX(TIME) FROM information_schema.PROCESSLIST "
        "WHERE COMMAND IN ('Query', 'Execute') AND ID <> CONNECTION_ID()");
    if (!running.empty()) oldest_us -= (std::max<int64_t>(whole_number(running), 0) + 1) * kMicrosPerSecond;
    // The list is fresh if it shows this very query, for which it needs a transaction of ours.
    start_transaction();
    for (int attempt = 0; attempt < kListAttempts; ++attempt) {
      const TextRows open = connection_.ask(
          formatted("SELECT trx_query LIKE '%{}%', trx_mysql_thread_id = CONNECTION_ID(), "
                    "UNIX_TIMESTAMP(CONVERT_TZ(trx_started, 'SYSTEM', '+00:00')) FROM information_schema.INNODB_TRX",
                    random_bits()),
          3);
      bool is_fresh = false;
      for (const auto& row : open) {
        is_fresh |= row[0] == "1";
        // The statement that began it may have begun in the second before.
        if (row[1] != "1") oldest_us = std::min(oldest_us, (whole_number(row[2]) - 1) * kMicrosPerSecond);
      }
      if (is_fresh) return oldest_us;
      sleep_unless_stopped(Backoff(kListPause).next(), connection_.job().progress.stop);
    }
    return std::nullopt;
  } catch (const ServerError& error) {
    if (is_passing(error.system_code())) throw;
    return std::nullopt;
  }

  TableName name_;
  Connection connection_;
  Charsets charsets_;
  SourceTable table_;
};

}  // namespace

std::unique_ptr<Database> open_database(const ConnectorJob& job) { return std::make_unique<QueryDatabase>(job); }

}  // namespace freshet::mysql
