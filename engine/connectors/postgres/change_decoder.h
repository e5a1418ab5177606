#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/connectors/postgres/generated_columns.h"
#include "engine/connectors/postgres/position.h"

namespace freshet::postgres {

/// Turns pgoutput's relations and changes into a sink's shapes and rows. It knows nothing of places in the log.
class ChangeDecoder {
 public:
  /// The transaction whose changes are given.
  struct Transaction {
    uint32_t id = 0;
    /// Gives Changes::time_us, and is called only once a change is known to be the table's.
    std::function<int64_t()> time_us;
    /// Called before the sink is told of other columns.
    std::function<void()> before_new_shape;
  };

  /// It sets Position::doubt. The arguments outlive it.
  ChangeDecoder(const ConnectorJob& job, Connection& connection, ChangeSink& sink, Position& position,
                Transaction& transaction);

  /// Takes what the catalog says now, which may be later than the log.
  void know(const Source& source);
  /// Tells the sink of the columns in `know`'s source. The log must have been read up to that.
  void describe_present();
  /// Whether all of those can be read in the binary format.
  bool reads_binary() const;

  /// Each of these takes a message from after its tag.
  void relate(Message& in);
  /// Returns false, and gives the sink nothing, if the relation's values must come as text and `is_binary`.
  bool change(char tag, Message& in, bool is_binary);
  void end_transaction() { has_upserted_ = false; }

  /// Gives the sink the rows in hand.
  void flush();

 private:
  struct Known {
    Relation relation;
    std::optional<bool> is_ours;
    /// What follows holds while it equals `shape_number_`.
    uint64_t shape_number = 0;
    Layout layout;
    bool needs_text = false;
    /// The places of the key's columns, and of GeneratedColumns' inputs.
    std::vector<size_t> key;
    std::vector<size_t> inputs;
    bool identifies_rows = false;
  };

  /// Null for another table's.
  Known* own(Oid oid);
  bool is_member(Oid oid);
  void bind(Known& known);
  void describe(const SourceShape& shape);

  void truncate(Message& in);
  void update(const Known& known, Message& in);
  void add_old_row(const Known& known, ChangeKind kind, size_t bytes);
  uint32_t upsert(const Known& known, ChangeKind kind, size_t bytes);
  uint32_t add_row(ChangeKind kind, size_t bytes);
  void put(uint32_t row, const Layout::Target& target, const Cell& cell);

  const ConnectorJob& job_;
  Connection& connection_;
  ChangeSink& sink_;
  Position& position_;
  Transaction& transaction_;

  Source source_;
  std::map<Oid, Known> relations_;
  /// Whether the last message described the table itself.
  bool follows_root_ = false;

  /// As the sink was last told.
  SourceShape shape_;
  uint64_t shape_number_ = 1;
  std::vector<std::string> key_;
  std::optional<RowBatch> batch_;
  std::optional<GeneratedColumns> generated_;

  std::vector<Cell> old_;
  std::vector<Cell> new_;
  bool has_upserted_ = false;
};

}  // namespace freshet::postgres
